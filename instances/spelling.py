"""Values that differ only in letter case, width or a final period."""

import unicodedata
from dataclasses import replace

import numpy as np

from gapless.core.data import Column, Ints, Label, Variable
from gapless.core.errors import InputError, listed
from gapless.instances.frames import build_column


def with_one_spelling(
    column: Column, lines: Ints, spelling: str | None, notes: list[str]
) -> Column:
    """'Yes' and 'yes' are likely one value, and 'Aa' and 'aa' two. Only the user can tell."""
    if spelling == "keep" or column.numbers is not None:
        return column
    keys = [_key(value) for value in column.values]
    if len(set(keys)) == len(keys):
        return column
    commonest: dict[str, int] = {}
    for code in np.argsort(-np.bincount(column.codes), kind="stable"):
        commonest.setdefault(keys[code], int(code))
    merged = np.array([commonest[key] for key in keys], dtype=np.int32)
    stray = int(np.flatnonzero(merged != np.arange(len(keys)))[0])
    pair = f"{column.values[stray]!r} and {column.values[merged[stray]]!r}"
    if spelling is None:
        raise InputError(
            f"row {lines[np.argmax(column.codes == stray)]} of the column {column.name!r}: "
            f"{pair} differ only in case or spelling; say --spelling merge or --spelling keep"
        )
    notes.append(f"merged spellings in {column.name!r}, such as {pair}")
    # Each value takes the place of its first spelling.
    earliest = {key: code for code, key in reversed(list(enumerate(keys)))}
    first = np.array([earliest[key] for key in keys], dtype=np.int32)
    labels = [column.values[code] for code in merged]
    return build_column(column.name, first[column.codes], labels, column.ordered)


def spelled_like(column: Column, known: Variable, notes: list[str]) -> Column:
    """New data in a model's spelling. What the model has never seen goes into the notes."""
    by_key = {_key(value): value for value in known.values}
    values = [
        value if known.code_of(value) >= 0 else by_key.get(_key(value), value)
        for value in column.values
    ]
    if unseen := [value for value in values if known.code_of(value) < 0]:
        notes.append(f"values of {known.name!r} that training never had: {listed(unseen)}")
    return replace(column, name=known.name, values=tuple(values))


def _key(value: Label) -> str:
    key = unicodedata.normalize("NFKC", str(value)).casefold()
    return key.removesuffix(".") if key[-2:-1].isalpha() else key
