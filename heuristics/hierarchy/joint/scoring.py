"""Fits and scores soft hierarchies on one set of examples, and counts the work."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.heuristics.hierarchy.joint.ascent import (
    GRAFT_STEPS,
    PRIOR_WEIGHT,
    fit_tables,
    try_grafts,
)
from gapless.heuristics.hierarchy.joint.lanes import LANES, lane_array
from gapless.heuristics.hierarchy.joint.messages import PLAN, Workspace
from gapless.heuristics.hierarchy.joint.monotone import monotone_saving
from gapless.heuristics.hierarchy.joint.soft_trees import Layout, lay_out, sites, soft, with_tables
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept, Node

# The most values that the concepts of a tree may have together, beside those for the classes.
CONCEPT_ROWS = 160
# The weight of the charge for a chance between 0 and 1. BIC's would be 0.5.
SOFTNESS_COST = 0.7

# Work is counted in nominal seconds: for a call, a table entry's step, and that step on a block.
_CALL_WORK, _ENTRY_WORK, _BLOCK_WORK = 2e-4, 3e-8, 7e-9
# A fit that starts without noise cannot give up an example that it gets wrong.
_LEAST_STARTING_NOISE = 0.01


class Model(NamedTuple):
    """A tree, and what its score rests on.

    `class_order` lists the classes from low to high if tables are taken to be monotone, and is
    empty if not. `noise` is the share of labels that are drawn at random.
    """

    tree: Concept
    class_order: tuple[int, ...] = ()
    softness_cost: float = SOFTNESS_COST
    noise: float = 0.1
    score: float = -math.inf


class Fitter:
    def __init__(self, sample: Examples, budget: Budget) -> None:
        self.classes = sample.labels.size
        self.budget = budget
        self.work = 0.0
        self.sizes = [values.size for values in sample.inputs.values()]
        self._shares: list[Floats] = [
            np.bincount(codes, sample.counts, size) / sample.counts.sum()
            for codes, size in sample.inputs.values()
        ]
        self._rows = list(accumulate(self.sizes, initial=0))
        self.space = _workspace(sample, self._rows)

    def size(self, node: Node) -> int:
        return self.sizes[node] if isinstance(node, int) else node.cardinality

    def shares(self, node: Node) -> Floats:
        """How often each value would occur if the attributes were independent."""
        if isinstance(node, int):
            return self._shares[node]
        left, right = map(self.shares, node.inputs)
        shares: Floats = left @ (right @ node.table)
        return shares

    def fit(self, model: Model, cutoff: float = -math.inf) -> Model | None:
        """The model with fitted tables and a score, or None if it falls short of `cutoff`."""
        layout = lay_out([model.tree], self._rows)
        if layout.free_row > self.space.inside.shape[1]:
            return None
        cost = self._structure_cost(layout, monotone=bool(model.class_order))
        score, noise, steps = fit_tables(
            layout.plan,
            layout.tables,
            max(model.noise, _LEAST_STARTING_NOISE),
            model.softness_cost,
            np.array(model.class_order, dtype=np.int64),
            cutoff + cost,
            self.space,
            self.budget.flag,
        )
        self._count(steps * len(layout.tables))
        if score - cost < cutoff:
            return None
        tree = with_tables(model.tree, layout.tables)
        return Model(tree, model.class_order, model.softness_cost, noise, score - cost)

    def refit(self, model: Model) -> Model:
        """Fit a model whose tree is known to have room."""
        fitted = self.fit(model)
        assert fitted is not None
        return fitted

    def error_rate(self, model: Model) -> float:
        """The share of the examples whose label gets less than an even chance."""
        self.refit(model)
        weights = self.space.weights
        return float(weights[self.space.likelihoods < 0.5].sum() / weights.sum())

    def grafts(self, model: Model, branch: Node) -> tuple[Floats, list[Concept]]:
        """For each node of the tree, a concept that joins it with the branch, and its promise."""
        layout = lay_out([model.tree, branch], self._rows)
        nodes = [node for _, node in sites(model.tree)]
        sizes, branch_size = [self.size(node) for node in nodes], self.size(branch)
        if layout.free_row + max(sizes) > self.space.inside.shape[1]:
            return np.empty(0), []
        starts = list(accumulate((size**2 * branch_size for size in sizes), initial=0))
        lines = [
            (row, size, layout.rows[-1], branch_size, layout.free_row, size, start)
            for size, row, start in zip(sizes, layout.rows, starts, strict=False)
        ]
        tables = np.empty(starts[-1], np.float32)
        grafts = np.array(lines, PLAN)
        scores = try_grafts(
            layout.plan, layout.tables, model.noise, grafts, tables, model.softness_cost, self.space
        )
        self._count(GRAFT_STEPS * len(tables) + len(layout.tables))
        return scores, [
            soft((node, branch), tables[start:end].reshape(size, branch_size, size))
            for node, size, start, end in zip(nodes, sizes, starts, starts[1:], strict=False)
        ]

    def _structure_cost(self, layout: Layout, monotone: bool) -> float:
        """The nats that name the attributes in use and, for monotone tables, order their values."""
        available = len(self.sizes)
        cost = math.log(math.comb(available, min(len(layout.plan) + 1, available // 2)))
        if monotone:
            for left, left_size, right, right_size, _, size, _ in layout.plan.tolist():
                orders = math.lgamma(left_size + 1) if left < self._rows[-1] else 0.0
                orders += math.lgamma(right_size + 1) if right < self._rows[-1] else 0.0
                cost += PRIOR_WEIGHT * (orders - monotone_saving(left_size, right_size, size))
        return cost

    def _count(self, entry_steps: int) -> None:
        self.work += _CALL_WORK + entry_steps * (_ENTRY_WORK + _BLOCK_WORK * len(self.space.inside))


def _workspace(sample: Examples, first_rows: Sequence[int]) -> Workspace:
    examples, rows = len(sample), first_rows[-1] + CONCEPT_ROWS + 3 * sample.labels.size
    inside, labels = lane_array(examples, rows), lane_array(examples, sample.labels.size)
    weights = lane_array(examples, 1)
    block, lane = np.divmod(np.arange(examples), LANES)
    for first_row, (codes, _) in zip(first_rows, sample.inputs.values(), strict=False):
        inside[block, first_row + codes, lane] = 1
    labels[block, sample.labels.codes, lane] = 1
    weights[block, 0, lane] = sample.counts
    outside, likelihoods = lane_array(examples, rows), lane_array(examples, 1)
    return Workspace(inside, outside, labels, weights, likelihoods, first_rows[-1])
