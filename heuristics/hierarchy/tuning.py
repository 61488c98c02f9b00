"""Chooses the m of HINT's minimal-error decomposition by cross-validation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gapless.core.budget import Budget
from gapless.heuristics.hierarchy.hint import Hint, hint
from gapless.heuristics.hierarchy.partitions import Settings
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

# From the usual m, one ladder leads down and one up. Each is left once it is clearly worse.
_LADDERS = ((1.0, 0.5, 0.25, 0.1, 0.02), (5.0, 20.0))
_CLEARLY_WORSE_SHARE, _CLEARLY_WORSE_DEVIATIONS = 0.15, 3
_FOLDS = 5
# No more folds are tried once this many examples have been held out.
_ENOUGH_HELD_OUT = 1500


def tuned_hint(problem: Decomposition, budget: Budget, settings: Settings) -> Hierarchy | None:
    """HINT with the best m. After a stop, the hierarchy may be that of four folds only."""
    usual = hint(problem, budget, settings)
    if budget.stopped:
        return usual
    folds = list(_folds(problem.examples, budget.seed))
    fewest, _ = _cross_validated(Hint(problem, settings, budget), folds)
    best_run, of_last_fold = None, None
    for ladder in _LADDERS:
        for m in ladder:
            run = Hint(problem, replace(settings, m=m), budget)
            errors, trained = _cross_validated(run, folds)
            margin = min(_CLEARLY_WORSE_SHARE * fewest, _CLEARLY_WORSE_DEVIATIONS * fewest**0.5)
            if errors < fewest:
                fewest, best_run, of_last_fold = errors, run, trained
            elif errors > fewest + margin:
                break
    if best_run is None:
        return usual
    tuned = None if budget.stopped else best_run.hierarchy(problem.examples)
    return of_last_fold if budget.stopped else tuned


def _cross_validated(
    run: Hint, folds: list[tuple[Examples, Examples]]
) -> tuple[float, Hierarchy | None]:
    """The errors on all folds, and the hierarchy of the last."""
    wrong, trained = 0.0, None
    for training, held_out in folds:
        trained = None if run.budget.expired() else run.hierarchy(training)
        if trained is None or run.budget.stopped:
            return math.inf, None
        codes = np.array([values.codes for values in held_out.inputs.values()]).T
        wrong += held_out.counts[trained.classify(codes) != held_out.labels.codes].sum()
    return wrong, trained


def _folds(examples: Examples, seed: int) -> Iterator[tuple[Examples, Examples]]:
    """Copies of one example go to the folds separately, as the records that they stand for."""
    copies = np.ceil(np.minimum(examples.counts, 1e9)).astype(np.int64)
    dealt = np.random.default_rng(seed).multinomial(copies, [1 / _FOLDS] * _FOLDS)
    held_out = 0
    for fold in dealt.T:
        sides = [examples.counts * (share / copies) for share in (copies - fold, fold)]
        training, test = (replace(examples, counts=side).subset(side > 0) for side in sides)
        if len(training) and len(test):
            yield training, test
        if (held_out := held_out + len(test)) >= _ENOUGH_HELD_OUT:
            return
