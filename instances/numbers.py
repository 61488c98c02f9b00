"""Numbers as people type them: with a decimal point or comma, and separated thousands."""

import re
import sys
from collections.abc import Sequence

import numpy as np

from gapless.core.data import NOT_AVAILABLE, Floats, Label

_SPACES = " '\u00a0\u202f\u2019"
_MARKS = {"point": (".", "," + _SPACES), "comma": (",", "." + _SPACES)}
_PATTERNS = {
    name: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{groups}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?"
    )
    for name, (mark, groups) in _MARKS.items()
}
_EITHER = re.compile("|".join(rule.pattern for rule in _PATTERNS.values()))
# Most numbers are written this way, which is much quicker to read.
_PLAIN = re.compile(r"-?\d{1,30}(\.\d+)?(e-\d+)?")
_TO_PLAIN = {name: str.maketrans(mark, ".", groups) for name, (mark, groups) in _MARKS.items()}
# What people and programs write in a column of numbers where they have none.
_PLACEHOLDER = re.compile(r"[-\u2013\u2014.?:]*|#?n/?a|nan|null|none|missing", re.IGNORECASE)


def to_number(label: Label, decimal: str) -> float:
    """The label's number, or NaN if it is none. Words like 'inf' are not numbers."""
    if not isinstance(label, str):
        return float(label) if abs(label) <= sys.float_info.max else np.nan
    if not _PATTERNS[decimal].fullmatch(label):
        return np.nan
    return float(label.translate(_TO_PLAIN[decimal]))


def to_numbers(labels: Sequence[Label], decimal: str) -> Floats:
    return np.array([to_number(label, decimal) for label in labels], dtype=np.float64)


def is_number(label: Label) -> bool:
    return not isinstance(label, str) or bool(_EITHER.fullmatch(label))


def is_placeholder(label: Label) -> bool:
    return label in NOT_AVAILABLE or bool(_PLACEHOLDER.fullmatch(str(label)))


def is_word(label: Label) -> bool:
    return not is_number(label) and not is_placeholder(label)


def all_numbers(labels: Sequence[Label]) -> Floats | None:
    """The labels as numbers, if every one is."""
    if all(type(label) is str and _PLAIN.fullmatch(label) for label in labels):
        return np.array([float(label) for label in labels], dtype=np.float64)
    if not all(map(is_number, labels)):
        return None
    readings = (to_numbers(labels, decimal) for decimal in _MARKS)
    return next((numbers for numbers in readings if np.isfinite(numbers).all()), None)
