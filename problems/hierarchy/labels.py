"""Matches the labels of new data with those that a hierarchy was built on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.problems.data import Codes, Label, Records
from gapless.problems.errors import InputError, listed
from gapless.problems.hierarchy.model import Hierarchy


def as_array(labels: Sequence[Label]) -> NDArray[Any]:
    """Labels as an array in which none changes its type."""
    return np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)


def coded(hierarchy: Hierarchy, data: Any) -> Codes:
    """Rows of attribute codes, with -1 for a value that training never had."""
    columns, length = _columns(hierarchy, data)
    codes = np.zeros((len(hierarchy.attributes), length), np.int32)
    for index in hierarchy.used:
        attribute = hierarchy.attributes[index]
        if attribute.name not in columns:
            raise InputError(f"the data has no column {attribute.name!r}, only {listed(columns)}")
        labels = np.asarray(columns[attribute.name], dtype=object).reshape(-1).tolist()
        if len(labels) != length:
            raise InputError(f"the column {attribute.name!r} has {len(labels)} of {length} values")
        known = {label: attribute.code_of(label) for label in set(labels)}
        codes[index] = [known[label] for label in labels]
    return codes.T


def _columns(hierarchy: Hierarchy, data: Any) -> tuple[Mapping[str, Any], int]:
    if isinstance(data, Records):
        return {c.name: as_array(c.values)[c.codes] for c in data.attributes}, len(data)
    if hasattr(data, "items"):
        columns = {str(name).strip(): column for name, column in data.items()}
        return columns, max(map(np.size, columns.values()), default=0)
    names = [attribute.name for attribute in hierarchy.attributes]
    rows = np.atleast_2d(np.asarray(data, dtype=object))
    if rows.ndim != 2 or rows.shape[1] != len(names):
        raise InputError(f"give a DataFrame, or rows with a value for each of {listed(names)}")
    return dict(zip(names, rows.T, strict=True)), len(rows)
