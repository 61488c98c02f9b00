"""Hierarchies of concepts as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from gapless.commands.decompose import Decompose
from gapless.commands.options import Choice, Number
from gapless.estimators.hierarchy_columns import coarsened
from gapless.estimators.hierarchy_explanation import Explanation, explained
from gapless.estimators.inputs import CategoricalEstimator, warn_if_stopped
from gapless.estimators.predictors import nominal_names
from gapless.heuristics.hierarchy.fit_ensemble import Ensemble, fit_ensemble
from gapless.problems.budget import Budget
from gapless.problems.data import Codes, Floats, Records
from gapless.problems.errors import InputError
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition


class HierarchyClassifier(ClassifierMixin, CategoricalEstimator):  # type: ignore[misc]
    """Learns a tree of small tables, from the attributes through new concepts up to the class.

    X may hold text, numbers and missing values, without any encoding. A column of many numbers is
    cut into intervals, unless it is an unordered categorical or `nominal` lists its name or index.

    The method 'joint' searches over trees, fits all the tables of each together, and lets the best
    trees vote; `effort` scales its work. The method 'hint' is the heuristic of `gapless.decompose`.
    A fit repeats for the same `seed`, unless `time_limit` (in seconds) ends it.

    After fitting, `hierarchy_` is the best hierarchy and `hierarchies_` lists all that vote.
    `result_` prints and plots the best one, like a result of `gapless.decompose`.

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
        nominal: str | Sequence[str | int] = (),
        time_limit: float = 28.0,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.effort = effort
        self.nominal = nominal
        self.time_limit = time_limit
        self.seed = seed

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A row's weight counts as that many examples."""
        method = self._checked("method", Choice("joint", "hint"))
        effort = self._checked("effort", Number(0.001, 1000))
        command = Decompose(exact="none", time_limit=self.time_limit, seed=self.seed)
        budget = command.budget()
        records = self._coarse_records(X, self._training_records(X, y, sample_weight))
        problem = Decomposition(records, noisy=True if method == "joint" else None)
        with budget:
            if method == "joint":
                self._fit_jointly(command, problem, effort, budget)
            else:
                self._fit_by_hint(command, problem, budget)
        self.hierarchy_ = self.hierarchies_[0]
        warn_if_stopped(budget.stopped)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The chance of each of `classes_`, for each row."""
        codes = self._codes(X)
        return self.voter_.probabilities(codes)

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def explain(self, X: Any) -> list[Explanation]:
        """For each row, the concept values that lead to its prediction."""
        codes = self._codes(X)
        chances = self.voter_.probabilities(codes)
        chosen = chances.argmax(axis=1).tolist()
        return explained(self.hierarchies_, codes, chosen, chances.max(axis=1).tolist())

    def _fit_jointly(
        self, command: Decompose, problem: Decomposition, effort: float, budget: Budget
    ) -> None:
        ensemble = fit_ensemble(problem.examples, effort, budget)
        self.voter_: Ensemble | _Confusion = ensemble
        self.hierarchies_ = [ensemble.hierarchy(problem, model) for model in ensemble.models]

        def joint(*_: object) -> Hierarchy:
            return self.hierarchies_[0]

        seconds = budget.elapsed
        self.result_ = replace(command, heuristic=joint).solve(problem, Budget())
        assert self.result_.heuristic is not None
        self.result_.heuristic.seconds, self.result_.stopped = seconds, budget.stopped

    def _fit_by_hint(self, command: Decompose, problem: Decomposition, budget: Budget) -> None:
        self.result_ = command.solve(problem, budget)
        if self.result_.best is None:
            warn_if_stopped(budget.stopped)
            raise InputError("HINT found no hierarchy within the limits; try method='joint'")
        self.hierarchies_ = [self.result_.best]
        self.voter_ = _Confusion.of(self.result_.best, problem)

    def _checked(self, name: str, kind: Choice | Number) -> Any:
        try:
            return kind(getattr(self, name))
        except ValueError as error:
            raise InputError(f"{name} {error}, got {getattr(self, name)!r}") from None

    def _coarse_records(self, X: Any, records: Records) -> Records:
        assert records.target is not None
        nominal = nominal_names(X, records, self.nominal)
        weights = np.ones(len(records)) if records.weights is None else records.weights
        pairs = [
            coarsened(column, records.target.codes, weights, column.name in nominal)
            for column in records.attributes
        ]
        self.readers_ = [reader for reader, _ in pairs]
        self.variables_ = [reader.variable for reader in self.readers_]
        return replace(records, attributes=tuple(column for _, column in pairs))

    def _codes(self, X: Any) -> Codes:
        columns = zip(self._columns(X), self.readers_, strict=True)
        return np.stack([reader.codes(values) for values, reader in columns], axis=1)


@dataclass(frozen=True, eq=False)
class _Confusion:
    """Probabilities for a crisp hierarchy: the true classes in training, by the class it gives."""

    hierarchy: Hierarchy
    shares: Floats

    @staticmethod
    def of(hierarchy: Hierarchy, problem: Decomposition) -> "_Confusion":
        labels, classes = problem.examples.labels
        # One more example, mostly of the given class, keeps every chance above zero.
        counts = (np.eye(classes) + 1 / classes) / 2
        given = hierarchy.classify(problem.codes(hierarchy))
        np.add.at(counts, (given, labels), problem.examples.counts)
        return _Confusion(hierarchy, counts / counts.sum(axis=1, keepdims=True))

    def probabilities(self, codes: Codes) -> Floats:
        return self.shares[self.hierarchy.classify(codes)]
