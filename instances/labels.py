"""Python's values as labels, which are the same whichever library held the value."""

import math
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import Label


def as_label(value: Any) -> Label:
    """A cell as a label that JSON can hold. Every kind of missing value becomes blank."""
    if type(value) is str and value.isascii():  # Most cells take this short way.
        return value.strip().strip("\0")
    if isinstance(value, np.generic):
        value = _python_value(value)
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip().strip("\0\ufeff")
    if isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    if isinstance(value, tuple):
        return " / ".join(filter(None, (str(as_label(part)) for part in value)))
    if value is None or (text := str(value)) in ("nan", "<NA>", "NaT"):
        return ""
    if isinstance(value, date | time):
        # pandas has no type for days, so midnight stands for its day.
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, timedelta):
        return str(timedelta(value.days, value.seconds, value.microseconds))
    return text


def widened(array: NDArray[Any]) -> NDArray[Any]:
    """Short floats as the doubles of their shortest decimal text: float32 0.1 stays 0.1."""
    short = array.dtype.kind == "f" and array.dtype.itemsize < 8
    return array.astype(str).astype(np.float64) if short else array


def exact_values(values: Any) -> Iterable[Any]:
    """The values of a list, an array or a pandas Index, with no digit added or lost."""
    kind = getattr(values, "dtype", None)
    kind = getattr(getattr(kind, "categories", None), "dtype", kind)
    kind = getattr(kind, "numpy_dtype", kind)
    if isinstance(kind, np.dtype) and kind.kind == "f" and not np.ma.isMaskedArray(values):
        values = widened(np.asarray(values, dtype=kind))
    elif isinstance(values, np.ndarray) and values.dtype.kind in "mM":
        return values  # `tolist` would turn nanoseconds into integers.
    listed: Iterable[Any] = values.tolist() if hasattr(values, "tolist") else values
    return listed


def _python_value(value: np.generic) -> Any:
    if isinstance(value, np.float16 | np.float32):
        return float(str(value))
    if isinstance(value, np.timedelta64):
        return value.astype("timedelta64[us]").item()
    if isinstance(value, np.datetime64):
        moment = value.astype("datetime64[us]")
        held = moment == value and isinstance(moment.item(), datetime)
        return moment.item() if held else None if np.isnat(value) else str(value)
    return value.item()
