"""How far a heuristic is from the optimum."""

from dataclasses import dataclass
from typing import Self

from gapless.core.problem import tolerance


@dataclass
class Gap:
    """The heuristic's distance to the optimum, as intervals that close with the proof."""

    absolute: list[int | float]
    relative: list[float]

    @classmethod
    def between(cls, value: float | None, best: float | None, bound: float | None) -> Self | None:
        """The gap of `value`, given that the optimum lies between `best` and `bound`."""
        if value is None or best is None or bound is None:
            return None
        gap = cls([], [])
        for end in (best, bound):
            distance = abs(end - value) if abs(end - value) > tolerance(end, value) else 0
            gap.absolute.append(distance)
            gap.relative.append(distance / max(abs(end), abs(value)) if distance else 0.0)
        return gap
