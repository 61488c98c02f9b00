"""Which predictors may split a node, once the cost of a grouping is charged.

A predictor with many values can be grouped in so many ways that some grouping scores high by
chance. So each predictor gets one trial grouping, which depends on its table alone. Its net saving
is the nats that it saves on the classes, less the nats that it takes to name it.
"""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from gapless.core.data import Floats
from gapless.problems.grouping.solution import merge_table
from gapless.problems.induction.tables import Predictor, Tally

# Predictors whose costs are this close compete by the measure alone, as those of two and of five
# labels do. Their chance effects are alike, so the papers' choice stands among them.
MARGIN_NATS = 2.5
# A trial that loses this much is noise on thirty labels or so; no chance effect makes up for it.
HOPELESS_NATS = 10.0


class Trial:
    """A predictor at a node. `case_weight` turns its counts into numbers of cases."""

    def __init__(self, predictor: Predictor, tally: Tally, case_weight: float) -> None:
        self.predictor = predictor
        self.tally = tally
        self.case_weight = case_weight
        # The nats to name two groups: a cut and its sides, or a side for each label.
        self.cost = math.log(2 * tally.values) if predictor.on_scale else tally.values * math.log(2)

    @cached_property
    def net_saving(self) -> float:
        counts = self.tally.counts * self.case_weight
        by_class = counts.sum(0)
        whole = float(_code_lengths(by_class))
        if self.predictor.on_scale:
            return whole - _shortest_cut(counts, self._has_missing) - self.cost
        # Each label goes with the class in which it is most frequent.
        merged = merge_table(counts, (counts / by_class).argmax(1), np.arange(len(by_class)))
        cost = len(counts) * math.log(max(int(merged.any(1).sum()), 2))
        return whole - float(_code_lengths(merged).sum()) - cost

    def surely_splits(self, min_share: float) -> bool:
        """Whether a cut between two known values leaves both sides their least share."""
        if not min_share:
            return len(self.tally.counts) - self._has_missing > 1
        sizes = self.tally.counts.sum(1)
        below = sizes[: -1 - self._has_missing].cumsum() / sizes.sum()
        return bool(((below >= min_share) & (1 - below >= min_share)).any())

    @property
    def _has_missing(self) -> bool:
        return self.predictor.on_scale and self.tally.last[-1] == self.predictor.variable.missing


def contenders(trials: Mapping[int, Trial], min_share: float) -> list[int]:
    """The predictors that save something, and more than every one that is clearly cheaper.

    The cheapest always contend, so an interaction without main effects can still be found.
    """
    dearest = max((trial.cost for trial in trials.values()), default=0)
    rivals = [trial for trial in trials.values() if trial.cost + MARGIN_NATS < dearest]
    rivals = [trial for trial in rivals if trial.surely_splits(min_share)]

    if not rivals:
        return list(trials)

    def is_beaten(trial: Trial) -> bool:
        cheaper = (rival for rival in rivals if rival.cost + MARGIN_NATS < trial.cost)
        # A label for each case saves exactly its cost at best, and rounding must not help it.
        return any(trial.net_saving <= max(rival.net_saving, 1e-6) for rival in cheaper)

    return [index for index, trial in trials.items() if not is_beaten(trial)]


def _shortest_cut(counts: Floats, has_missing: bool) -> float:
    """The code length of the classes after the best cut, with missing values on either side."""
    below = counts[:-1].cumsum(0)
    if has_missing:
        below = np.concatenate([below, below + counts[-1]])
    return float((_code_lengths(below) + _code_lengths(counts.sum(0) - below)).min())


def _code_lengths(counts: Floats) -> Floats:
    """The cases times the entropy of the classes, which run along the last axis."""

    def n_log_n(each: Floats) -> Floats:
        return each * np.log(np.where(each > 0, each, 1))

    lengths: Floats = n_log_n(counts.sum(-1)) - n_log_n(counts).sum(-1)
    return lengths
