"""One step of decomposition: records whose attributes are split into a free and a bound set."""

from collections.abc import Sequence

import numpy as np

from gapless.core.arrays import Numbered, combine, first_of_each
from gapless.core.data import Column, Ints, Label, Records, find
from gapless.core.errors import InputError
from gapless.problems.coloring.matrix import PartitionMatrix


class AttributeSet:
    """The free or the bound set. `numbered` gives each record's row, or its column."""

    def __init__(self, attributes: Sequence[Column], length: int) -> None:
        self.attributes = attributes
        self.names = [column.name for column in attributes]
        self.numbered = combine([(each.codes, len(each.values)) for each in attributes], length)

    def combinations(self) -> list[tuple[Label, ...]]:
        """The values that each row, or each column, stands for."""
        records = first_of_each(self.numbered)
        values = [
            [column.values[code] for code in column.codes[records].tolist()]
            for column in self.attributes
        ]
        return list(zip(*values, strict=True)) if values else [()]


class DecompositionStep:
    """The partition matrix of records, with the user's names and labels."""

    def __init__(self, records: Records, bound: Sequence[str]) -> None:
        if records.target is None:
            raise InputError("a partition matrix needs a target")
        if records.target.name in bound:
            raise InputError(f"the bound set cannot hold the target {records.target.name!r}")
        chosen = [find(name, records.names, "attribute") for name in bound]
        if not chosen or len(set(chosen)) < len(chosen):
            raise InputError("the bound set must name one attribute or more, each once")
        free = [column for index, column in enumerate(records.attributes) if index not in chosen]
        self.target = records.target
        self.lines = records.lines
        self.notes = list(records.notes)
        if records.weights is not None and (records.weights != 1).any():
            self.notes.append("the rows' weights are ignored: each row is one example")
        self.free = AttributeSet(free, len(records))
        self.bound = AttributeSet([records.attributes[index] for index in chosen], len(records))
        labels = Numbered(self.target.codes, len(self.target.values))
        self.matrix = PartitionMatrix.of(self.free.numbered, self.bound.numbered, labels)

    def contradiction(self) -> Ints:
        """The first two records with equal inputs and different classes, if there are any."""
        cells = combine([self.free.numbered, self.bound.numbered], len(self.lines))
        first = first_of_each(cells)[cells.codes]
        later = np.flatnonzero(self.target.codes != self.target.codes[first])[:1]
        return np.concatenate([first[later], later])
