"""Optimal groupings of categories as a scikit-learn transformer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags

from gapless.commands.induce import Induce
from gapless.core.data import MISSING, Ints, Label, Records
from gapless.core.errors import InputError
from gapless.estimators.inputs import CategoricalEstimator, warn_if_stopped
from gapless.instances.encoder import as_measurements, encode, holds_codes, place
from gapless.instances.labels import as_label
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.side import Rules
from gapless.problems.induction.split import Split, SplitProblem
from gapless.problems.induction.tree import Branching
from gapless.render.shown import ShownResult
from gapless.solving.solve import solve

_OWN_OPTIONS = ("n_groups", "max_groups", "merge_classes", "unseen", "output")


class CategoryGrouper(OneToOneFeatureMixin, TransformerMixin, CategoricalEstimator):  # type: ignore[misc]
    """Replaces each column's categories by the groups that are most associated with the classes.

    Each column is solved on its own, as by `gapless.group`. Ordered categoricals merge only with
    their neighbors. So do measurements: numbers with fractions, or with more than `bins` values.
    A column that is constant, or that cannot meet the constraints, becomes one group.

    A category that `fit` never saw joins the column's largest group, gets the code -1 with
    `unseen="separate"`, or raises with `unseen="error"`. A new measurement joins its interval.
    The output holds group numbers, or with `output="labels"` their descriptions. A DataFrame
    comes back as one, with its names and index.

    Fitting sets `groups_` (lists of categories) and `results_` (greedy, optimum and gap), by name.

    >>> X, y = [["a"], ["b"], ["c"], ["c"]], [1, 0, 1, 1]
    >>> gapless.CategoryGrouper().fit(X, y).groups_
    {'x0': [['a', 'c'], ['b']]}
    """

    def __init__(
        self,
        measure: str | Measure = "tschuprow",
        *,
        n_groups: int | None = None,
        max_groups: int | None = None,
        min_share: float = 0.0,
        merge_classes: bool = True,
        ordinal: str | None = None,
        nominal: Sequence[str | int] = (),
        bins: int = 32,
        unseen: str = "largest",
        output: str = "codes",
        heuristic: Any = "greedy",
        exact: str = "auto",
        time_limit: float = 60,
        workers: int | None = None,
        seed: int = 0,
    ) -> None:
        self.measure = measure
        self.n_groups = n_groups
        self.max_groups = max_groups
        self.min_share = min_share
        self.merge_classes = merge_classes
        self.ordinal = ordinal
        self.nominal = nominal
        self.bins = bins
        self.unseen = unseen
        self.output = output
        self.heuristic = heuristic
        self.exact = exact
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _fit(self, X: Any, records: Records) -> None:
        self._check_own_options()
        options = {k: v for k, v in self.get_params(deep=False).items() if k not in _OWN_OPTIONS}
        command = Induce.from_options(options | {"nominal": self._nominal_names(X, records)})
        if command.ordinal not in ("rows", "both"):
            few = [each for each in records.attributes if len(each.values) <= command.bins]
            codes = [c.name for c in few if holds_codes(as_measurements(c, []), command.bins)]
            command = replace(command, nominal={*command.nominal, *codes})
        problem = command.state(records)
        root = problem.root_problem
        self.predictors_ = problem.question.predictors
        self.results_, self.branchings_ = {}, {}
        with command.budget() as budget:
            for done, index in enumerate(root.tallies):
                name, column = records.names[index], self._column_problem(root, index)
                # A hard column leaves the later ones their share of the time.
                with budget.part(budget.remaining / min(len(root.tallies) - done, 4)) as part:
                    result = solve(column.two_way(index), part, command.heuristic, command.exact)
                warn_if_stopped(result.stopped)
                self.results_[name] = ShownResult.of(result)
                if result.best is not None:
                    self.branchings_[name] = column.branching(Split(index, result.best))
        self.groups_: dict[str, list[list[Label]]] = {
            each.name: [list(each.values)] for each in records.attributes
        } | {name: branching.described["rows"] for name, branching in self.branchings_.items()}

    def transform(self, X: Any) -> Any:
        columns = [self._grouped(index, values) for index, values in enumerate(self._columns(X))]
        grouped = np.stack(columns, axis=1)
        if isinstance(X, pd.DataFrame):
            return pd.DataFrame(grouped, index=X.index, columns=X.columns)
        return grouped

    def _check_own_options(self) -> None:
        for name, words in (
            ("unseen", ("largest", "separate", "error")),
            ("output", ("codes", "labels")),
        ):
            if getattr(self, name) not in words:
                raise InputError(f"{name} must be one of {', '.join(words)}")
        for name in ("n_groups", "max_groups"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int | np.integer) and count >= 2):
                raise InputError(f"{name} must be a whole number from 2 up, got {count!r}")

    def _column_problem(self, root: SplitProblem, index: int) -> SplitProblem:
        tally = root.tallies[index]
        most = min(len(tally.counts), *filter(None, (self.n_groups, self.max_groups)), np.inf)
        question = replace(
            root.question,
            rows=Rules(fewest=int(most) if self.n_groups else 2, most=int(most)),
            cols=replace(root.question.cols, unmerged=not self.merge_classes),
        )
        return SplitProblem(question, root.classes, {index: tally})

    def _grouped(self, index: int, values: Any) -> Any:
        predictor = self.predictors_[index]
        name, placed = predictor.variable.name, place(predictor, values, [])
        branching: Branching | None = self.branchings_.get(name)
        groups: Ints = branching.route(placed) if branching else np.zeros(len(placed), np.int64)
        unseen = np.isnan(placed)
        if unseen.any():
            unseen &= encode(predictor.variable, values, []) < 0
        if unseen.any() and self.unseen == "error":
            value = as_label(np.asarray(values)[unseen][0])
            raise InputError(f"{name!r} has the unseen value {MISSING if value == '' else value!r}")
        groups[unseen] = -1 if self.unseen == "separate" else branching.largest if branching else 0
        if self.output == "codes":
            return groups
        labels = branching.conditions if branching else ["all"]
        return np.array([*labels, "unseen"], dtype=object)[groups]
