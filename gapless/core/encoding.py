"""What a model keeps of a column, as JSON, and the cuts that divide a scale.

`instances/encoder.py` fits an `Encoding` and applies it.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from gapless.core.data import MISSING, Encoding, Variable
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json

MODEL_FORMAT = 2
DECIMAL_MARKS = ("point", "comma")
NOTATIONS = (*DECIMAL_MARKS, "date", "time")
# A date stands on its scale at the seconds since this moment, in UTC. A time of day or a duration
# stands at its own seconds.
EPOCH = datetime(1970, 1, 1)
_DAY = 86_400
# A cut is rounded for print, but by no more than this part of the gap that it lies in.
_CUT_PRECISION = 0.001


def scale_noun(notation: str | None) -> str:
    return notation if notation in ("date", "time") else "number"


def cut_between(below: float, above: float, notation: str | None) -> float:
    """A cut about halfway that can be printed in full. `below` <= cut < `above`."""
    middle = below / 2 + above / 2
    if notation in ("date", "time"):
        units = (_DAY, 1) if below % _DAY == above % _DAY == 0 else (1,)
        rounded = [*(float(middle // unit * unit) for unit in units), round(middle, 6)]
        return next((cut for cut in rounded if below <= cut < above), below)
    for digits in range(7, 18):
        cut = float(f"{middle:.{digits}g}")
        if below <= cut < above and abs(cut - middle) <= (above - below) * _CUT_PRECISION:
            return cut
    return below


def cut_text(cut: float, notation: str | None) -> str:
    """Text that reads back as exactly this cut."""
    if notation == "date":
        return (EPOCH + timedelta(seconds=cut)).isoformat().removesuffix("T00:00:00")
    if notation == "time":
        return str(timedelta(seconds=cut))
    return repr(float(cut)).removesuffix(".0")


def interval_labels(cuts: Sequence[float], notation: str | None) -> tuple[str, ...]:
    """Labels such as '(1.5, 2.25]'."""
    ends = ["-inf", *(cut_text(cut, notation) for cut in cuts), "inf"]
    return tuple(f"({low}, {high}]" for low, high in pairwise(ends))


def checked_cuts(cuts: Sequence[float]) -> tuple[float, ...]:
    if not all(low < high for low, high in pairwise([-math.inf, *cuts, math.inf])):
        raise InvalidSolutionError("cuts must be numbers that rise")
    return tuple(map(float, cuts))


@contextmanager
def malformed_as_invalid() -> Iterator[None]:
    """A stored model can have any shape, so every way of failing to read one is the same fault."""
    try:
        yield
    except InvalidSolutionError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InvalidSolutionError(f"a part is missing or malformed: {error!r}") from None


def check_format(described: Mapping[str, Any]) -> None:
    if (version := described.get("format", 1)) not in range(1, MODEL_FORMAT + 1):
        raise InvalidSolutionError(f"its format is {version!r}, and the newest is {MODEL_FORMAT}")


def describe_variable(variable: Variable) -> Json:
    """Only what a column of plain labels lacks has a key."""
    notation, cuts, pooled = variable.encoding
    return (
        {"name": variable.name, "values": list(variable.values), "ordered": variable.ordered}
        | ({} if notation is None else {"notation": notation})
        | ({} if cuts is None else {"cuts": list(cuts)})
        | ({"pooled": True} if pooled else {})
    )


def parse_variable(described: Mapping[str, Any]) -> Variable:
    name, values = str(described["name"]), tuple(described["values"])
    if len(set(values)) < len(values):
        raise InvalidSolutionError(f"{name!r} lists a value twice")
    notation, cuts = described.get("notation"), described.get("cuts")
    if notation not in (None, *NOTATIONS):
        raise InvalidSolutionError(f"{name!r} has the unknown notation {notation!r}")
    if cuts is not None:
        cuts = checked_cuts(cuts)
        intervals = interval_labels(cuts, notation)
        if values not in (intervals, (*intervals, MISSING)):
            raise InvalidSolutionError(f"the values of {name!r} are not the intervals of its cuts")
    encoding = Encoding(notation, cuts, bool(described.get("pooled")))
    return Variable(name, values, bool(described.get("ordered")), encoding=encoding)
