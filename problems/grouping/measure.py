"""What a measure of association is, whether built in or a user's own."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from gapless.core.data import Floats
from gapless.core.errors import InputError
from gapless.problems.grouping.solution import SLACK
from gapless.problems.grouping.traits import ORDINAL, Traits


@dataclass(frozen=True)
class Measure:
    """What a grouping maximizes. Give one of `function`, `block` and `group`.

    `function(counts)` scores a merged table. `block(share, row_share, col_share)` scores one of
    its cells, or arrays of cells if `vectorized`. `group(counts, totals)` scores many row groups at
    once: each row of `counts` is one, and `totals` holds the columns' counts. With either, a k x l
    table has the value `transform(sum of the terms / divisor(k, l))`. The divisor must be positive
    and the transform rising. None, or minus infinity, marks what is infeasible. `columns` is the
    number of column groups, if the measure needs a certain one.

    Proofs rely on optional promises. No table scores above `upper_bound`, and no grouping of a
    table above `bound(counts)`. If `monotone`, merging never raises the function, or the sum of the
    terms. If `convex`, a group's term is a convex function of its counts that grows in proportion
    to them, less a constant of 0 or more; and it is infeasible only where it lacks a column that
    all groups need.

    >>> Measure("diagonal", lambda counts: counts.trace()).of(np.array([[3.0, 1], [0, 2]]))
    5.0
    >>> Measure("majority", group=lambda counts, _: counts.max(1)).of(np.array([[3.0, 1], [0, 2]]))
    5.0
    """

    name: str
    function: Callable[[Floats], Any] | None = None
    _: KW_ONLY
    block: Callable[[Any, Any, Any], Any] | None = None
    group: Callable[[Floats, Floats], Any] | None = None
    divisor: Callable[[int, int], float] | None = None
    transform: Callable[[float], float] | None = None
    title: str = ""
    vectorized: bool = False
    columns: int | None = None
    upper_bound: float | None = None
    bound: Callable[[Floats], float] | None = None
    monotone: bool = False
    convex: bool = False
    # What the kernels know of a built-in measure. With traits, `function` takes the proportions of
    # a batch of tables, and its sign is dropped.
    traits: Traits = 0

    def __post_init__(self) -> None:
        forms = sum(map(callable, (self.function, self.block, self.group)))
        if not isinstance(self.name, str) or forms != 1:
            raise InputError("a measure needs a name, and either a function or a block or a group")
        if self.function and (self.divisor or self.transform):
            raise InputError(f"{self.name}: a divisor or a transform needs a block or a group")
        if self.vectorized and self.function:
            raise InputError(f"{self.name}: vectorized needs a block")
        if self.convex and (self.divisor or not self.group):
            raise InputError(f"{self.name}: convex needs a group, and no divisor")
        if self.columns is not None and not (isinstance(self.columns, int) and self.columns >= 2):
            raise InputError(f"{self.name}: columns must be a whole number, 2 or more")
        object.__setattr__(self, "title", self.title or self.name)

    def __deepcopy__(self, _: object) -> "Measure":
        return self

    @property
    def compiled(self) -> bool:
        """Whether the kernels know it. Any other measure is called from Python."""
        return bool(self.traits)

    @property
    def ordinal(self) -> bool:
        return bool(self.traits & ORDINAL)

    def of(self, counts: Floats) -> float:
        """The value of a table, or minus infinity if it is infeasible."""
        if self.compiled:
            # Rounding may not carry it out of its range.
            return min(abs(self.signed(counts)), self.upper_bound or math.inf)
        if self.columns not in (None, counts.shape[1]):
            return -math.inf
        if self.function:
            return self._called(self.function, counts.copy())
        return self.transformed(math.fsum(self.terms(counts).flat) / self.divisor_of(*counts.shape))

    def of_each(self, shares: Floats, counts: Floats) -> Floats:
        """The values of a batch of tables, which hold shares of the total of `counts`."""
        if self.compiled:
            return np.abs(self._of_shares(shares))
        tables = shares * counts.sum()
        totals = tables.sum(1)
        if np.allclose(totals, totals[:1], rtol=SLACK, atol=0):
            return self.of_tables(tables)
        return np.array(list(map(self.of, tables)))

    def of_tables(self, tables: Floats) -> Floats:
        """The same for counts with the same column totals. The measure may overwrite them."""
        count, height, width = tables.shape
        if not (self.group and count and self.columns in (None, width)):
            return np.array(list(map(self.of, tables)))
        terms = self.terms_of_groups(tables.reshape(-1, width), tables[0].sum(0))
        sums: Floats = terms.reshape(count, height).sum(1) / self.divisor_of(height, width)
        return np.array(list(map(self.transformed, sums.tolist()))) if self.transform else sums

    def signed(self, counts: Floats) -> float:
        """A built-in measure with its sign, which is negative for an ordinal one that falls."""
        return float(self._of_shares(proportions(counts)))

    def _of_shares(self, p: Floats) -> Floats:
        if self.function:
            return np.asarray(self.function(p))
        assert self.block
        terms = self.block(p, p.sum(-1, keepdims=True), p.sum(-2, keepdims=True))
        return np.asarray(terms.sum((-2, -1)))

    def bound_for(self, counts: Floats) -> float | None:
        """What the promises say of all groupings of a table."""
        bound = self._called(self.bound, counts.copy()) if self.bound else -math.inf
        known = [each for each in (self.upper_bound, bound) if each not in (None, -math.inf)]
        return min(known, default=None)

    def terms(self, counts: Floats) -> Floats:
        """The term of each block of a table, or of each row."""
        if self.group:
            return self.terms_of_groups(counts.copy(), counts.sum(0))
        margins = counts.sum(1, keepdims=True), counts.sum(0)
        return self.terms_of(*(each / counts.sum() for each in (counts, *margins)))

    def terms_of(self, shares: Floats, row_shares: Floats, col_shares: Floats) -> Floats:
        """The terms of any blocks, with minus infinity for the infeasible ones."""
        assert self.block
        arrays = [array.ravel() for array in np.broadcast_arrays(shares, row_shares, col_shares)]
        if self.vectorized:
            return self._called_on_arrays(self.block, *map(np.copy, arrays)).reshape(shares.shape)
        blocks = zip(*(array.tolist() for array in arrays), strict=True)
        return np.reshape([self._called(self.block, *block) for block in blocks], shares.shape)

    def terms_of_groups(self, counts: Floats, totals: Floats) -> Floats:
        """The terms of any row groups. The measure may overwrite `counts`."""
        assert self.group
        return self._called_on_arrays(self.group, counts, totals.copy())

    def divisor_of(self, rows: int, cols: int) -> float:
        divisor = self._called(self.divisor, rows, cols) if self.divisor else 1.0
        if divisor <= 0:
            raise InputError(f"the divisor of {self.name} is not positive for {rows}x{cols}")
        return divisor

    def transformed(self, objective: float) -> float:
        if self.transform and objective > -math.inf:
            return self._called(self.transform, objective)
        return objective

    def _called(self, function: Callable[..., Any], *arguments: Any) -> float:
        try:
            returned = function(*arguments)
            number = -math.inf if returned is None else float(returned)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(f"the measure {self.name} raised {error!r}") from error
        # Taking these for infeasible would hide a slip such as 0 log 0, and with it the optimum.
        if math.isnan(number) or number == math.inf:
            raise InputError(f"the measure {self.name} gave {number}; give None for infeasible")
        return number

    def _called_on_arrays(self, function: Callable[..., Any], *arrays: Floats) -> Floats:
        if not len(arrays[0]):
            return np.empty(0)
        try:
            # `np.where` works out both of its branches, so a warning would mean nothing.
            with np.errstate(all="ignore"):
                terms = np.asarray(function(*arrays), dtype=float)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(f"the measure {self.name} raised {error!r}") from error
        if terms.shape != arrays[0].shape[:1]:
            raise InputError(
                f"the measure {self.name} gave the shape {terms.shape} for {len(arrays[0])} terms"
            )
        if not terms.max() < math.inf:
            raise InputError(
                f"the measure {self.name} gave {terms.max()}; give -inf for infeasible"
            )
        return terms


def proportions(counts: Floats) -> Floats:
    # Scaling by a power of two is exact, and keeps the total from overflowing.
    scaled = np.ldexp(counts, -np.frexp(counts.max())[1])
    shares: Floats = scaled / scaled.sum()
    return shares
