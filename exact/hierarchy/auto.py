"""The search, which raises the bound, in turns with walks that lower the best value."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np

from gapless.exact.coloring.turns import MILLISECOND, Work, in_turns, run, until
from gapless.exact.hierarchy.search import Search
from gapless.exact.hierarchy.tables import pass_cost
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.rebuilding import rebuilt
from gapless.problems.budget import Budget
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.problems.incumbent import Incumbent

# The search runs this long before each kind of walk begins, which settles most inputs.
_BEFORE_WALKS = 300 * MILLISECOND
_BEFORE_FITTING = 1000 * MILLISECOND
_FITTING_EFFORT = 0.4
_MOST_VALUES_TO_FIT = 30


def auto(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if best.solution is None and (first := hint(problem, budget)):
        best.offer(first)
    if problem.relaxed:
        return
    methods = [Search(problem, best, budget).work()]
    # For a complete table the search finds the optimum at its first try.
    if not problem.examples.complete:
        methods.append(_walks(problem, best, budget, _BEFORE_WALKS, _own_starts(best)))
        methods.append(_walks(problem, best, budget, _BEFORE_FITTING, _fitted(problem, budget)))
    run(until(lambda: best.closed, in_turns(*methods)), budget)


def _walks(
    problem: Decomposition,
    best: Incumbent[Hierarchy],
    budget: Budget,
    delay: int,
    starts: Iterator[Hierarchy | None],
) -> Work:
    cost = 3 * problem.size * pass_cost(problem.examples)
    yield delay + 10 * cost
    random, failures = np.random.default_rng([budget.seed, delay]), 0
    for start in starts:
        for found in chain([start], rebuilt(problem, start, budget, random)):
            failures += 1
            if found and found.cells < (best.value or math.inf) and not problem.errors(found):
                best.offer(found)
                failures = 0
            # The longer they fail, the more of the time goes to the proof.
            yield cost * min(10, 1 + failures // 200)


def _own_starts(best: Incumbent[Hierarchy]) -> Iterator[Hierarchy | None]:
    while True:
        yield best.solution
        yield None


def _fitted(problem: Decomposition, budget: Budget) -> Iterator[Hierarchy]:
    """Trees whose tables are fitted jointly. On sparse samples they find what HINT cannot."""
    sizes = [len(variable.values) for variable in (*problem.attributes, problem.target)]
    if not problem.fixed and max(sizes) <= _MOST_VALUES_TO_FIT:
        from gapless.heuristics.hierarchy.fit_ensemble import fit_ensemble

        examples = replace(problem.examples, counts=np.ones(len(problem.examples)))
        ensemble = fit_ensemble(examples, _FITTING_EFFORT, budget)
        yield from (ensemble.hierarchy(problem, model) for model in [*ensemble.models[:3]] * 3)
