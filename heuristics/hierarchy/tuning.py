"""Chooses the m of HINT's minimal-error decomposition by cross-validation."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gapless.heuristics.hierarchy.hint import Hint, hint
from gapless.heuristics.hierarchy.partitions import Settings
from gapless.problems.budget import Budget
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition

# From the usual m, one ladder leads down and one up. Each is left once it is clearly worse.
_LADDERS = ((1.0, 0.5, 0.25, 0.1, 0.02), (5.0, 20.0))
_CLEARLY_WORSE_SHARE, _CLEARLY_WORSE_DEVIATIONS = 0.15, 3
_FOLDS = 5
# No more folds are tried once this many examples have been held out.
_ENOUGH_HELD_OUT = 1500


def tuned_hint(
    problem: Decomposition, budget: Budget, settings: Settings
) -> tuple[Hierarchy | None, float]:
    """The hierarchy and its m. After a stop, m is that of `settings`."""

    def errors(tried: Settings) -> float:
        run, wrong = Hint(problem, tried, budget), 0.0
        for training, held_out in folds:
            if budget.expired() or (trained := run.hierarchy(training)) is None:
                return math.inf
            codes = np.array([values.codes for values in held_out.inputs.values()]).T
            wrong += held_out.counts[trained.classify(codes) != held_out.labels.codes].sum()
        return wrong

    usual, best = hint(problem, budget, settings), settings
    if budget.stopped:
        return usual, settings.m
    folds = list(_folds(problem.examples, budget.seed))
    fewest = errors(settings)
    for ladder in _LADDERS:
        for tried in (replace(settings, m=m) for m in ladder):
            margin = min(_CLEARLY_WORSE_SHARE * fewest, _CLEARLY_WORSE_DEVIATIONS * fewest**0.5)
            if (wrong := errors(tried)) < fewest:
                best, fewest = tried, wrong
            elif wrong > fewest + margin:
                break
    if best is settings or budget.stopped:
        return usual, settings.m
    tuned = hint(problem, budget, best)
    return (usual, settings.m) if budget.stopped else (tuned, best.m)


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
