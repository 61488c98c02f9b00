"""What all tasks of one search share: the problem, its bounds, and the value to beat."""

import math

import numpy as np

from gapless.core.data import Floats
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import tolerance
from gapless.exact.grouping.families import Hosts, both_pinned
from gapless.exact.grouping.mdl.programs import Program, program_for
from gapless.exact.grouping.mdl.shape_bounds import ShapeBounds, in_bits
from gapless.exact.grouping.mdl.sides import Side, sides_of
from gapless.exact.grouping.splitting import without_pause
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.mdl import NATS_PER_BIT, MdlProblem
from gapless.problems.grouping.solution import Grouping
from gapless.search.tasks import Task
from gapless.search.turn import Turn


class Work:
    """A turn's view of the search. Values here are in nats, and those of tasks in bits."""

    def __init__(self, problem: MdlProblem, bounds: ShapeBounds, turn: Turn) -> None:
        self.problem, self.bounds, self.turn = problem, bounds, turn

    @property
    def cutoff(self) -> float:
        """What a bound must exceed. It is lower than the best value by a sum's rounding."""
        if (bits := self.turn.cutoff) is None:
            return -math.inf
        return (bits + tolerance(bits, bits) / 2) * NATS_PER_BIT - self.problem.rounding

    @property
    def cutoff_or_least(self) -> float:
        """The cutoff or, with no solution yet, a value that every grouping exceeds."""
        return self.bounds.least if self.turn.cutoff is None else self.cutoff

    def task(self, node: object, bound: float) -> Task:
        return Task(node, in_bits(self.problem, bound))

    def offer(self, solution: Grouping) -> bool:
        """Whether it is feasible. The bounds allow a cell that is short by a sum's rounding."""
        try:
            self.turn.offer(solution)
        except InvalidSolutionError:
            return False
        return True

    def sides(self, hosts: Hosts) -> tuple[Side, Side]:
        def build() -> tuple[Side, Side]:
            return sides_of(self.problem, both_pinned(core_of(self.problem), hosts), self.bounds)

        return self.turn.shared("sides", hosts, build)

    def one_sided(self, hosts: Hosts, index: int, known: float) -> Program:
        """The program over a side's `entropies`, for the groupings that exceed `known`."""

        def build() -> Program:
            side = self.sides(hosts)[index]
            lost = side.information_lost
            scores = np.where(self.bounds.unmerged.max() - lost > known, side.entropies, -np.inf)
            counts: Floats = self.bounds.upper.max(1 - index)
            is_open = np.flatnonzero(counts > known).tolist() or [1]
            program = program_for(side.family, scores, is_open[0], is_open[-1])
            without_pause(program.fill(for_through=True), self.turn.budget)
            return program

        return self.turn.shared(f"one-sided program {index}", (hosts, known), build)

    def one_sided_sums(self, hosts: Hosts, index: int, known: float) -> Floats:
        """That program's best sum for each number of groups."""
        program = self.one_sided(hosts, index, known)
        sums = np.full(self.bounds.upper.shape[index], -np.inf)
        sums[: program.rest.shape[1]] = program.rest[program.whole]
        return sums
