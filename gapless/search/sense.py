"""Compares values and bounds, whether the problem is to minimize or to maximize."""

import math
from collections.abc import Iterable
from typing import Any

from gapless.core.errors import SolverError
from gapless.core.incumbent import TIE_SHARE
from gapless.core.problem import as_number, tolerance
from gapless.search.tasks import Open, Race, Task


class Sense:
    """`sign * value` is higher for the better value. A cutoff of None is beaten by any."""

    def __init__(self, sense: str) -> None:
        self.sign = 1 if sense == "max" else -1
        # The bound that says nothing, and that of a part without solutions.
        self.unbounded, self.empty = self.sign * math.inf, -self.sign * math.inf

    def beats(self, bound: float, cutoff: float | None) -> bool:
        """Whether a part with this bound is worth a search."""
        if cutoff is None:
            return bound != self.empty
        return self.sign * (bound - cutoff) > tolerance(bound, cutoff)

    def improves(self, value: float, cutoff: float | None) -> bool:
        """Whether a solution would replace the incumbent."""
        return cutoff is None or self.sign * (value - cutoff) > TIE_SHARE * tolerance(value, cutoff)

    def weakest(self, bounds: Iterable[float]) -> float:
        return (max if self.sign > 0 else min)(bounds, default=self.empty)

    def tightest(self, bounds: Iterable[float]) -> float:
        return (min if self.sign > 0 else max)(bounds, default=self.unbounded)

    def inherited(self, child: Open, bound: float) -> Any:
        """The child, and all within it, with the tighter of its own bound and its parent's."""
        if not isinstance(child, Task | Race):
            raise SolverError(f"each node must be given as a `Task`, not as {child!r}")
        if child.bound is not None:
            own = as_number(child.bound, "a task's bound")
            bound = own if self.sign * own < self.sign * bound else bound
        if isinstance(child, Task):
            return Task(child.node, bound, child.stuck, child.needs)
        methods = [
            method._replace(tasks=[self.inherited(task, bound) for task in method.tasks])
            for method in child.methods
        ]
        return Race(methods, [self.inherited(task, bound) for task in child.then], bound)
