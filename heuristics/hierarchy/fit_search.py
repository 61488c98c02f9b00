"""The search over trees: independent Metropolis walks, until enough of them end alike."""

import math
from collections.abc import Sequence

import numpy as np

from gapless.heuristics.hierarchy.fit_moves import Change, Moves
from gapless.heuristics.hierarchy.fit_scoring import SOFTNESS_COST, Fitter, Model, Sample
from gapless.heuristics.hierarchy.fit_tree import Fork
from gapless.problems.budget import Budget

# The work of a whole search at effort 1, in nominal seconds.
WORK = 8.0
MOST_EXAMPLES = 50_000

_FEWEST_EXAMPLES = 600
_MOST_WALKS = 24
_AGREEING_WALKS = 4
_MOST_STARTING_ATTRIBUTES = 12
_PATIENCE = 12
_TEMPERATURE = 1.0
_LENIENCIES = (0.2, 0.2, 0.05)
# A new concept gets other numbers of values if it comes within this many nats of acceptance.
_NEAR = 12.0
# Scores this close count as the same.
_TIE = 2.0
_CLEAN_ERROR_RATE = 0.1


def search(sample: Sample, appeal: Sequence[float], effort: float, budget: Budget) -> list[Model]:
    """The best model of each walk, best first.

    Many examples are taken in stages, each four times the last. If a small stage settles on a
    model that also fits the next, that stage only refines it.
    """
    shuffled = np.random.default_rng(budget.seed).permutation(len(sample.labels))
    stages = [min(len(shuffled), MOST_EXAMPLES)]
    while stages[0] // 4 >= _FEWEST_EXAMPLES:
        stages.insert(0, stages[0] // 4)
    models: list[Model] = []
    work_left, settled = WORK * effort, False
    for index, examples in enumerate(stages):
        fitter = Fitter(sample.subset(shuffled[:examples]), budget)
        work = work_left if index == len(stages) - 1 else work_left / 3
        stage = _Stage(Moves(fitter, appeal, budget.seed + index), work)
        if models:
            stage.inherit(models)
        if not (settled and stage.is_clean()):
            settled = stage.explore(math.ceil(_MOST_WALKS * effort))
        models = stage.models
        work_left = max(0.0, work_left - fitter.work)
        if budget.expired():
            break
    return models


class _Stage:
    def __init__(self, moves: Moves, work: float) -> None:
        self.moves, self.fitter, self.random = moves, moves.fitter, moves.random
        self.work = work
        self.models: list[Model] = []

    def inherit(self, models: Sequence[Model]) -> None:
        for model in models[:8]:
            if not (self.models and self.fitter.budget.expired()):
                self._keep(self.fitter.refit(model))
        self._keep(self._walk(self.models[0], self.work / 2))

    def explore(self, most_walks: int) -> bool:
        """Add walks from random trees. Returns whether they settled on a clean model."""
        scores = []
        for number in range(most_walks):
            if self.models and (self.fitter.work >= self.work or self.fitter.budget.expired()):
                break
            model = self._fresh_walk(number)
            self._keep(model)
            scores.append(model.score)
            agreeing = sum(score > self.models[0].score - _TIE for score in scores)
            if agreeing >= _AGREEING_WALKS and self.is_clean():
                return True
        return False

    def is_clean(self) -> bool:
        return self.fitter.error_rate(self.models[0]) <= _CLEAN_ERROR_RATE

    def _keep(self, model: Model) -> None:
        self.models = sorted([*self.models, model], key=lambda each: -each.score)

    def _fresh_walk(self, number: int) -> Model:
        """Soft cells are cheap at first, as a tree that is still wrong explains little without."""
        monotone = number % 2 == 0
        if number >= 4:
            monotone = bool(self.models[0].class_order) != (number % 4 == 3)
        classes = self.fitter.classes
        order = tuple(self.random.sample(range(classes), classes)) if monotone else ()
        tree = self.moves.random_tree(_MOST_STARTING_ATTRIBUTES)
        model = self.fitter.refit(Model(tree, order, self.random.choice(_LENIENCIES)))
        model = self._walk(model, self.work / 8)
        model = self.fitter.refit(model._replace(softness_cost=SOFTNESS_COST))
        return self._walk(model, self.work / 8)

    def _walk(self, current: Model, work: float) -> Model:
        """The best model on a walk that ends when it stalls or has used its work."""
        best, idle, last_work = current, 0, self.fitter.work + work
        while self.fitter.work < last_work and not self.fitter.budget.expired():
            if idle > _PATIENCE * min(len(self.fitter.leaves), 30):
                break
            idle += 1
            if change := self.moves.any(current):
                needed = current.score - _TEMPERATURE * self.random.expovariate(1)
                current = self._tried(change, needed) or current
            if current.score > best.score + 1:
                idle = 0
            if current.score > best.score:
                best = current
        return best

    def _tried(self, change: Change, needed: float) -> Model | None:
        if not change.new or not isinstance(dict(change.model.tree.nodes)[change.new], Fork):
            return self.fitter.fit(change.model, needed)
        if (first := self.fitter.fit(change.model, needed - _NEAR)) is None:
            return None
        model = first
        for resize in (self.moves.merge, self.moves.split):
            while (resized := resize(model, change.new)) and (
                better := self.fitter.fit(resized.model, model.score)
            ):
                model = better
            if model is not first:
                break
        return model if model.score >= needed else None
