"""Turns scikit-learn's X, y and sample_weight into records at fit, and into codes at predict."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from gapless.instances.frames import column_of, encode
from gapless.problems.data import Codes, Column, Floats, Records, Variable
from gapless.problems.errors import InputError
from gapless.problems.result import StopReason


class CategoricalEstimator(BaseEstimator):  # type: ignore[misc]
    """A supervised estimator on columns of labels or numbers, which may have missing values.

    Fitting sets `classes_`, `variables_`, `n_features_in_` and, for frames, `feature_names_in_`.
    """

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
        if any(each.dtype.kind == "f" and np.isinf(each).any() for each in columns):
            raise InputError("X contains infinity; use NaN for a missing value")
        labels = _checked_labels(y)
        check_consistent_length(columns[0], labels)
        weights, rows = _checked_weights(sample_weight, len(labels)), np.arange(len(labels))
        if weights is not None and not weights.all():
            rows = np.flatnonzero(weights)
            columns = [values.take(rows) for values in columns]
            labels, weights = labels[rows], weights[rows]

        self.classes_, classes = np.unique(labels, return_inverse=True)
        target = Column(
            name=str(getattr(y, "name", None) or "y"),
            values=tuple(self.classes_.tolist()),
            codes=classes.astype(np.int32),
        )
        names = getattr(self, "feature_names_in_", [f"x{index}" for index in range(len(columns))])
        attributes = tuple(map(column_of, names, columns))
        # Without their codes, so that a fitted model does not carry its training data.
        self.variables_ = [Variable(a.name, a.values, a.ordered, a.numbers) for a in attributes]
        return Records(attributes, target, lines=rows + 1, weights=weights)

    def _columns(self, X: Any) -> list[Any]:
        """The columns of new data, checked against those seen at fit."""
        check_is_fitted(self)
        return self._checked_columns(X, reset=False)

    def _codes(self, X: Any) -> Codes:
        """New data as indices into the values of `variables_`, with -1 for an unseen value."""
        columns = self._columns(X)
        return np.stack(list(map(encode, self.variables_, columns)), axis=1)

    def _checked_columns(self, X: Any, **options: Any) -> list[Any]:
        if isinstance(X, pd.DataFrame) and X.size:
            # Column by column, as one array would lose the dtypes and the categories' order.
            validate_data(self, X, skip_check_array=True, **options)
            return [values for _, values in X.items()]
        # NumPy would turn a list's numbers and NaNs into text if any cell is text.
        dtype = object if isinstance(X, Sequence) else None
        array = check_array(X, dtype=dtype, ensure_all_finite=False, estimator=self, input_name="X")
        validate_data(self, X if hasattr(X, "columns") else array, skip_check_array=True, **options)
        return list(array.T)


def warn_if_stopped(reason: StopReason | None) -> None:
    """Ctrl-C ends a fit as it ends any other; a limit leaves a usable model and a warning."""
    if reason == "interrupt":
        raise KeyboardInterrupt
    if reason:
        message = f"the {reason} limit ended the fit early"
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


def _checked_labels(y: Any) -> NDArray[Any]:
    labels: NDArray[Any] = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError("y has missing values; leave those rows out")
    check_array(labels, dtype=None, ensure_2d=False, input_name="y")
    check_classification_targets(labels)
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
