"""Weka's ARFF format, read as Weka's `ArffLoader` reads it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from gapless.core.data import Codes, Column, Label
from gapless.core.errors import InputError, counted
from gapless.core.polling import poll
from gapless.instances.frames import (
    HEAD_ROWS,
    Body,
    Frame,
    Numbering,
    build_column,
    column_of,
    in_order_of_appearance,
    intern,
)
from gapless.instances.labels import as_label
from gapless.instances.limits import MAX_CELLS, check_size
from gapless.instances.numbers import to_number

# Commas are white space. The last alternative is a quote that is never closed.
_TOKEN = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|%.*|[{}]|[^\x00- ,%{}'"]+|['"]""")
_SPECIAL = re.compile(r"""['"%{}]|[^ -~\t]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3]?[0-7]{1,2}|.)")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_KINDS = {"integer": "numeric", "real": "numeric"} | {
    kind: kind for kind in ("numeric", "string", "date", "relational")
}
# The letters of Java's SimpleDateFormat, by their longest run first.
_DATE_FIELDS = {
    "yyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j",
    "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "a": "%p", "m": "%M", "s": "%S", "S": "%f",
    "Z": "%z", "X": "%z",
}  # fmt: skip
_PIECE_ROWS = 500


class _Attribute(NamedTuple):
    name: str
    kind: str
    # A nominal attribute's values, or a date's format, as tokens.
    details: list[str]


def read_arff(text: str, notes: list[str]) -> Frame:
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    attributes: list[_Attribute] = []
    depth = 0  # of relational attributes, whose own attributes are no columns
    for number, tokens in _statements(lines, 0):
        keyword = tokens[0].lower()
        if keyword == "@data" and attributes:
            names = [attribute.name for attribute in attributes]
            read = partial(_read_rows, lines, number, attributes)
            return Frame(names, column_of("", names), read, notes=notes)
        if keyword == "@attribute":
            attribute = _attribute(tokens, number)
            attributes += [] if depth else [attribute]
            depth += attribute.kind == "relational"
        elif keyword == "@end" and depth:
            depth -= 1
        elif keyword != "@relation":
            raise _invalid(number, f"@attribute should stand for {tokens[0][:40]!r}")
    raise InputError("the ARFF file has no @data line")


def _statements(lines: list[str], after: int) -> Iterator[tuple[int, list[str]]]:
    """The tokens of each line that has any, with its number."""
    for number, line in enumerate(islice(lines, after, None), start=after + 1):
        if not _SPECIAL.search(line):
            tokens = line.replace(",", " ").split()
        else:
            tokens = _TOKEN.findall(line)
            if tokens and tokens[-1].startswith("%"):
                tokens.pop()
            if "'" in tokens or '"' in tokens:
                raise _invalid(number, "a quote is not closed")
        if tokens:
            yield number, tokens


def _attribute(tokens: list[str], number: int) -> _Attribute:
    """What follows the type, such as a range or a weight, does not bear on the values."""
    match tokens:
        case [_, name, "{", *rest] if "}" in rest:
            kind, rest = "nominal", rest[: rest.index("}")]
        case [_, name, word, *rest] if (word := re.split(r"[\[(]", word.lower())[0]) in _KINDS:
            kind = _KINDS[word]
        case _:
            raise _invalid(number, "an attribute needs a name, and a type or values in braces")
    return _Attribute(str(as_label(_unquoted(name))), kind, rest)


def _read_rows(
    lines: list[str], after: int, attributes: list[_Attribute], places: Sequence[int], head: bool
) -> Body:
    numbering, parts, weights = Numbering(), [], list[float]()
    omitted = [_omitted(attributes[place]) for place in places]
    statements = islice(_statements(lines, after), HEAD_ROWS if head else None)
    numbers: list[int] = []
    while piece := list(islice(statements, _PIECE_ROWS)):
        poll()
        check_size((len(numbers) + len(piece)) * len(places), MAX_CELLS, "cells or more")
        rows = []
        for number, tokens in piece:
            weights.append(_weight(tokens, number) if tokens[-1] == "}" else 1)
            numbers.append(number)
            if tokens[0] == "{":
                rows.append(map(_sparse_row(tokens, len(attributes), number).get, places, omitted))
            elif len(tokens) == len(attributes):
                rows.append(map(tokens.__getitem__, places))
            else:
                found = counted(len(tokens), "value")
                raise _invalid(number, f"it has {found} for {len(attributes)} attributes")
        parts.append(numbering.codes(chain.from_iterable(rows)).reshape(len(piece), len(places)))
    if not parts:
        raise InputError("the file has a header but no data rows")
    columns = [
        _column(attributes[place], codes, numbering.labels, numbers, head)
        for place, codes in zip(places, np.concatenate(parts).T, strict=True)
    ]
    weighted = None if set(weights) == {1} else np.array(weights, dtype=np.float64)
    return Body(columns, np.arange(1, len(numbers) + 1), weighted, [])


def _weight(tokens: list[str], number: int) -> float:
    """Takes a row's weight, as in `{5}`, off its tokens."""
    if len(tokens) < 4 or tokens[-3] != "{":
        return 1
    weight = to_number(tokens[-2], "point")
    if not 0 <= weight < np.inf:
        raise _invalid(number, f"the weight {tokens[-2]!r} is not a number from 0 up")
    del tokens[-3:]
    return weight


def _sparse_row(tokens: list[str], width: int, number: int) -> dict[int, str]:
    places = [
        int(token) if token.isdecimal() and len(token) < 10 else width for token in tokens[1:-1:2]
    ]
    paired = tokens[-1] == "}" and len(tokens) % 2 == 0
    if not paired or max(places, default=0) >= width or len(set(places)) < len(places):
        why = f"a sparse row pairs each index, from 0 to {width - 1}, with a value"
        raise _invalid(number, why)
    return dict(zip(places, tokens[2::2], strict=True))


def _omitted(attribute: _Attribute) -> str:
    """A sparse row omits what Weka stores as 0, which is a nominal attribute's first value."""
    if attribute.kind == "nominal":
        return next(iter(attribute.details), "?")
    return "0" if attribute.kind == "numeric" else "?"


def _column(
    attribute: _Attribute, codes: Codes, tokens: list[Label], numbers: list[int], head: bool
) -> Column:
    poll()
    name, kind, details = attribute
    if kind == "relational" and not head:
        raise InputError(f"the attribute {name!r} holds a table in each row; say --ignore {name}")
    declared = [as_label(_value(token)) for token in details] if kind == "nominal" else []
    allowed = set(declared)
    distinct, places = in_order_of_appearance(codes)
    values: list[Label] = []
    for code in distinct.tolist():
        value = as_label(_value(str(tokens[code])))
        try:
            values.append("" if tokens[code] == "?" else _checked(str(value), attribute, allowed))
        except ValueError:
            if not head:
                why = f"{value!r} is no value of the {kind} attribute {name!r}"
                raise _invalid(numbers[np.argmax(codes == code)], why) from None
            values.append(value)
    merged, labels = intern([*declared, *values])
    column = build_column(name, merged[len(declared) :][places], labels, ordered=kind == "nominal")
    # Numerals that are declared out of order are names, not amounts.
    jumbled = column.numbers is not None and (np.diff(column.numbers) < 0).any()
    return replace(column, ordered=False, numbers=None if jumbled else column.numbers)


def _checked(value: str, attribute: _Attribute, declared: set[Label]) -> str:
    """A value as a label, with one spelling for each number and date."""
    if attribute.kind == "nominal" and value not in declared:
        raise ValueError
    if attribute.kind == "numeric":
        if value.lstrip("+-").isdecimal():
            return str(int(value))
        number = float(value)
        return str(int(number) if number.is_integer() else as_label(number))
    if attribute.kind == "date":
        given = [_unquoted(token) for token in attribute.details[:1] if token != "{"]
        return _iso_date(value, given[0] if given else "yyyy-MM-dd'T'HH:mm:ss")
    return value


def _iso_date(value: str, java_format: str) -> str:
    pattern = ""
    for part in re.finditer(r"'([^']*)'|([a-zA-Z])\2*|.", java_format):
        if not part[2]:
            pattern += (part[0] if part[1] is None else part[1] or "'").replace("%", "%%")
        elif field := next((f for run, f in _DATE_FIELDS.items() if part[0].startswith(run)), None):
            pattern += field
        else:
            return value  # Python cannot read the field, such as an era or the name of a zone.
    moment = datetime.strptime(value, pattern)
    return str(as_label(moment if re.search("%[YymbBdj]", pattern) else moment.timetz()))


def _value(token: str) -> str:
    """In quotes, a question mark is a value like any other, so it keeps them."""
    return "'?'" if token[1:-1] == "?" and token[0] in "'\"" else _unquoted(token)


def _unquoted(token: str) -> str:
    return _ESCAPE.sub(_unescaped, token[1:-1]) if token.startswith(("'", '"')) else token


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "01234567":
        return chr(int(code, 8))
    return chr(int(code[1:], 16)) if len(code) == 5 else _CONTROLS.get(code, code)


def _invalid(number: int, why: str) -> InputError:
    return InputError(f"line {number} is not valid ARFF: {why}")
