"""Matches the labels of new data with those that a hierarchy was built on."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.problems.data import Codes, Label, Records, Variable
from gapless.problems.errors import InputError, listed
from gapless.problems.hierarchy.model import Hierarchy

# How Python and pandas print a missing value, and how files mark one.
_BLANKS = ("", "?", "None", "nan", "<NA>", "NaT")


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
        same, alike = {v: code for code, v in enumerate(attribute.values)}, _Codebook(attribute)
        codes[index] = [same[label] if label in same else alike[str(label)] for label in labels]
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


class _Codebook(dict[str, int]):
    """Codes by a label's text. A file's '1' also matches a DataFrame's 1 and 1.0."""

    def __init__(self, variable: Variable) -> None:
        super().__init__((str(value), code) for code, value in enumerate(variable.values))
        self.variable = variable

    def __missing__(self, text: str) -> int:
        code = self.get(text.strip(), -1)
        if code < 0 and text.strip() in _BLANKS and self.variable.missing is not None:
            code = self.variable.missing
        for other, value in enumerate(self.variable.values):
            with suppress(ValueError):
                if code < 0 and float(value) == float(text):
                    code = other
        self[text] = code
        return code
