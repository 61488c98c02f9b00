"""Reads a file of known optima and bounds, and finds its row for each instance."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from gapless.core.data import Label
from gapless.core.errors import InputError, counted, listed
from gapless.core.problem import Json, Sense
from gapless.instances.numbers import is_placeholder, to_number
from gapless.instances.reading import Reading
from gapless.study.folder import Known
from gapless.study.programs.template import as_typed

# The headings of each column, in lower case and without spaces or punctuation.
_HEADINGS = {
    "instance": ("instance", "name", "file", "graph"),
    "optimum": ("optimum", "opt", "optimal"),
    "best": ("best", "bestknown", "bks"),
    "bound": ("bound",),
    "lower": ("lower", "lowerbound", "lb"),
    "upper": ("upper", "upperbound", "ub"),
}
_VALUES = ("optimum", "best", "bound", "lower", "upper")
# The readers point to options, which a suite's file of known values does not have.
_READING_ADVICE = re.compile(r"; (see )?--.*")


class _Row(NamedTuple):
    instance: str
    values: dict[str, int | float]
    cells: dict[str, str]


class Asked(NamedTuple):
    """An instance under one set of options. `given` names the options that the suite sets."""

    experiment: str
    instance: str
    question: str
    sense: Sense
    options: Json
    given: frozenset[str]


class KnownValues:
    """A row speaks of one question. Columns named `experiment`, or after options, say which."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        self._rows: dict[str, list[_Row]] = defaultdict(list)
        self._answered: dict[int, Asked] = {}
        self._unanswered: dict[str, None] = {}
        if not path.is_file():
            raise InputError(f"there is no file of known values {str(path)!r}")
        try:
            rows, self._notes = _read(path)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None
        for row in rows:
            self._rows[row.instance.casefold()].append(row)

    def about(self, asked: Asked) -> Known | None:
        named = (self._rows.get(name.casefold(), []) for name in _names_of(asked.instance))
        rows = [row for row in next(filter(None, named), []) if _fits(row, asked)]
        for row in rows:
            if (other := self._answered.setdefault(id(row), asked)).question != asked.question:
                raise InputError(f"{self.name}: {_ambiguity(row, other, asked)}")
        if not rows:
            self._unanswered[asked.instance] = None
        found = {self._known(row, asked.sense) for row in rows if row.values}
        if len(found) > 1:
            raise InputError(f"{self.name} has rows for {asked.instance} that differ")
        return next(iter(found), None)

    def report(self, on_notice: Callable[[str], object]) -> None:
        """After the last `about`. A row and an instance that are both left over suggest a typo."""
        spare = [
            row.instance
            for rows in self._rows.values()
            for row in rows
            if id(row) not in self._answered
        ]
        if not self._answered:
            raise InputError(
                f"{self.name} has no row for the suite's instances and options: it names "
                f"{listed(spare, 3)}, and the suite {listed(self._unanswered, 3)}"
            )
        for note in self._notes:
            on_notice(f"{self.name}: {note}.")
        if spare and self._unanswered:
            on_notice(
                f"{self.name} has no row for {listed(self._unanswered, 3)}, and "
                f"{counted(len(spare), 'row')} for no instance of the suite: {listed(spare, 3)}."
            )

    def _known(self, row: _Row, sense: Sense) -> Known:
        reached, limiting = ("lower", "upper") if sense == "max" else ("upper", "lower")
        better, worse = (max, min) if sense == "max" else (min, max)
        bests = [row.values[key] for key in ("optimum", "best", reached) if key in row.values]
        bounds = [row.values[key] for key in ("optimum", "bound", limiting) if key in row.values]
        best, bound = better(bests, default=None), worse(bounds, default=None)
        if best is not None and bound is not None and better(best, bound) != bound:
            raise InputError(
                f"{self.name}: the value {best} of {row.instance} beats its bound {bound}, "
                f"as this problem is to {sense}imize"
            )
        return Known(self.name, best, bound)


