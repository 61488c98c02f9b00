"""The joint search as a heuristic, which returns a solution of the problem as it is stated."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.joint.ensemble import fit_ensemble
from gapless.heuristics.hierarchy.rebuilding import rebuilt
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

LEAST_EFFORT, MOST_EFFORT = 0.001, 1000


def joint(
    problem: Decomposition, budget: Budget, *, effort: float = 1.0
) -> Iterator[Hierarchy | None]:
    """Search over trees, fitting all the tables of each together. `effort` scales the work.

    Where errors are allowed, this is the best-scoring tree, with the `ensemble` that it leads.
    Otherwise it is the smallest tree without errors, or else each of HINT's repairs of the best.
    """
    if not isinstance(effort, int | float) or not LEAST_EFFORT <= effort <= MOST_EFFORT:
        raise InputError(f"effort must be from {LEAST_EFFORT} to {MOST_EFFORT}, got {effort!r}")
    if problem.fixed:
        raise InputError("joint moves every concept, so it cannot keep a fixed one; use hint")
    if problem.noisy:
        ensemble = fit_ensemble(problem.examples, effort, budget)
        best = ensemble.hierarchy(problem, ensemble.models[0])
        yield replace(best, learned={"ensemble": ensemble})
        return
    # Every example must be reproduced, whatever its weight.
    examples = replace(problem.examples, counts=np.ones(len(problem.examples)))
    ensemble = fit_ensemble(examples, effort, budget)
    trees = [ensemble.hierarchy(problem, model) for model in ensemble.models]
    if valid := [tree for tree in trees if not problem.errors(tree)]:
        yield min(valid, key=lambda tree: tree.cells)
        return
    repaired = None
    for current, _ in rebuilt(problem, trees[0], budget, np.random.default_rng(budget.seed)):
        if current is not trees[0]:
            yield (repaired := current)
        if budget.expired():
            break
    if repaired is None:
        yield hint(problem, budget)
