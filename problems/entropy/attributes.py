"""Categorical attributes over weighted rows, stored so that rare values cost little."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gapless.core.arrays import gather_segments, renumbered, segment_sums, starts_of
from gapless.core.data import Baskets, Codes, Floats, Ints, Label, Records
from gapless.core.errors import InputError
from gapless.core.problem import TOLERANCE
from gapless.problems.entropy.patterns import TIE

# Real weights are scaled to whole numbers with this sum, so that counts add and subtract exactly.
# The rounding moves an entropy by far less than the tolerance.
_SCALED_TOTAL = 2.0**61
# Value combinations are renumbered before their codes outgrow a counting array of this length.
_MOST_CODES = 1 << 16


def entropy_terms(shares: Floats) -> Floats:
    """-p log2 p for each share p."""
    return shares * np.log2(1 / np.where(shares > 0, shares, 1))


@dataclass(frozen=True, eq=False)
class Attributes:
    """Each attribute's first value is its default, the one that most rows hold.

    Every other value is an item. Attribute a has the items from `first_item[a]` up to
    `first_item[a + 1]`, and item i is held by `rows[first_row[i]:first_row[i + 1]]`.
    `unit` is the weight, as the user gave it, that 1 in `weights` stands for.
    """

    names: tuple[str, ...]
    values: tuple[tuple[Label, ...], ...]
    weights: Ints
    first_item: Ints
    first_row: Ints
    rows: Codes
    unit: float = 1.0

    @classmethod
    def of_items(
        cls,
        names: Iterable[str],
        values: Iterable[tuple[Label, ...]],
        holders: Sequence[NDArray[Any]],
        weights: Ints,
        unit: float = 1.0,
    ) -> Self:
        """`holders` lists the rows of each item, attribute by attribute."""
        values = tuple(values)
        return cls(
            tuple(names),
            values,
            weights,
            first_item=starts_of([len(each) - 1 for each in values]),
            first_row=starts_of([len(rows) for rows in holders]),
            rows=np.concatenate([np.empty(0, np.int32), *holders], dtype=np.int32),
            unit=unit,
        )

    @classmethod
    def of_baskets(cls, baskets: Baskets, weights: Floats | None) -> Self:
        length = len(baskets)
        # NumPy sorts 16-bit keys in linear time.
        keys = baskets.items.astype(np.uint16) if len(baskets.names) < 2**16 else baskets.items
        rows = np.repeat(np.arange(length, dtype=np.int32), np.diff(baskets.starts))
        rows = rows[np.argsort(keys, kind="stable")]
        ends = np.cumsum(np.bincount(baskets.items, minlength=len(baskets.names)))
        return cls.of_presence(baskets.names, np.split(rows, ends)[:-1], length, weights)

    @classmethod
    def of_presence(
        cls, names: Iterable[str], holders: list[NDArray[Any]], length: int, weights: Floats | None
    ) -> Self:
        """0/1 attributes, from the rows that hold each one's 1."""
        values: list[tuple[Label, ...]] = [(0, 1)] * len(holders)
        for attribute, present in enumerate(holders):
            if 2 * len(present) > length:
                absent = np.ones(length, dtype=bool)
                absent[present] = False
                holders[attribute], values[attribute] = np.flatnonzero(absent), (1, 0)
        return cls.of_items(names, values, holders, *_whole(weights, length))

    @classmethod
    def of_records(cls, records: Records, weights: Floats | None) -> Self:
        values, holders = [], []
        for column in records.attributes:
            counts = np.bincount(column.codes, minlength=len(column.values))
            default = int(counts.argmax())
            others = [code for code in range(len(counts)) if code != default]
            values.append(tuple(column.values[code] for code in [default, *others]))
            rows = np.flatnonzero(column.codes != default).astype(np.int32)
            if len(others) > 1:
                rows = rows[np.argsort(column.codes[rows], kind="stable")]
            holders += np.split(rows, np.cumsum(counts[others]))[:-1]
        return cls.of_items(records.names, values, holders, *_whole(weights, len(records)))

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def total(self) -> int:
        return int(self.weights.sum())

    @property
    def cases(self) -> float:
        """The number of rows, or the sum of their weights as given."""
        return self.total * self.unit

    @cached_property
    def item_weights(self) -> Ints:
        if (self.weights == 1).all():
            return np.diff(self.first_row)
        return segment_sums(self.weights[self.rows], self.first_row)

    @cached_property
    def default_weights(self) -> Ints:
        return self.total - segment_sums(self.item_weights, self.first_item)  # type: ignore[no-any-return]

    @cached_property
    def entropies(self) -> Floats:
        """Each attribute's own entropy."""
        of_items = segment_sums(entropy_terms(self.item_weights / self.total), self.first_item)
        return entropy_terms(self.default_weights / self.total) + of_items  # type: ignore[no-any-return]

    @cached_property
    def negligible(self) -> float:
        """A gain in entropy of up to this many bits may count as none, for all attributes at once.

        Either it is rounding, since splitting off a row gains more than the row's share, or all
        such gains together stay far below the tolerance.
        """
        least_share = int(self.weights.min()) / self.total
        return min(TIE, max(least_share, TOLERANCE / 100 / max(len(self), 1)))

    @cached_property
    def frequencies(self) -> Floats:
        """Each attribute's share of the weight that lies outside its most common value."""
        largest = self.default_weights.copy()
        owners = np.repeat(np.arange(len(self)), np.diff(self.first_item))
        np.maximum.at(largest, owners, self.item_weights)
        return (self.total - largest) / self.total

    def holders(self, attribute: int) -> Codes:
        """The rows in which an attribute departs from its default."""
        start, stop = self.first_row[self.first_item[attribute : attribute + 2]]
        return self.rows[start:stop]

    def codes(self, attribute: int) -> Ints:
        """Each row's value, as an index into the attribute's `values`."""
        return self.combinations([attribute])

    def combinations(self, attributes: Iterable[int]) -> Ints:
        """A small number for each row, which rows share when they agree on all `attributes`."""
        combined, span = np.zeros(len(self.weights), dtype=np.int64), 1
        for attribute in attributes:
            ends = self.first_row[self.first_item[attribute] : self.first_item[attribute + 1] + 1]
            steps = span * np.arange(1, len(ends))
            np.add.at(combined, self.holders(attribute), np.repeat(steps, np.diff(ends)))
            span *= len(self.values[attribute])
            if span > max(_MOST_CODES, len(combined)):
                codes, span = renumbered(combined, span)
                combined = codes.astype(np.int64)
        return combined

    def entropy(self, attributes: Iterable[int]) -> float:
        """The joint entropy in bits, straight from the definition. Solvers have faster ways."""
        counts = np.bincount(self.combinations(attributes), self.weights)
        return float(entropy_terms(counts[counts > 0] / counts.sum()).sum())

    def select(self, attributes: Ints) -> Self:
        """Only these attributes, in this order."""
        items, first_item = gather_segments(self.first_item, attributes)
        return replace(
            self,
            names=tuple(self.names[attribute] for attribute in attributes),
            values=tuple(self.values[attribute] for attribute in attributes),
            first_item=first_item,
            first_row=starts_of(np.diff(self.first_row)[items]),
            rows=np.concatenate([self.rows[:0], *map(self.holders, attributes)]),
        )

    def reweighted(self, weights: Ints) -> Self:
        """The same attributes with other weights, less the rows that get none."""
        kept = weights > 0
        places = np.flatnonzero(kept[self.rows])
        new_row = np.cumsum(kept, dtype=np.int32) - 1
        return replace(
            self,
            weights=weights[kept],
            first_row=np.searchsorted(places, self.first_row),
            rows=new_row[self.rows[places]],
        )


def _whole(weights: Floats | None, length: int) -> tuple[Ints, float]:
    """Whole weights in the same proportions, and what 1 of them stands for."""
    if not length:
        raise InputError("the data has no rows")
    if weights is None:
        return np.ones(length, dtype=np.int64), 1.0
    if len(weights) != length:
        raise InputError(f"there are {len(weights):,} weights for {length:,} rows")
    if not weights.any():
        raise InputError("every row has weight 0")
    if float(weights.max()) * length < _SCALED_TOTAL and (weights == np.floor(weights)).all():
        return weights.astype(np.int64), 1.0
    shares = weights / weights.max()
    scale = _SCALED_TOTAL / float(shares.sum())
    # However little a row weighs, its values occur.
    whole = np.maximum(np.rint(shares * scale).astype(np.int64), weights > 0)
    return whole, float(weights.max()) / scale