def _read(path: Path) -> tuple[list[_Row], list[str]]:
    from gapless.instances.frames import Frame, cells_in
    from gapless.instances.load import load

    is_workbook = path.suffix.lower() in (".xlsx", ".parquet")
    try:
        frame = load(path, Reading(header_rows=1, format=None if is_workbook else "csv"))
        assert isinstance(frame, Frame)
        read = frame.columns
    except InputError as error:
        remedy = "; save it as a table in UTF-8, with quotes around names that have commas"
        raise InputError(_READING_ADVICE.sub(remedy, str(error))) from None
    columns: dict[str, list[Label]] = {}
    for name, column in zip(frame.names, read, strict=True):
        if (heading := _heading(name)) in _HEADINGS and heading in columns:
            raise InputError(f"two columns give the {heading}")
        columns[heading] = cells_in(column)
    if "instance" not in columns or columns.keys().isdisjoint(_VALUES):
        raise InputError(
            f"it needs the column instance, and one of {listed(_VALUES)}; "
            f"it has {listed(map(repr, frame.names))}"
        )
    lines = [
        dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)
    ]
    typed = [
        {key: line[key] for key in _VALUES if key in line and _says_something(line[key])}
        for line in lines
    ]
    decimal = _decimal_mark([cell for cells in typed for cell in cells.values()], frame.separator)
    rows = []
    for line, cells in zip(lines, typed, strict=True):
        instance = str(line["instance"])
        values = {key: _number(cells[key], decimal, f"the {key} of {instance}") for key in cells}
        others = {key: str(cell) for key, cell in line.items() if key not in _HEADINGS}
        rows.append(_Row(instance, values, others))
    return rows, [note for note in frame.notes if "--encoding" not in note]


def _says_something(cell: Label) -> bool:
    return not is_placeholder(cell) and str(cell).lower().lstrip("+-") not in ("inf", "infinity")


def _heading(name: str) -> str:
    folded = re.sub(r"[\W_]", "", name.casefold())
    return next((key for key in _HEADINGS if folded in _HEADINGS[key]), folded)


def _decimal_mark(cells: list[Label], separator: str | None) -> str:
    """The one that makes more cells numbers. In '1,234', either may be meant."""
    readings = [(to_number(cell, "point"), to_number(cell, "comma")) for cell in cells]
    if lead := sum(math.isnan(point) - math.isnan(comma) for point, comma in readings):
        return "comma" if lead > 0 else "point"
    for cell, (point, comma) in zip(cells, readings, strict=True):
        if abs(point - comma) > 0 and (separator == ";" or "," in str(cell)):
            raise InputError(
                f"{cell!r} may be {point:g} or {comma:g}; write thousands without a separator, "
                "or add a fourth decimal"
            )
    return "point"


def _number(cell: Label, decimal: str, what: str) -> int | float:
    with suppress(ValueError):
        return int(str(cell))  # A float would round a large one.
    if not math.isfinite(number := to_number(cell, decimal)):
        raise InputError(f"{what} is not a number: {cell!r}")
    return int(number) if number.is_integer() else number


def _names_of(instance: str) -> list[str]:
    """As in the suite; and a file without its folder, and then without its ending."""
    file = PurePath(instance)
    unpacked = PurePath(file.name.removesuffix(".gz"))
    is_file = ":" not in instance
    return [instance, file.name, unpacked.name, unpacked.stem] if is_file else [instance]


def _fits(row: _Row, asked: Asked) -> bool:
    if row.cells.get("experiment", "").casefold() not in ("", asked.experiment.casefold()):
        return False
    wanted: Mapping[str, Any] = {_heading(name): asked.options.get(name) for name in asked.given}
    return all(_is_value(row.cells[name], wanted[name]) for name in wanted.keys() & row.cells)


def _is_value(cell: str, option: Any) -> bool:
    if option is None or not cell:
        return option is None and not cell
    if type(option) in (int, float):
        return option in (to_number(cell, "point"), to_number(cell, "comma"))
    return cell.casefold().replace(" ", "") == as_typed(option).casefold().replace(" ", "")


def _ambiguity(row: _Row, first: Asked, second: Asked) -> str:
    if first.instance != second.instance:
        return f"{row.instance} may be {first.instance} or {second.instance}; name it in full"
    if first.experiment != second.experiment:
        experiments = f"{first.experiment!r} and {second.experiment!r}"
        return f"{experiments} differ on {row.instance}; add a column experiment"
    differing = sorted(k for k in first.given if first.options.get(k) != second.options.get(k))
    return f"{row.instance} runs with several options; add a column for {listed(differing)}"
