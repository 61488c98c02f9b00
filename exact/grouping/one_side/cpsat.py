"""A sum over row groups in CP-SAT: one set-partitioning model for each shape."""

from contextlib import suppress

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.grouping.benders.decomposition import MOST_SETS, with_members
from gapless.exact.grouping.benders.set_partitioning import SetPartitioning
from gapless.exact.grouping.by_blocks.own_measure import SumCutoff
from gapless.exact.grouping.exhaustive.one_by_one import bound_by_monotony
from gapless.exact.grouping.families import family_of, family_size, with_both_pinned
from gapless.exact.grouping.one_side.search import sides_of, terms_of_sets
from gapless.exact.grouping.splitting import StoppedError
from gapless.heuristics.grouping.shared.one_side import OneSide
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping


def prove_group_sum(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    core = core_of(problem)
    if core.contradictory:
        best.prove_exhausted("the constraints")
        return
    if family_size(core.rows) > MOST_SETS:
        raise InputError(
            f"the table is too large for cpsat with {problem.measure.name}, which takes 17 nominal "
            "rows or 511 ordinal ones; use --exact search"
        )
    bound_by_monotony(problem, best)
    cutoff = SumCutoff(problem)
    if best.solution is not None:
        cutoff.raise_to(best.solution)
    with suppress(StoppedError):
        for side in sides_of(problem, budget):
            # Each column is a group by now, so none is left to float.
            cols = side.core.cols._replace(ordinals=0)
            for pinned in with_both_pinned(side.core._replace(cols=cols)):
                _rule_out(OneSide(problem, pinned), cutoff, best, budget)
        best.prove_exhausted("CP-SAT")


def _rule_out(side: OneSide, cutoff: SumCutoff, best: Incumbent[Grouping], budget: Budget) -> None:
    family, members = with_members(family_of(side.core.rows))
    terms = terms_of_sets(side, family)
    largest = float(np.abs(terms[terms > -np.inf]).max(initial=0))
    for count in range(side.core.rows.fewest, side.most + 1):

        def need(count: int = count) -> float:
            # Every partition has a sum above the second of these.
            return max(cutoff.objective * side.divisor_of(count), -2 * count * largest - 1)

        model = SetPartitioning(family, members, terms, count, budget)
        model.relax(enough=need())
        # Rounding may let a tie through, so it is asked again until nothing is left.
        tried: list[Ints] = []
        while (sets := model.heaviest(need(), tried)) is not None:
            tried.append(sets)
            best.offer(solution := side.solution(members[sets].argmax(0)))
            cutoff.raise_to(solution)
