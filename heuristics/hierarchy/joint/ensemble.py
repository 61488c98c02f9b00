"""The models of a search as one classifier: their weighted vote, and their crisp hierarchies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from gapless.core.arrays import Numbered
from gapless.core.budget import Budget
from gapless.core.data import Codes, Floats, Ints
from gapless.core.errors import InputError
from gapless.heuristics.hierarchy.draft import finish
from gapless.heuristics.hierarchy.joint.lanes import LANES, lane_array
from gapless.heuristics.hierarchy.joint.messages import pass_up
from gapless.heuristics.hierarchy.joint.scoring import Model
from gapless.heuristics.hierarchy.joint.soft_trees import lay_out, shape
from gapless.heuristics.hierarchy.joint.walks import search
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node, attributes_of
from gapless.problems.hierarchy.problem import Decomposition

MAX_CLASSES = 100
# Of wider data, the search sees the attributes that say most about the class, up to both limits.
MOST_ATTRIBUTES, MOST_ATTRIBUTE_VALUES = 200, 1000

# A model with less than this share of the best one's vote is dropped.
_LEAST_VOTE = 0.01
# A vote falls by e for every so many nats below the best score, plus this share of that score:
# the worse the best model fits, the less its lead says, and the more the others add.
_VOTE_NATS, _VOTE_SHARE = 4, 1 / 20
# Single floats count exactly up to about here.
_MOST_WEIGHT = 1e7
_ROWS_AT_ONCE = 64 * LANES


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Models with their votes, best first.

    A model's attribute i is the problem's `attributes[i]`, and `shares[i]` has its values' shares.
    One more follows them, which is constant: it lets a table of two inputs use only one.
    """

    models: Sequence[Model]
    votes: Floats
    attributes: Sequence[int]
    shares: Sequence[Floats]

    @property
    def read(self) -> list[list[int]]:
        """For each model, the problem's attributes that it reads."""
        own = [sorted(attributes_of(model.tree) - {len(self.attributes)}) for model in self.models]
        return [[self.attributes[index] for index in indices] for indices in own]

    def probabilities(self, codes: Codes) -> Floats:
        """For rows of attribute codes. An unseen value, -1, is a mix of the seen ones."""
        first_rows = list(accumulate([*map(len, self.shares), 1], initial=0))
        layouts = [lay_out([model.tree], first_rows) for model in self.models]
        classes, rows = self.models[0].tree.cardinality, max(layout.free_row for layout in layouts)
        used = set().union(*(attributes_of(model.tree) for model in self.models))
        chances = np.zeros((len(codes), classes))
        for start in range(0, len(codes), _ROWS_AT_ONCE):
            part = codes[start : start + _ROWS_AT_ONCE]
            inside = lane_array(len(part), rows)
            inside[:, first_rows[-2]] = 1
            for index in used - {len(self.attributes)}:
                column = np.resize(part[:, self.attributes[index]], (len(inside), LANES))
                meanings = np.vstack([np.eye(len(self.shares[index])), self.shares[index]])
                own_rows = slice(first_rows[index], first_rows[index + 1])
                inside[:, own_rows] = meanings[column].swapaxes(1, 2)
            for model, vote, layout in zip(self.models, self.votes, layouts, strict=True):
                pass_up(layout.plan, layout.tables, inside)
                root = inside[:, layout.rows[-1] : layout.free_row].swapaxes(1, 2)
                clean = root.reshape(-1, classes)[: len(part)]
                noisy = (1 - model.noise) * clean + model.noise / classes
                chances[start : start + len(part)] += vote * noisy
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def hierarchy(self, problem: Decomposition, model: Model) -> Hierarchy:
        """The model with the likeliest value in each cell, less the inputs that do not matter."""
        source, values = self._crisp(model.tree)
        inputs: tuple[Node, ...]
        if isinstance(source, Concept):
            inputs, table = source.inputs, values[source.table]
        else:
            inputs, table = ((), values.reshape(())) if source is None else ((source,), values)
        return finish(problem, Concept(inputs, model.tree.cardinality, table.astype(np.int32)))

    def _crisp(self, node: Node) -> tuple["Node | None", Ints]:
        """What the node is a function of, if anything, and its value for each value of that."""
        if isinstance(node, int):
            size = len(self.shares[node]) if node < len(self.shares) else 1
            return self.attributes[node] if size > 1 else None, np.arange(size)
        (left, lefts), (right, rights) = map(self._crisp, node.inputs)
        table = node.table.argmax(axis=2)[np.ix_(lefts, rights)]
        if (table == table[0, 0]).all():
            return None, table[0, :1]
        if left is None or (table == table[0]).all():
            return right, table[0]
        if right is None or (table == table[:, :1]).all():
            return left, table[:, 0]
        values, renamed = np.unique(table, return_inverse=True)
        return Concept((left, right), len(values), renamed.astype(np.int32)), values


def fit_ensemble(examples: Examples, effort: float, budget: Budget) -> Ensemble:
    """Search for soft hierarchies. The examples' inputs are the attributes, by index."""
    if (classes := examples.labels.size) > MAX_CLASSES:
        raise InputError(f"the target has {classes:,} classes and the limit is {MAX_CLASSES}")
    # Weights count examples, unless they are too small or too large to be counts.
    total = examples.counts.sum()
    weights = examples.counts * (np.clip(total, len(examples), _MOST_WEIGHT) / total)
    attributes, appeal = _candidates(examples, weights)
    if not attributes:
        raise InputError(
            f"joint needs attributes of at most {MOST_ATTRIBUTE_VALUES:,} values; "
            "leave out those with more, or group their values"
        )
    columns = [examples.inputs[attribute] for attribute in attributes]
    constant = Numbered(np.zeros(len(examples), np.int32), 1)
    sample = Examples(dict(enumerate([*columns, constant])), examples.labels, weights)
    models = search(sample, [*appeal, min(appeal) / 4], effort, budget)
    votes = _votes(models)
    shares = [np.bincount(codes, weights, size) / weights.sum() for codes, size in columns]
    return Ensemble(models[: len(votes)], votes, attributes, shares)


def _votes(models: Sequence[Model]) -> Floats:
    """The votes of the first models; the others have too little say to keep."""
    scores = np.array([model.score for model in models])
    votes: Floats = np.exp((scores - scores[0]) / (_VOTE_NATS + _VOTE_SHARE * abs(scores[0])))
    votes = votes[votes >= _LEAST_VOTE]
    # A tree that many walks reach is easy to find, which does not make it more likely.
    shapes = [shape(model.tree) for model in models[: len(votes)]]
    votes /= [shapes.count(each) for each in shapes]
    return votes / float(votes.sum())


def _candidates(examples: Examples, weights: Floats) -> tuple[list[int], list[float]]:
    """The attributes to search over and their appeal, from chi-squared tests against the class."""
    labels, classes = examples.labels
    evidence = []
    for codes, size in examples.inputs.values():
        counts = np.bincount(codes * classes + labels, weights, size * classes).reshape(size, -1)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() + 1e-9
        freedom = max(1, (size - 1) * (classes - 1))
        evidence.append((((counts - expected) ** 2 / expected).sum() - freedom) / freedom**0.5)
    ranked = np.argsort(-np.array(evidence), kind="stable")[:MOST_ATTRIBUTES].tolist()
    values = np.cumsum([examples.inputs[attribute].size for attribute in ranked])
    chosen = sorted(ranked[: np.searchsorted(values, MOST_ATTRIBUTE_VALUES, side="right")])
    return chosen, [1 + max(0.0, evidence[attribute]) ** 0.5 for attribute in chosen]
