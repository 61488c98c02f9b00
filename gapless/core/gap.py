"""How far a heuristic is from the optimum."""

import math
from dataclasses import dataclass
from typing import Self

from gapless.core.problem import TOLERANCE, tolerance


@dataclass
class Gap:
    """The heuristic's distance to the optimum, as intervals that close with the proof.

    The relative gap is |value - optimum| / |optimum|. Where the optimum may be 0 and the value is
    not, it has no upper end. Where the optimum is 0, it has neither.
    """

    absolute: list[int | float]
    relative: list[float | None]

    @classmethod
    def between(cls, value: float | None, best: float | None, bound: float | None) -> Self | None:
        """The gap of `value`, given that the optimum lies between `best` and `bound`."""
        if value is None or best is None or bound is None:
            return None
        if best == bound:
            gap = _relative_gap(value, best)
            return cls([distance(value, best)] * 2, [None if gap == math.inf else gap] * 2)
        low, high = sorted((best, bound))
        # Both gaps are monotone in the optimum, except at the value and at 0.
        optima = [low, high, *(turn for turn in (value, 0) if low < turn < high)]
        absolute = [distance(value, optimum) for optimum in optima]
        relative = [_relative_gap(value, optimum) for optimum in optima]
        return cls(
            [min(absolute), max(absolute)],
            [None if end == math.inf else end for end in (min(relative), max(relative))],
        )


def distance(value: float, other: float) -> float:
    """How far apart two values are, which is 0 if they count as equal."""
    apart = abs(value - other)
    return apart if apart and apart > tolerance(value, other) else 0


def _relative_gap(value: float, optimum: float) -> float:
    if not (apart := distance(value, optimum)):
        return 0.0
    if abs(optimum) == math.inf:
        return 1.0
    return apart / abs(optimum) if abs(optimum) > TOLERANCE else math.inf
