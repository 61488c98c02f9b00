"""The search over trees: independent Metropolis walks, until enough of them end alike."""

import math
from collections.abc import Sequence

import numpy as np

from gapless.core.budget import Budget
from gapless.heuristics.hierarchy.joint.moves import Change, Moves
from gapless.heuristics.hierarchy.joint.scoring import SOFTNESS_COST, Fitter, Model
from gapless.heuristics.hierarchy.joint.soft_trees import sites
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept

# A whole search at effort 1 has this many walks and nominal seconds of work, at most.
MOST_WALKS, WORK = 32, 10.0
# The examples of the first stage, at least, and of the last, at most.
FEWEST_EXAMPLES, MOST_EXAMPLES = 600, 50_000

_STARTING_ATTRIBUTES = 12
_LENIENT_SOFTNESS_COSTS = (0.2, 0.2, 0.05)
# A walk has stalled after this many idle moves for each attribute, counting only so many of those.
_PATIENCE, _MOST_ATTRIBUTES_COUNTED = 12, 30
# A new concept gets other numbers of values if it comes within this many nats of acceptance.
_NEAR = 12.0
# A search has settled when some walks tie with the best model, and that makes few errors.
_AGREEING_WALKS, _FEW_ERRORS = 4, 0.1
_TIE, _RELATIVE_TIE = 1.5, 0.02
_INHERITED_MODELS = 8


def search(sample: Examples, appeal: Sequence[float], effort: float, budget: Budget) -> list[Model]:
    """The best model of each walk, best first.

    Many examples are taken in stages, each four times the last. If a small stage settles on a
    model that also fits the next, that one has little or nothing left to do.
    """
    shuffled = np.random.default_rng(budget.seed).permutation(len(sample))
    stages = [min(len(shuffled), MOST_EXAMPLES)]
    while stages[0] // 4 >= FEWEST_EXAMPLES:
        stages.insert(0, stages[0] // 4)
    models: list[Model] = []
    work_left, most_walks, settled = WORK * effort, math.ceil(MOST_WALKS * effort), False
    for index, examples in enumerate(stages):
        fitter = Fitter(sample.subset(shuffled[:examples]), budget)
        work = work_left if examples == stages[-1] else work_left / 3
        stage = _Stage(Moves(fitter, appeal, budget.seed + index), work, models)
        errors = fitter.error_rate(stage.models[0]) if settled else 1.0
        if models and errors > 0:
            stage.refine()
        if errors > _FEW_ERRORS:
            settled = stage.explore(most_walks, work)
        elif errors > 0:
            # They may be noise, or rare exceptions that the smaller stage could not see.
            stage.explore(most_walks, work / 3)
        models = stage.models
        work_left = max(0.0, work_left - fitter.work)
        if budget.expired():
            break
    return models


class _Stage:
    """The walks on one set of examples. `models` holds their results, best first."""

    def __init__(self, moves: Moves, work: float, inherited: Sequence[Model]) -> None:
        self.moves, self.fitter, self.random = moves, moves.fitter, moves.random
        self.work = work
        self.models: list[Model] = []
        for model in inherited[:_INHERITED_MODELS]:
            if not self._must_end(work):
                self._keep(self.fitter.refit(model))

    def refine(self) -> None:
        self._keep(self._walk(self.models[0], self.work / 3))

    def explore(self, most_walks: int, work: float) -> bool:
        """Add walks from random trees. Returns whether they settled."""
        scores: list[float] = []
        while len(scores) < most_walks and not self._must_end(work):
            model = self._fresh_walk(len(scores))
            self._keep(model)
            scores.append(model.score)
            best = self.models[0]
            agreeing = sum(score > best.score * (1 + _RELATIVE_TIE) - _TIE for score in scores)
            # Where walks are cheap, examples are few, and the vote gains most from more of them.
            enough = self.fitter.work >= work / 5 or len(scores) == most_walks
            if (
                enough
                and agreeing >= _AGREEING_WALKS
                and self.fitter.error_rate(best) <= _FEW_ERRORS
            ):
                return True
        return False

    def _must_end(self, work: float) -> bool:
        """Never before there is a model."""
        return bool(self.models) and (self.fitter.work >= work or self.fitter.budget.expired())

    def _keep(self, model: Model) -> None:
        self.models = sorted([*self.models, model], key=lambda each: -each.score)

    def _fresh_walk(self, number: int) -> Model:
        """The two priors take turns; later, that of the best model gets three walks in four."""
        monotone = number % 2 == 0
        if number >= 4:
            monotone = bool(self.models[0].class_order) != (number % 4 == 3)
        classes = self.fitter.classes
        order = tuple(self.random.sample(range(classes), classes)) if monotone else ()
        model = Model(self.moves.random_tree(_STARTING_ATTRIBUTES), order)
        # Soft cells are cheap at first, as a tree that is still wrong explains little without them.
        for cost in (self.random.choice(_LENIENT_SOFTNESS_COSTS), SOFTNESS_COST):
            start = self.fitter.refit(model._replace(softness_cost=cost))
            model = self._walk(start, self.work / 8)
        return model

    def _walk(self, current: Model, work: float) -> Model:
        """The best model on a walk that ends when it stalls or has used its work."""
        best, last_work = current, self.fitter.work + work
        idle, patience = 0, _PATIENCE * min(len(self.fitter.sizes), _MOST_ATTRIBUTES_COUNTED)
        while (
            idle <= patience and self.fitter.work < last_work and not self.fitter.budget.expired()
        ):
            if change := self.moves.any(current):
                # Metropolis' rule, drawn beforehand so that a hopeless fit can give up early.
                cutoff = current.score - self.random.expovariate(1)
                current = self._tried(change, cutoff) or current
            idle = 0 if current.score > best.score + 1 else idle + 1
            if current.score > best.score:
                best = current
        return best

    def _tried(self, change: Change, cutoff: float) -> Model | None:
        if not change.new or not isinstance(dict(sites(change.model.tree))[change.new], Concept):
            return self.fitter.fit(change.model, cutoff)
        if (first := self.fitter.fit(change.model, cutoff - _NEAR)) is None:
            return None
        model = first
        for resize in (self.moves.merge, self.moves.split):
            while (resized := resize(model, change.new)) and (
                better := self.fitter.fit(resized.model, model.score)
            ):
                model = better
            if model is not first:
                break
        return model if model.score >= cutoff else None
