"""A built-in measure as the kernels know it: one of the gains, over one of the divisors.

Traits are bits of one integer, since a tuple of flags would slow every call of a kernel.
"""

from typing import TypeAlias

Traits: TypeAlias = int

PHI2 = 1 << 0  # it is symmetric, and the measure is the root of the quotient
GINI = 1 << 1  # the columns' Gini index that the rows explain
INFORMATION = 1 << 2  # mutual information
ORDINAL = 1 << 3  # concordant less discordant pairs; it needs two ordinal sides

# For k rows and l columns. A side's spread is its entropy with INFORMATION, else its Gini index.
OVER_MEAN_FREEDOM = 1 << 4  # sqrt((k - 1) (l - 1))
OVER_LEAST_FREEDOM = 1 << 5  # min(k, l) - 1
OVER_MOST_PAIRS = 1 << 6  # 1 - 1 / min(k, l)
OVER_COL_SPREAD = 1 << 7
OVER_ROW_SPREAD = 1 << 8
OVER_MEAN_SPREAD = 1 << 9  # the geometric mean of the two
OVER_UNTIED_PAIRS = 1 << 10  # concordant plus discordant
OVER_LN_2 = 1 << 11  # which turns nats into bits

# Any of these: the measure is that of the transposed table, and its divisor goes by the shape.
SYMMETRIC = PHI2 | OVER_LN_2
# Any of these: the rows' groups have no part in the divisor, so merging rows never pays.
ROWS_ARE_FREE = OVER_COL_SPREAD | OVER_LN_2
