"""The search, which raises the bound, in turns with walks that lower the best value."""

import math
from collections.abc import Iterator
from itertools import chain

import numpy as np

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.exact.hierarchy.search import Search
from gapless.exact.hierarchy.tables import pass_cost
from gapless.exact.turns import MILLISECOND, Work, in_turns, run, until
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.rebuilding import rebuilt
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

# The search runs this long before the walks begin, which settles most inputs.
_HEAD_START = 300 * MILLISECOND
# After each such time without a gain, the walks get a smaller share, down to this part of it.
_PATIENCE, _MOST_SLOWDOWN = 1000 * MILLISECOND, 10
# The joint search cannot take turns, so it must be short: its work grows with a table's cells.
_FITTING_EFFORT = 0.4
_MOST_VALUES_TO_FIT = 30
# A walk from one start may end differently each time, so the best few get several.
_FITTED_STARTS, _WALKS_A_START = 3, 3


def auto(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if best.solution is None and (first := hint(problem, budget)):
        best.offer(first)
    if problem.relaxed:
        return
    methods = [Search(problem, best, budget).work()]
    # For a complete table the search finds the optimum at its first try.
    if not problem.examples.complete:
        methods.append(_walks(problem, best, budget, _own_starts(best), head_starts=1))
        methods.append(_walks(problem, best, budget, _fitted(problem, budget), head_starts=4))
    run(until(lambda: best.closed, in_turns(*methods)), budget)


def _walks(
    problem: Decomposition,
    best: Incumbent[Hierarchy],
    budget: Budget,
    starts: Iterator[Hierarchy | None],
    head_starts: int,
) -> Work:
    # One rebuild takes about three passes for each attribute.
    cost = 3 * problem.size * pass_cost(problem.examples)
    yield head_starts * (_HEAD_START + 10 * cost)
    random, fruitless = np.random.default_rng([budget.seed, head_starts]), 0
    for start in starts:
        for found in chain([start], rebuilt(problem, start, budget, random)):
            fruitless += cost
            if found and found.cells < (best.value or math.inf) and not problem.errors(found):
                best.offer(found)
                fruitless = 0
            yield cost * min(_MOST_SLOWDOWN, 1 + fruitless // _PATIENCE)


def _own_starts(best: Incumbent[Hierarchy]) -> Iterator[Hierarchy | None]:
    while True:
        yield best.solution
        yield None


def _fitted(problem: Decomposition, budget: Budget) -> Iterator[Hierarchy]:
    """Trees whose tables are fitted jointly. On sparse samples they find what HINT cannot."""
    sizes = [len(variable.values) for variable in (*problem.attributes, problem.target)]
    if not problem.fixed and max(sizes) <= _MOST_VALUES_TO_FIT:
        from gapless.heuristics.hierarchy.joint.heuristic import fitted_trees

        yield from fitted_trees(problem, budget, _FITTING_EFFORT)[:_FITTED_STARTS] * _WALKS_A_START
