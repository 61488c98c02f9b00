"""A grouping written back onto records: a new column for each variable, and every row kept."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gapless.core.data import Blank, Codes, Column, Ints, Records, Variable, find
from gapless.core.errors import InputError, listed
from gapless.core.files import write_text
from gapless.instances.encoder import encode
from gapless.instances.encoder_sources import named_columns
from gapless.instances.frames import Frame, column_of
from gapless.instances.labels import as_label
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_frame
from gapless.problems.grouping.side import Side
from gapless.render.documents import columns_to_csv
from gapless.render.shown import ShownResult


class _Grouped(NamedTuple):
    """A variable, the group of each of its values (-1 for none), and its groups' letter."""

    variable: Variable
    groups: Ints
    prefix: str

    @property
    def names(self) -> list[str]:
        return [f"{self.prefix}{group + 1}" for group in range(self.groups.max() + 1)]


class _NewColumn(NamedTuple):
    """Each record's group, or -1, and the groups' names."""

    groups: Ints
    names: list[str]

    def cells(self) -> list[str | None]:
        cells: list[str | None] = np.array([*self.names, None], object)[self.groups].tolist()
        return cells


def recode(result: ShownResult, records: Any, rows: str | None, cols: str | None) -> Any:
    if isinstance(records, str | PathLike):
        records = as_frame(load(records, _reading_of(result, fspath(records))))
    if isinstance(records, Frame | Records):
        records = _as_dataframe(as_frame(records))
    if (pairs := named_columns(records)) is None or getattr(records, "ndim", 2) != 2:
        raise InputError("`recode` needs named columns: a DataFrame, a dict of columns or a path")
    notes: list[str] = []
    added = _new_columns(result, pairs, rows, cols, notes)
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return _with_columns(records, added)


def write_recoded(result: ShownResult, frame: Frame, path: Path) -> None:
    """The input's own cells, so that the file differs from it only by the new columns."""
    places = [place for _, place in _placed(_grouped_variables(result), frame.names, None, None)]
    body = frame.body(places)
    read = dict(zip(places, body.columns, strict=True))
    named = [(name, read.get(place)) for place, name in enumerate(frame.names)]
    added = _new_columns(result, named, None, None, [])
    names, cells = frame.cells(body)
    columns = (*cells, *(column.cells() for column in added.values()))
    # Semicolons go with decimal commas, in the spreadsheets that save them.
    separator = "\t" if path.suffix.lower() == ".tsv" else ";" if frame.separator == ";" else ","
    write_text(path, columns_to_csv([*names, *added], columns, separator, as_typed=True))


def _new_columns(
    result: ShownResult,
    columns: list[tuple[Any, Any]],
    rows: str | None,
    cols: str | None,
    notes: list[str],
) -> dict[str, _NewColumn]:
    names = [str(as_label(name)) for name, _ in columns]
    added: dict[str, _NewColumn] = {}
    variables = _grouped_variables(result)
    for grouped, place in _placed(variables, names, rows, cols):
        cells = columns[place][1]
        column = cells if isinstance(cells, Column) else column_of(names[place], cells)
        groups = np.append(grouped.groups, -1)[_codes_of_values(grouped.variable, column)]
        left = [column.values[code] for code in np.flatnonzero(groups < 0)]
        if grouped is variables[-1]:  # New records need not have a target.
            left = [value for value in left if not isinstance(value, Blank)]
        if left:
            notes.append(f"values of {names[place]!r} that are in no group: {listed(left)}")
        name = f"{names[place]}_group"
        while name in names or name in added:
            name += "_"
        added[name] = _NewColumn(groups[column.codes], grouped.names)
    return added


def _codes_of_values(variable: Variable, column: Column) -> Codes:
    """Each of the column's values as one of the variable's, or -1."""
    each_once = np.arange(len(column.values), dtype=np.int32)
    codes = encode(variable, Column(column.name, column.values, codes=each_once), [])
    # A blank may stand for a word such as NA that a library has read as missing, but not beside it.
    blank = np.array([isinstance(value, Blank) for value in column.values], np.bool_)
    codes[blank & np.isin(codes, codes[~blank])] = -1
    return codes


def _grouped_variables(result: ShownResult) -> list[_Grouped]:
    """The predictors, and last the target."""
    problem = result.instance
    if result.best is None:
        raise InputError("there is no grouping to recode with")
    rows, cols = problem.numbered(result.best)
    if problem.variant == "crossed":
        predictors = [_of_side(*each, "G") for each in zip(problem.sides, rows, strict=True)]
    else:
        predictors = [_of_side(problem.rows, rows, "R")]
    return [*predictors, _of_side(problem.cols, cols, "C")]


def _of_side(side: Side, groups: Ints, prefix: str) -> _Grouped:
    of_value = np.full(len(side.variable.values), -1)
    of_value[side.kept] = groups
    return _Grouped(side.variable, of_value, prefix)


def _placed(
    variables: list[_Grouped], names: list[str], rows: str | None, cols: str | None
) -> Iterator[tuple[_Grouped, int]]:
    """Each variable with its column. New records may lack the target, or a side not asked for."""
    *predictors, target = variables
    if rows is not None and len(predictors) > 1:
        raise InputError("crossed predictors are found by their own names, and not by `rows`")
    asked = [*((each, rows, cols is None) for each in predictors), (target, cols, False)]
    for grouped, given, required in asked:
        try:
            yield grouped, find(given or grouped.variable.name or "rows", names, "column")
        except InputError as error:
            if given is not None:
                raise
            if required:
                raise InputError(f"{error}; `rows=` and `cols=` name the columns") from None


def _reading_of(result: ShownResult, source: str) -> Reading:
    """The file that was solved is read as it was then."""
    options = result.options if source == result.provenance.get("input") else {}
    return Reading(**{f.name: options[f.name] for f in fields(Reading) if f.name in options})


def _as_dataframe(frame: Frame) -> Any:
    import pandas as pd

    names, cells = frame.cells(frame.body(range(len(frame.names))))
    return pd.DataFrame(dict(enumerate(cells))).set_axis(names, axis="columns")


def _with_columns(records: Any, added: dict[str, _NewColumn]) -> Any:
    """A copy of the same type."""
    if isinstance(records, Mapping):
        return {**records, **{name: column.cells() for name, column in added.items()}}
    if hasattr(records, "get_columns"):
        import polars as pl

        series = (
            pl.Series(name, each.cells(), pl.Enum(each.names)) for name, each in added.items()
        )
        return records.with_columns(series)
    if hasattr(records, "append_column"):
        for name, column in added.items():
            records = records.append_column(name, [column.cells()])
        return records
    import pandas as pd

    categoricals = {name: pd.Categorical.from_codes(*column) for name, column in added.items()}
    return pd.DataFrame(records).assign(**categoricals)
