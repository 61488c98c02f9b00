"""Turns scikit-learn's X, y and sample_weight into records, and new rows into columns."""

import copy
import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gapless.core.data import Column, Floats, Records, find
from gapless.core.errors import InputError, listed
from gapless.core.result import StopReason
from gapless.instances.encoder_sources import is_unordered_categorical, named_columns
from gapless.instances.frames import column_of, rows_of

# What pandas calls an array of objects that holds such numbers as a database returns.
_FRACTIONS = ("floating", "mixed-integer-float", "decimal")


class CategoricalEstimator(BaseEstimator):  # type: ignore[misc]
    """A supervised estimator on columns of labels or numbers, which may have missing values.

    Fitting sets `classes_`, `n_features_in_` and, for frames, `feature_names_in_`.
    """

    nominal: str | Sequence[str | int]

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """A row's weight counts as that many cases. A fit that raises changes nothing."""
        draft = copy.copy(self)
        draft._fit(X, draft._training_records(X, y, sample_weight))
        self.__dict__ = draft.__dict__
        return self

    def _fit(self, X: Any, records: Records) -> None:
        """Set the fitted attributes anew. The objects that they hold now must stay as they are."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        tags.target_tags.required = True
        return tags

    def _training_records(self, X: Any, y: Any, sample_weight: Any = None) -> Records:
        """The rows of positive weight. The target's codes index `classes_`."""
        columns = self._checked_columns(X, y=y, reset=True)
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(len(columns))])
        attributes = tuple(map(column_of, names, columns))
        if any(map(_holds_infinity, attributes, columns)):
            raise InputError("X contains infinity; use NaN for a missing value")
        labels = _checked_labels(y)
        check_consistent_length(attributes[0].codes, labels)
        weights, rows = _checked_weights(sample_weight, len(labels)), np.arange(len(labels))
        if weights is not None and not weights.all():
            rows = np.flatnonzero(weights)
            attributes = tuple(rows_of(column, rows) for column in attributes)
            labels, weights = labels[rows], weights[rows]

        self._check_target(labels, y)
        classes, self.classes_ = pd.factorize(labels, sort=True)
        target = Column(
            name=str(getattr(y, "name", None) or "y"),
            values=tuple(self.classes_.tolist()),
            codes=classes.astype(np.int32),
        )
        return Records(attributes, target, lines=rows + 1, weights=weights)

    def _check_target(self, labels: NDArray[Any], y: Any) -> None:
        """`labels` are the cells of `y` that are used."""
        # Text is always classes, and the check would sort it twice.
        if pd.api.types.infer_dtype(labels) != "string":
            check_classification_targets(labels)

    def _columns(self, X: Any) -> list[Any]:
        """The columns of new data, checked against those seen at fit."""
        check_is_fitted(self)
        return self._checked_columns(X, reset=False)

    def _nominal_names(self, X: Any, records: Records) -> list[str]:
        """The columns that `nominal` lists by name or index, and the unordered categoricals."""
        names, named = records.names, named_columns(X) or []
        chosen = {i for i, (_, cells) in enumerate(named) if is_unordered_categorical(cells)}
        for column in [self.nominal] if isinstance(self.nominal, str) else self.nominal:
            if not isinstance(column, Integral):
                chosen.add(find(column, names, "column"))
            elif 0 <= int(column) < len(names):
                chosen.add(int(column))
            else:
                raise InputError(f"nominal lists column {column}, but X has {len(names)} columns")
        return [names[index] for index in sorted(chosen)]

    def _checked_columns(self, X: Any, **options: Any) -> list[Any]:
        shape = X.shape if hasattr(X, "columns") else ()
        if len(shape) == 2 and 0 not in shape and (named := named_columns(X)):
            # Column by column, as one array would lose the types and the categories' order.
            validate_data(self, X, skip_check_array=True, **options)
            self._check_order([label for label, _ in named], options["reset"])
            return [cells for _, cells in named]
        # NumPy would turn a list's numbers and NaNs into text if any cell is text.
        dtype = object if isinstance(X, Sequence) else None
        array = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self, input_name="X")
        validate_data(self, X if hasattr(X, "columns") else array, skip_check_array=True, **options)
        self._check_order([], options["reset"])
        return list(array.T)

    def _check_order(self, labels: list[Any], reset: bool) -> None:
        """scikit-learn checks the order of columns only if their names are text."""
        if reset:
            self._column_labels = labels
        fitted = getattr(self, "_column_labels", labels)
        if labels != fitted and set(labels) == set(fitted):
            raise InputError(f"the columns must be in the order of `fit`: {listed(fitted)}")


def warn_if_stopped(reason: StopReason | None) -> None:
    """Ctrl-C ends a fit as it ends any other; a limit leaves a usable model and a warning."""
    if reason == "interrupt":
        raise KeyboardInterrupt
    if reason:
        message = f"the {reason} limit ended the fit early"
        warnings.warn(message, ConvergenceWarning, stacklevel=4)


def _holds_infinity(column: Column, cells: Any) -> bool:
    """An infinite float is read as a word, so the column is then not all numbers."""
    suspect = column.numbers is None and ("inf" in column.values or "-inf" in column.values)
    return suspect and np.asarray(cells).dtype.kind == "f"


def _checked_labels(y: Any) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError("y has missing values; leave those rows out")
    if labels.dtype == object and pd.api.types.infer_dtype(labels) in _FRACTIONS:
        labels = labels.astype(float)
    check_array(labels, dtype=None, ensure_2d=False, input_name="y")
    return labels


def _checked_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    if np.isscalar(sample_weight):
        sample_weight = np.full(rows, sample_weight)
    weights: Floats = check_array(
        sample_weight,
        dtype=np.float64,
        ensure_2d=False,
        ensure_non_negative=True,
        input_name="sample_weight",
    )
    if weights.shape != (rows,):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {rows} rows")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights
