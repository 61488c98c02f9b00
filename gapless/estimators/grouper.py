"""Optimal binning and grouping of categories as a scikit-learn transformer."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from gapless.commands.induce import Induce
from gapless.core.budget import Budget
from gapless.core.data import MISSING, Column, Label, Records, find
from gapless.core.encoding import scale_noun
from gapless.core.errors import InputError, listed
from gapless.estimators.grouper_bins import Bins
from gapless.estimators.grouper_solving import Grouper, Solved
from gapless.estimators.grouper_target import ClassTarget, NumberTarget, Target
from gapless.estimators.inputs import CategoricalEstimator, warn_if_stopped
from gapless.instances.encoder import MOST_CODES, as_measurements, with_strays_missing
from gapless.instances.encoder_sources import is_categorical
from gapless.instances.labels import as_label
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.measures import find_measure
from gapless.problems.grouping.trend import COURSES
from gapless.problems.induction.problem import check_classes, predictor_of
from gapless.render.shown import ShownResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The parameters that `induce` checks.
_SHARED = ("min_share", "ordinal", "bins", "heuristic", "exact", "time_limit", "workers", "seed")
_WORDS = {
    "unseen": ("auto", "largest", "separate", "error"),
    "output": ("codes", "labels", "woe"),
    "infeasible": ("error", "merge"),
    "target_type": ("auto", "classes", "numbers"),
}


class CategoryGrouper(OneToOneFeatureMixin, TransformerMixin, CategoricalEstimator):  # type: ignore[misc]
    """Replaces each column's values by groups that predict the classes, or a numeric target.

    By default the data choose each column's groups and their number, which is one for noise.
    With a `measure`, each column is solved as by `gapless.group`. Measurements and ordered
    categoricals merge only with their neighbors, and may be given a `trend`. A column that cannot
    meet the constraints raises, unless `infeasible="merge"` lets it be one group.

    The output holds group numbers, their descriptions (`output="labels"`), or their weights of
    evidence (`output="woe"`), which are positive where `classes_[1]` is more frequent than overall.
    A DataFrame comes back as one, with its names and index.

    Fitting sets `groups_` (lists of categories) and `results_` (greedy, optimum and gap), by name.
    `bin_table` and `plot` show the bins.

    >>> X, y = [["a"], ["b"], ["c"], ["c"]] * 10, [1, 0, 1, 1] * 10
    >>> gapless.CategoryGrouper().fit(X, y).groups_
    {'x0': [['a', 'c'], ['b']]}
    """

    def __init__(
        self,
        measure: str | Measure = "auto",
        *,
        n_groups: int | None = None,
        max_groups: int | None = None,
        min_share: float = 0.0,
        trend: str | Mapping[str | int, str | None] | None = None,
        infeasible: str = "error",
        merge_classes: bool = True,
        target_type: str = "auto",
        ordinal: str | None = None,
        nominal: Sequence[str | int] = (),
        bins: int | None = None,
        unseen: str = "auto",
        output: str = "codes",
        smoothing: float = 1.0,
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
        self.trend = trend
        self.infeasible = infeasible
        self.merge_classes = merge_classes
        self.target_type = target_type
        self.ordinal = ordinal
        self.nominal = nominal
        self.bins = bins
        self.unseen = unseen
        self.output = output
        self.smoothing = smoothing
        self.heuristic = heuristic
        self.exact = exact
        self.time_limit = time_limit
        self.workers = workers
        self.seed = seed

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def transform(self, X: Any) -> Any:
        columns, notes = zip(self._columns(X), self.bins_.values(), strict=True), list[str]()
        grouped = np.column_stack([self._grouped(bins, cells, notes) for cells, bins in columns])
        for note in notes:
            warnings.warn(note, stacklevel=3)
        if not isinstance(X, pd.DataFrame):
            return grouped
        names = X.columns if grouped.shape[1] == X.shape[1] else self.get_feature_names_out()
        return pd.DataFrame(grouped, index=X.index, columns=names)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[Any]:
        """The input's names. Weights of evidence for over two classes are named `column_class`."""
        names: NDArray[Any] = super().get_feature_names_out(input_features)
        if self.output != "woe" or self.target_type_ == "numbers" or len(self.classes_) <= 2:
            return names
        return np.array([f"{name}_{label}" for name in names for label in self.classes_], object)

    def bin_table(self, column: str | int | None = None) -> pd.DataFrame:
        """A row for each bin of a column, or of all columns. The index is the bin's code."""
        tables = [bins.table() for bins in self._chosen(column)]
        return pd.concat(tables).rename_axis("code")

    def plot(self, column: str | int | None = None, path: str | Path | None = None) -> "Figure":
        """Draw the bins of a column, or of all, and save the picture if a path is given."""
        from gapless.render.bins_picture import draw_bins
        from gapless.render.pictures import picture_style, save_figure

        chosen = self._chosen(column)
        with picture_style():
            figure = draw_bins([b.table() for b in chosen], [b.predictor.on_scale for b in chosen])
            if path is not None:
                save_figure(figure, path)
        return figure

    def _check_target(self, labels: NDArray[Any], y: Any) -> None:
        self._check_own_options()
        self.target_type_ = self.target_type
        if self.target_type == "auto":
            may_be_codes = self.measure != "auto" or is_categorical(y)
            is_numeric = labels.dtype.kind in "iuf" and (
                (labels % 1).any() or (not may_be_codes and len(np.unique(labels)) > MOST_CODES)
            )
            self.target_type_ = "numbers" if is_numeric else "classes"
        if self.target_type_ == "classes":
            super()._check_target(labels, y)
        elif not pd.api.types.is_numeric_dtype(pd.Series(labels).infer_objects()):
            raise InputError("target_type='numbers' needs a y of numbers")
        elif self.measure != "auto":
            raise InputError("a measure needs classes, and y holds numbers; leave `measure` out")

    def _check_own_options(self) -> None:
        for name, words in _WORDS.items():
            if getattr(self, name) not in words:
                raise InputError(f"{name} must be one of {', '.join(words)}")
        for name in ("n_groups", "max_groups"):
            count = getattr(self, name)
            if count is not None and not (isinstance(count, int | np.integer) and count >= 2):
                raise InputError(f"{name} must be a whole number from 2 up, got {count!r}")
        if self.n_groups and self.max_groups and self.n_groups > self.max_groups:
            raise InputError(f"n_groups={self.n_groups} is more than max_groups={self.max_groups}")
        if not (isinstance(self.smoothing, Real) and 0 <= self.smoothing < math.inf):
            raise InputError(f"smoothing must be a number from 0 up, got {self.smoothing!r}")

    def _fit(self, X: Any, records: Records) -> None:
        options = {name: getattr(self, name) for name in _SHARED}
        options |= {} if self.measure == "auto" else {"measure": self.measure}
        command = Induce.from_options(options | {"nominal": self._nominal_names(X, records)})
        read = [_read(column, command) for column in records.attributes]
        columns = [column for column, _ in read]
        trends = self._trends(columns, command)
        grouper = Grouper(
            command=command,
            target=self._target(records, any(trends)),
            measure=None if self.measure == "auto" else find_measure(command.measure),
            bins=None if self.bins is None else command.bins,
            n_groups=self.n_groups,
            max_groups=self.max_groups,
            merge_classes=self.merge_classes,
        )
        self.results_: dict[str, ShownResult] = {}
        self.bins_: dict[str, Bins] = {}
        with command.budget() as budget:
            for done, ((column, strays), trend) in enumerate(zip(read, trends, strict=True)):
                # A hard column leaves the later ones their share of the time.
                with budget.part(budget.remaining / min(len(columns) - done, 4)) as part:
                    bins = self._binned(grouper, column, trend, part)
                self.bins_[column.name] = replace(bins, strays=tuple(strays))
                if strays:
                    warnings.warn(_note_on_strays(column, strays), stacklevel=3)
        self.groups_: dict[str, list[list[Label]]] = {
            name: bins.groups for name, bins in self.bins_.items()
        }
        warn_if_stopped(next(filter(None, (each.stopped for each in self.results_.values())), None))

    def _target(self, records: Records, has_trend: bool) -> Target:
        if self.target_type_ == "numbers":
            del self.classes_
            return NumberTarget(records)
        target = ClassTarget(records)
        check_classes(target.variable)
        if has_trend and len(self.classes_) > 2:
            raise InputError(
                f"a trend needs two classes or numbers, and y has {len(self.classes_)} classes; "
                "for counts or scores, say target_type='numbers'"
            )
        return target

    def _trends(self, columns: list[Column], command: Induce) -> list[str | None]:
        """One trend binds every column that has an order."""
        names = [column.name for column in columns]
        ordered = [
            predictor_of(c, command.ordinal, c.name in command.nominal).on_scale for c in columns
        ]
        given = self.trend if isinstance(self.trend, Mapping) else {}
        for trend in given.values() if isinstance(self.trend, Mapping) else [self.trend]:
            if trend not in (None, *COURSES):
                raise InputError(f"trend must be one of {', '.join(COURSES)}, got {trend!r}")
        trends = [self.trend if isinstance(self.trend, str) and each else None for each in ordered]
        for column, trend in given.items():
            index = _index_of(column, names)
            if trend and not ordered[index]:
                raise InputError(f"{names[index]!r} has no order, and so can have no trend")
            trends[index] = trend
        if isinstance(self.trend, str) and not any(trends):
            raise InputError("a trend needs a column of numbers, dates or ordered categories")
        return trends

    def _binned(self, grouper: Grouper, column: Column, trend: str | None, budget: Budget) -> Bins:
        target, none = grouper.target, np.empty(0, np.int64)
        if len(column.values) == 1 or len(target.variable.values) == 1:
            whole = grouper.whole(column)
            note = "constant" if len(column.values) == 1 else "the target is constant"
            return Bins.of(column, whole, np.zeros(1, np.int64), none, target, self.smoothing, note)
        try:
            solved = grouper.solved(column, trend, budget)
        except InputError as error:
            raise InputError(f"column {column.name!r}: {error}") from error
        if solved.result.stopped == "interrupt":
            raise KeyboardInterrupt
        self.results_[column.name] = ShownResult.of(solved.result)
        groups, note = solved.groups, ""
        if groups is None or not groups.any():
            note = self._why_one_group(grouper, solved, column, trend, budget)
            groups = np.zeros(len(solved.prebins.counts), np.int64)
        return Bins.of(column, solved.prebins, groups, solved.rare, target, self.smoothing, note)

    def _why_one_group(
        self, grouper: Grouper, solved: Solved, column: Column, trend: str | None, budget: Budget
    ) -> str:
        """The table's note, if the data or the user chose this. Any other reason raises."""
        result = solved.result
        if result.stopped and result.status not in ("optimal", "infeasible"):
            raise InputError(
                f"the {result.stopped} limit ended the fit before {column.name!r} had groups"
            )
        if result.status == "unknown":
            raise InputError(
                f"the heuristic found no groups for {column.name!r} that meet the constraints; "
                "exact='auto' finds them, if there are any"
            )
        if solved.groups is None or not grouper.can_split(solved, column, trend, budget):
            obstacle = grouper.obstacle(solved, column, trend)
        elif not (obstacle := grouper.hidden_effect(solved, column, trend, budget)):
            bound = trend or self.min_share
            return f"no split{' within the constraints' if bound else ''} beats chance"
        if self.infeasible == "error":
            raise InputError(
                f"{column.name!r} {obstacle}. Ask for less, or let it be one group "
                "with infeasible='merge'"
            )
        return obstacle

    def _chosen(self, column: str | int | None) -> list[Bins]:
        check_is_fitted(self)
        fitted = list(self.bins_.values())
        return fitted if column is None else [fitted[_index_of(column, list(self.bins_))]]

    def _grouped(self, bins: Bins, cells: Any, notes: list[str]) -> Any:
        groups, unseen = bins.route(cells, self.unseen == "auto", notes)
        if unseen.any() and self.unseen == "error":
            name, value = bins.predictor.variable.name, as_label(np.asarray(cells)[unseen][0])
            raise InputError(f"{name!r} has the unseen value {MISSING if value == '' else value!r}")
        if self.unseen == "largest":
            groups[unseen] = bins.branching.largest
        else:
            groups[unseen] = -1 if self.unseen == "separate" or self.output == "woe" else bins.rare
        if self.output == "woe":
            return np.vstack([bins.woe, np.zeros(bins.woe.shape[1])])[groups]
        if self.output == "labels":
            return np.array([*bins.labels, "unseen"], dtype=object)[groups]
        return groups


def _read(column: Column, command: Induce) -> tuple[Column, list[Label]]:
    """The column as a scale if it is one, and the words in it that then count as missing."""
    if column.name in command.nominal:
        return column, []
    column = as_measurements(column, [], None, command.bins)
    return (column, []) if command.ordinal == "none" else with_strays_missing(column, command.bins)


def _note_on_strays(column: Column, strays: list[Label]) -> str:
    return (
        f"{column.name!r} holds {scale_noun(column.encoding.notation)}s, so these count as "
        f"missing: {listed(strays)}. List it in `nominal` if its values are labels"
    )


def _index_of(column: str | int, names: list[str]) -> int:
    if isinstance(column, str):
        return find(column, names, "column")
    if not (isinstance(column, int | np.integer) and 0 <= column < len(names)):
        raise InputError(
            f"there is no column {column!r}; give a position from 0 to {len(names) - 1}, "
            f"or one of {listed(names)}"
        )
    return int(column)
