"""What a measure of association is, whether built in or a user's own."""

import math
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from gapless.core.data import Floats
from gapless.core.errors import InputError
from gapless.problems.grouping.traits import ORDINAL, Traits


@dataclass(frozen=True)
class Measure:
    """What a grouping maximizes. Give either `function` or `block`.

    `function(counts)` scores a merged table. `block(share, row_share, col_share)` scores one of
    its cells, and a k x l table then has the value `transform(sum of the blocks / divisor(k, l))`.
    The divisor must be positive and the transform rising. None marks an infeasible table or block.

    Proofs rely on two optional promises: no table scores above `upper_bound`; and if `monotone`,
    merging never raises the function, or the sum of the blocks.

    >>> Measure("diagonal", lambda counts: counts.trace()).of(np.array([[3.0, 1], [0, 2]]))
    5.0
    """

    name: str
    function: Callable[[Floats], Any] | None = None
    _: KW_ONLY
    block: Callable[[float, float, float], float | None] | None = None
    divisor: Callable[[int, int], float] | None = None
    transform: Callable[[float], float] | None = None
    title: str = ""
    upper_bound: float | None = None
    monotone: bool = False
    # With traits, `function` takes the proportions of a batch of tables, and its sign is dropped.
    traits: Traits = 0

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or callable(self.function) == callable(self.block):
            raise InputError("a measure needs a name, and either a function or a block")
        if self.function and (self.divisor or self.transform):
            raise InputError(f"{self.name}: a divisor or a transform needs a block")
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
            return min(abs(self.signed(counts)), 1.0)
        if self.function:
            return self._called(self.function, counts.copy())
        return self.transformed(math.fsum(self.terms(counts).flat) / self.divisor_of(*counts.shape))

    def of_each(self, shares: Floats, counts: Floats) -> Floats:
        """The values of a batch of tables, which hold shares of the total of `counts`."""
        if self.compiled and self.function:
            values: Floats = np.abs(self.function(shares))
            return values
        return np.array([self.of(table * counts.sum()) for table in shares])

    def signed(self, counts: Floats) -> float:
        """A built-in measure with its sign, which is negative for an ordinal one that falls."""
        assert self.function
        return float(self.function(proportions(counts)))

    def terms(self, counts: Floats) -> Floats:
        """The term of each block of a table."""
        margins = counts.sum(1, keepdims=True), counts.sum(0)
        return self.terms_of(*(each / counts.sum() for each in (counts, *margins)))

    def terms_of(self, shares: Floats, row_shares: Floats, col_shares: Floats) -> Floats:
        """The terms of any blocks, with minus infinity for the infeasible ones."""
        assert self.block
        arrays = np.broadcast_arrays(shares, row_shares, col_shares)
        blocks = zip(*(array.ravel().tolist() for array in arrays), strict=True)
        return np.reshape([self._called(self.block, *block) for block in blocks], shares.shape)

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


def proportions(counts: Floats) -> Floats:
    # Scaling by a power of two is exact, and keeps the total from overflowing.
    scaled = np.ldexp(counts, -np.frexp(counts.max())[1])
    shares: Floats = scaled / scaled.sum()
    return shares
