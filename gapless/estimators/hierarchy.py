"""Hierarchies of concepts as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from gapless.commands.decompose import Decompose
from gapless.commands.options import Choice, Kind, Number, flag
from gapless.core.budget import Budget
from gapless.core.data import Codes, Floats, Records
from gapless.core.errors import InputError
from gapless.estimators.hierarchy_explanation import Explanation, explained
from gapless.estimators.inputs import CategoricalEstimator, warn_if_stopped
from gapless.heuristics.hierarchy.joint.ensemble import Ensemble
from gapless.heuristics.hierarchy.joint.heuristic import LEAST_EFFORT, MOST_EFFORT
from gapless.instances.encoder import as_measurements, encode
from gapless.instances.encoder_coarsening import as_intervals, with_rare_labels_pooled
from gapless.instances.models import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.render.shown import ShownResult

# One hierarchy stands for the vote if they agree on this many new rows. They then differ on less
# than a tenth of a percent of such rows, which bounds what it can cost in accuracy.
_PROBES = 4096


class HierarchyClassifier(ClassifierMixin, CategoricalEstimator):  # type: ignore[misc]
    """Learns a tree of small tables, from the attributes through new concepts up to the class.

    X may hold text, numbers and missing values, without any encoding. A column of many numbers is
    cut into intervals, unless it is an unordered categorical or `nominal` lists its name or index.

    `method` is a heuristic of `gapless.decompose`, 'joint' or 'hint'. The first searches over trees
    and fits all the tables of each together; `effort` scales its work. A fit repeats for the same
    `seed`, unless `time_limit` (in seconds) ends it.

    The best hierarchy, `hierarchy_`, predicts, unless the vote of the best trees adds something to
    it. `vote=True` or `False` settles that beforehand, and `vote_` tells which it is.
    `result_` prints and plots the model, like a result of `gapless.decompose`.

    >>> X = [[a, b, c] for a in "xyz" for b in "xyz" for c in "ny"] * 3
    >>> model = HierarchyClassifier().fit(X, [a == b or c == "y" for a, b, c in X])
    >>> model.hierarchy_.structure(), model.predict([["x", "z", "n"]]).tolist()
    ('((x0 x1) x2)', [False])
    """

    def __init__(
        self,
        method: str = "joint",
        *,
        effort: float = 1.0,
        vote: bool | None = None,
        nominal: str | Sequence[str | int] = (),
        time_limit: float = 28.0,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.effort = effort
        self.vote = vote
        self.nominal = nominal
        self.time_limit = time_limit
        self.seed = seed

    def _fit(self, X: Any, records: Records) -> None:
        method = self._checked("method", Choice("joint", "hint"))
        effort = self._checked("effort", Number(LEAST_EFFORT, MOST_EFFORT))
        vote = None if self.vote is None else self._checked("vote", flag)
        heuristic = f"joint:effort={effort}" if method == "joint" else method
        command = Decompose(
            heuristic=heuristic, exact="none", time_limit=self.time_limit, seed=self.seed
        )
        budget = command.budget()
        records = _coarsened(records, self._nominal_names(X, records))
        problem = Decomposition(records, noisy=True if method == "joint" else None)
        with budget:
            self.result_ = ShownResult.of(command.solve(problem, budget))
        warn_if_stopped(budget.stopped)
        if self.result_.best is None and method == "joint":
            # However short the time limit is for the data, there must be a model.
            least = replace(command, heuristic=f"joint:effort={LEAST_EFFORT}")
            self.result_ = ShownResult.of(least.solve(problem, Budget(seed=self.seed)))
            self.result_.stopped = budget.stopped
        if self.result_.best is None:
            advice = "; try method='joint'" if method == "hint" else ""
            raise InputError(f"{method} found no hierarchy within the limits{advice}")
        self.hierarchy_ = self.result_.best
        self.hierarchies_, self.vote_ = [self.hierarchy_], False
        self._ensemble: Ensemble | None = self.hierarchy_.learned.get("ensemble")
        if self._ensemble is None:
            self._shares = _confusion(self.hierarchy_, problem)
        elif vote or (vote is None and _vote_adds(self._ensemble, self.hierarchy_, problem)):
            self._add_voters(self._ensemble, problem)

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each of `classes_`, for each row."""
        return self._probabilities(self._codes(X))

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def explain(self, X: Any) -> list[Explanation]:
        """For each row, the concept values that lead to its prediction."""
        codes = self._codes(X)
        chances = self._probabilities(codes)
        chosen = chances.argmax(axis=1).tolist()
        return explained(self.hierarchies_, codes, chosen, chances.max(axis=1).tolist())

    def _probabilities(self, codes: Codes) -> Floats:
        if self._ensemble is None:
            shares: Floats = self._shares[self.hierarchy_.classify(codes)]
            return shares
        if self.vote_:
            return self._ensemble.probabilities(codes)
        return _graded(self.hierarchy_, self._ensemble, codes)

    def _add_voters(self, ensemble: Ensemble, problem: Decomposition) -> None:
        self.vote_ = True
        others = (ensemble.hierarchy(problem, model) for model in ensemble.models[1:])
        self.hierarchies_ += map(Hierarchy.of, others)
        self.result_.details["vote"] = [
            {"weight": weight, "attributes": [problem.attributes[a].name for a in read]}
            for weight, read in zip(ensemble.votes.tolist(), ensemble.read, strict=True)
        ]

    def _checked(self, name: str, kind: Kind) -> Any:
        try:
            return kind(getattr(self, name))
        except ValueError as error:
            raise InputError(f"{name} {error}, got {getattr(self, name)!r}") from None

    def _codes(self, X: Any) -> Codes:
        columns = zip(self._columns(X), self.hierarchy_.attributes, strict=True)
        return np.stack([encode(attribute, cells, []) for cells, attribute in columns], axis=1)


