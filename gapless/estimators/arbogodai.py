"""Arbogodai trees as a scikit-learn classifier."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from gapless.commands.induce import Induce
from gapless.core.data import Floats, Records
from gapless.estimators.inputs import CategoricalEstimator, warn_if_stopped
from gapless.instances.models import ArbogodaiTree
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.measures import gini
from gapless.problems.induction.tree import Node
from gapless.render.dot import to_dot
from gapless.render.induction import tree_block
from gapless.render.terminal import to_text


class ArbogodaiClassifier(ClassifierMixin, CategoricalEstimator):  # type: ignore[misc]
    """A tree that groups a predictor's values and the classes jointly at each node.

    The parameters are the options of `gapless.induce`. X may hold text, numbers and missing values,
    without any encoding. Numbers and ordered categoricals are split between neighbors; unordered
    categoricals, and the columns that `nominal` lists by name or index, into any groups.

    A value that a node never saw follows the node's largest child. Sample weights count as cases.

    Fitting sets `model_` (an `ArbogodaiTree`), its root `tree_`, `n_leaves_`,
    `feature_importances_` and `status_`, which is "optimal" if every split is proven the best.

    >>> X, y = [["a"], ["b"], ["c"]] * 10, ["yes", "no", "yes"] * 10
    >>> gapless.ArbogodaiClassifier().fit(X, y).predict([["c"]]).tolist()
    ['yes']
    """

    def __init__(
        self,
        measure: str | Measure = "tschuprow",
        *,
        ordinal: str | None = None,
        nominal: Sequence[str | int] = (),
        bins: int = 32,
        min_share: float = 0.0,
        min_split: float = 0,
        max_depth: int | None = None,
        prune: bool = True,
        charge: bool = True,
        heuristic: Any = "greedy",
        exact: str = "auto",
        time_limit: float = 60,
        workers: int | None = None,
        seed: int = 0,
    ) -> None:
        self.measure = measure
        self.ordinal = ordinal
        self.nominal = nominal
        self.bins = bins
        self.min_share = min_share
        self.min_split = min_split
        self.max_depth = max_depth
        self.prune = prune
        self.charge = charge
        self.heuristic = heuristic
        self.exact = exact
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def _fit(self, X: Any, records: Records) -> None:
        nominal = self._nominal_names(X, records)
        command = Induce.from_options(self.get_params(deep=False) | {"nominal": nominal})
        problem = command.state(records)
        with command.budget() as budget:
            result = command.solve(problem, budget)
        warn_if_stopped(result.stopped)
        self.tree_, self.status_, self.n_leaves_ = result.best, result.status, result.best.leaves
        self.model_ = ArbogodaiTree(
            problem.question.predictors, problem.question.target, result.best
        )
        self.feature_importances_ = _importances(result.best, self.n_features_in_)

    def predict_proba(self, X: Any) -> Floats:
        """The shares of the classes in each row's leaf."""
        columns = self._columns(X)
        return self.model_.leaf_shares(dict(enumerate(columns)), len(columns[0]), [])

    def predict(self, X: Any) -> NDArray[Any]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        labels: NDArray[Any] = self.classes_[likeliest]
        return labels

    def save(self, path: str | Path) -> None:
        """Write the tree as JSON, which `ArbogodaiTree.load` and `gapless predict` read."""
        check_is_fitted(self)
        self.model_.save(path)

    def to_text(self) -> str:
        """The tree as `gapless induce` prints it."""
        check_is_fitted(self)
        return to_text([tree_block(self.tree_, self.model_.target)])

    def to_dot(self) -> str:
        """The tree as Graphviz DOT."""
        check_is_fitted(self)
        return to_dot([tree_block(self.tree_, self.model_.target)])


def _importances(root: Node, predictors: int) -> Floats:
    """Each predictor's share of the Gini impurity that the tree removes."""

    def impurity(node: Node) -> float:
        return float(node.counts.sum() * gini(node.counts / node.counts.sum()))

    removed = np.zeros(predictors)
    for node in root.walk():
        if node.branching and node.children:
            left = sum(map(impurity, node.children))
            removed[node.branching.predictor] += max(impurity(node) - left, 0)
    return removed / (float(removed.sum()) or 1.0)
