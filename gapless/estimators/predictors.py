"""How the grouping estimators take a column: as labels, or as a scale."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from gapless.instances.frames import column_of, encode
from gapless.problems.data import Floats, Records, find
from gapless.problems.errors import InputError
from gapless.problems.grouping.induction_tables import Predictor


def nominal_names(X: Any, records: Records, listed: str | Sequence[str | int]) -> list[str]:
    """The columns listed by name or index, and a frame's unordered categoricals."""
    names = records.names
    chosen = {
        index
        for index, dtype in enumerate(X.dtypes if isinstance(X, pd.DataFrame) else ())
        if isinstance(dtype, pd.CategoricalDtype) and not dtype.ordered
    }
    for column in [listed] if isinstance(listed, str) else listed:
        if isinstance(column, Integral) and not 0 <= int(column) < len(names):
            raise InputError(f"nominal lists column {column}, but X has {len(names)} columns")
        chosen.add(int(column) if isinstance(column, Integral) else find(column, names, "column"))
    return [names[index] for index in sorted(chosen)]


def positions(predictor: Predictor, values: Any) -> Floats:
    """New values as a tree takes them. NaN stands for one that has no place."""
    if not predictor.numeric:
        return np.append(predictor.positions, np.nan)[encode(predictor.variable, values)]
    return as_numbers(values)


def as_numbers(values: Any) -> Floats:
    """The values as numbers, with NaN for those that are none."""
    array = np.asarray(values)
    if array.dtype.kind in "iuf":
        return array.astype(float)
    column = column_of("", values)
    numbers: Floats = pd.to_numeric(np.array(column.values, dtype=object), errors="coerce")
    return numbers.astype(float)[column.codes]