def _coarsened(records: Records, nominal: list[str]) -> Records:
    assert records.target is not None
    weights = np.ones(len(records)) if records.weights is None else records.weights
    notes, attributes = list(records.notes), []
    for column in records.attributes:
        measured = column
        if column.name not in nominal:
            measured = as_intervals(as_measurements(column, notes), records.target.codes, weights)
        attributes.append(with_rare_labels_pooled(measured, weights))
    return replace(records, attributes=tuple(attributes), notes=notes)


def _vote_adds(ensemble: Ensemble, hierarchy: Hierarchy, problem: Decomposition) -> bool:
    """Whether the vote errs less in training, or differs on new mixes of the training values."""
    codes = problem.codes(hierarchy)
    wrong = ensemble.probabilities(codes).argmax(axis=1) != problem.examples.labels.codes
    if problem.examples.counts[wrong].sum() < problem.errors(hierarchy):
        return True
    rows = np.random.default_rng(0).integers(len(codes), size=(_PROBES, codes.shape[1]))
    probes = np.take_along_axis(codes, rows, axis=0)
    voted = ensemble.probabilities(probes).argmax(axis=1)
    return bool((voted != hierarchy.classify(probes)).any())


def _graded(hierarchy: Hierarchy, ensemble: Ensemble, codes: Codes) -> Floats:
    """Probabilities that favor the hierarchy's class, and depend only on what it reads."""
    read = np.isin(np.arange(codes.shape[1]), hierarchy.used)
    # The ensemble takes -1 for a mix of all values.
    chances = ensemble.probabilities(np.where(read, codes, -1))
    given = np.eye(chances.shape[1], dtype=np.bool_)[hierarchy.classify(codes)]
    # Where another class leads, the given one is raised to just above it.
    rival = np.where(given, 0, chances).max(axis=1)
    chances[given] = np.maximum(chances[given], rival * (1 + 1e-6))
    chances /= chances.sum(axis=1, keepdims=True)
    return chances


def _confusion(hierarchy: Hierarchy, problem: Decomposition) -> Floats:
    """For each class that the hierarchy gives, the shares of the true classes in training."""
    labels, classes = problem.examples.labels
    # One more example, mostly of the given class, keeps every chance above zero.
    counts: Floats = (np.eye(classes) + 1 / classes) / 2
    given = hierarchy.classify(problem.codes(hierarchy))
    np.add.at(counts, (given, labels), problem.examples.counts)
    counts /= counts.sum(axis=1, keepdims=True)
    return counts
