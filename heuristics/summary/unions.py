"""What a set saves by uniting with each of many blocks, from one pass over its own rows.

Only the rows where the set departs from its defaults are read. The rest follows by subtraction.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gapless.core.arrays import gather_segments, starts_of
from gapless.core.compiled import inlined, lean_kernel
from gapless.core.data import Codes, Floats, Ints
from gapless.exact.entropy.counting.partition import Partition, new_partition, seek, split_gain
from gapless.exact.entropy.counting.projection import project
from gapless.problems.summary.problem import Summary

# Uniting two sets that share no row lengthens their tables by at least 2 bits; here in nats.
_LEAST_OVERHEAD = 2 * math.log(2)
_NO_ROW, _UNLISTED = -1, -2
_BLANK = 0


class Blocks(NamedTuple):
    """Disjoint sets, stored by row. A block's items are its combinations, less the default one.

    Row r holds the items `entries[first_entry[r]:first_entry[r + 1]]`. Block b has the items from
    `start[b]` up to `stop[b]`, which together weigh `mass[b]`. Item 0 is a blank, of no block.
    """

    first_entry: Ints
    entries: Codes
    start: Ints
    stop: Ints
    mass: Ints
    owner: Codes
    item_mass: Ints


class Scratch(NamedTuple):
    """Between calls the lists are empty, and the sums are 0."""

    # Each cell's rows, as a linked list, and the cells that have any.
    head: Codes
    next_row: Codes
    cells: Codes
    # Each item's weight in the current cell and in all so far, and the current cell's items.
    inside: Ints
    seen: Ints
    items: Codes
    # For each block: its weight in the current cell, and the entropy and cells that it adds.
    taken: Ints
    entropy: Floats
    splits: Ints
    met: Ints
    # What a call finds: some blocks, each with the entropy and the cells that it adds.
    found: Ints
    found_entropy: Floats
    found_splits: Ints


class Unions:
    """Attributes are renumbered, without the constant ones; `original` gives the problem's numbers.

    At first, block a is attribute a. `effort` counts the entries that have been read.
    """

    def __init__(self, problem: Summary) -> None:
        self.data, order = project(problem.data.select(problem.varying))
        self.problem, self.original = problem, problem.varying[order]
        self.cost = problem.alone[self.original]
        self.value_bits = problem.value_bits[self.original]
        self.sizes = np.ones(len(order), dtype=np.int64)
        self.effort = 0
        self._alone, self._own_bits = self.cost.tolist(), self.value_bits.tolist()
        data = self.data
        self._partition = new_partition(data)
        self._first_holder = data.first_row[data.first_item]
        self._holders = np.diff(self._first_holder).tolist()
        by_row = np.argsort(data.rows, kind="stable")
        # Where each of `data.rows` stands among the entries.
        self._places = np.empty_like(by_row)
        self._places[by_row] = np.arange(len(by_row))
        items = np.arange(1, len(data.first_row), dtype=np.int32)
        owners = np.repeat(np.arange(len(data), dtype=np.int32), np.diff(data.first_item))
        self._items = len(items) + 1
        self._blocks = Blocks(
            first_entry=starts_of(np.bincount(data.rows, minlength=len(data.weights))),
            entries=np.repeat(items, np.diff(data.first_row))[by_row],
            start=data.first_item[:-1] + 1,
            stop=data.first_item[1:] + 1,
            mass=data.total - data.default_weights,
            owner=np.pad(owners, (1, 0)),
            item_mass=np.pad(data.item_weights, (1, 0)),
        )
        self._scratch = self._new_scratch()

    def __len__(self) -> int:
        return len(self.original)

    def saved(self, members: Sequence[int]) -> float:
        """The bits that a set of attributes saves."""
        cost = self.problem.code_length(*self._stack(members))
        return sum(self._alone[a] for a in members) - cost  # type: ignore[no-any-return]

    def gains(self, members: Sequence[int], own: Sequence[int]) -> tuple[Ints, Floats]:
        """Blocks that may join a set, and what each would save. Those left out save nothing.

        The set has the attributes `members`, and is made of the blocks `own`.
        """
        problem, scratch = self.problem, self._scratch
        entropy, cells, value_bits = self._stack(members)
        count, read = _unite(self._partition, self._blocks, scratch, problem.cases)
        self.effort += read + len(self)
        others = scratch.found[:count]
        united = problem.code_length(
            entropy + scratch.found_entropy[:count],
            cells + scratch.found_splits[:count],
            value_bits + self.value_bits[others],
        )
        gains = problem.code_length(entropy, cells, value_bits) + self.cost[others] - united
        kept = self.sizes[others] <= problem.most - len(members)
        # `others` ascend, and hold the set's own blocks, since those share its rows.
        kept[np.searchsorted(others, own)] = False
        return others[kept], gains[kept]

    def merge(self, kept: int, gone: int, members: Sequence[int]) -> None:
        """Make one block of two. `members` are the attributes of both."""
        entropy, cells, value_bits = self._stack(members)
        self.cost[kept] = self.problem.code_length(entropy, cells, value_bits)
        self.value_bits[kept], self.sizes[kept], self.sizes[gone] = value_bits, len(members), 0
        start, stop = self._items, self._items + cells
        self._make_room(stop)
        blocks, self._items = self._blocks, stop
        holders, _ = gather_segments(self._first_holder, np.array(members))
        rows, places = self.data.rows[holders], self._places[holders]
        # One of a row's entries gets the new item, and the others become blanks.
        chosen = np.empty(len(self.data.weights), dtype=np.int64)
        chosen[rows] = places
        held = self._partition.cell_of[rows]
        blocks.entries[places] = np.where(chosen[rows] == places, start + held, _BLANK)
        blocks.item_mass[start + held] = self._partition.mass[held]
        blocks.owner[start:stop] = kept
        blocks.start[kept], blocks.stop[kept] = start, stop
        blocks.mass[kept], blocks.mass[gone] = blocks.item_mass[start:stop].sum(), 0

    def _stack(self, members: Sequence[int]) -> tuple[float, int, float]:
        """Partition the rows by a set. Returns the arguments of its `code_length`."""
        partition, height = self._partition, len(members)
        seek(partition, np.array(members, dtype=np.int64), height)
        self.effort += 2 * sum(self._holders[a] for a in members)
        value_bits = sum(self._own_bits[a] for a in members)
        return partition.entropy.item(height), partition.cell_count.item(height), value_bits

    def _make_room(self, items: int) -> None:
        blocks = self._blocks
        if items > len(blocks.owner):
            self._blocks = blocks._replace(
                owner=np.pad(blocks.owner, (0, items)),
                item_mass=np.pad(blocks.item_mass, (0, items)),
            )
            self._scratch = self._new_scratch()

    def _new_scratch(self) -> Scratch:
        rows, items, blocks = len(self.data.weights), len(self._blocks.owner), len(self)
        return Scratch(
            head=np.full(rows, _NO_ROW, dtype=np.int32),
            next_row=np.full(rows, _UNLISTED, dtype=np.int32),
            cells=np.zeros(rows, dtype=np.int32),
            inside=np.zeros(items, dtype=np.int64),
            seen=np.zeros(items, dtype=np.int64),
            items=np.zeros(items + 1, dtype=np.int32),
            taken=np.zeros(blocks, dtype=np.int64),
            entropy=np.zeros(blocks),
            splits=np.zeros(blocks, dtype=np.int64),
            met=np.zeros(blocks, dtype=np.int64),
            found=np.zeros(blocks, dtype=np.int64),
            found_entropy=np.zeros(blocks),
            found_splits=np.zeros(blocks, dtype=np.int64),
        )


@inlined
def _weigh_items(
    partition: Partition, blocks: Blocks, scratch: Scratch, cell: int
) -> tuple[int, int]:
    """Empty a cell's list of rows into `inside` and `items`. Returns the items and entries."""
    inside, listed, entries = scratch.inside, scratch.items, blocks.entries
    # A large cell is faster if its items are looked for afterwards, among all.
    large = partition.mass[cell] / partition.total * len(entries) > len(inside)
    row, scratch.head[cell] = scratch.head[cell], _NO_ROW
    items = read = 0
    while row != _NO_ROW:
        weight = partition.weights[row]
        # Unsigned indices spare numba's check for negative ones.
        first, last = np.uint64(blocks.first_entry[row]), np.uint64(blocks.first_entry[row + 1])
        if large:
            for place in range(first, last):
                inside[np.uint32(entries[place])] += weight
        else:
            for place in range(first, last):
                held = np.uint32(entries[place])
                listed[np.uint64(items)] = held
                items += (inside[held] == 0) & (held != _BLANK)
                inside[held] += weight
        read += np.int64(last - first)  # type: ignore[assignment]
        done, row = row, scratch.next_row[row]
        scratch.next_row[done] = _UNLISTED
    inside[_BLANK] = 0
    if large:
        for item in range(len(inside)):
            listed[np.uint64(items)] = item
            items += inside[item] > 0
    return items, read


@lean_kernel
def _unite(partition: Partition, blocks: Blocks, scratch: Scratch, cases: float) -> tuple[int, int]:
    """Split the stacked set's cells by each block. Returns the blocks found, and entries read."""
    terms, total, first_item = partition.terms, partition.total, partition.first_item
    head, next_row, inside, taken = scratch.head, scratch.next_row, scratch.inside, scratch.taken
    cells = 0
    for attribute in partition.stack[: partition.height[0]]:
        first = partition.first_row[first_item[attribute]]
        for row in partition.rows[first : partition.first_row[first_item[attribute + 1]]]:
            if next_row[row] == _UNLISTED:
                cell = partition.cell_of[row]
                if head[cell] == _NO_ROW:
                    scratch.cells[cells] = cell
                    cells += 1
                next_row[row], head[cell] = head[cell], row

    default_mass, read = total, 0
    for cell in scratch.cells[:cells]:
        default_mass -= partition.mass[cell]
        items, entries = _weigh_items(partition, blocks, scratch, cell)
        read += entries
        for item in scratch.items[:items]:
            block = blocks.owner[item]
            left = partition.mass[cell] - taken[block]
            scratch.entropy[block] += split_gain(terms, total, left, inside[item])
            scratch.splits[block] += inside[item] < left
            scratch.met[block] = 1
            taken[block] += inside[item]
            scratch.seen[item] += inside[item]
            inside[item] = 0
        for item in scratch.items[:items]:
            taken[blocks.owner[item]] = 0

    # Sets of shares s and t that share no row have at most st / (1 - s - t) nats in common, so a
    # light block cannot pay the overhead. See "The heuristics" in docs/summary.md.
    own_cases = cases * ((total - default_mass) / total)
    light = default_mass * _LEAST_OVERHEAD / (own_cases + _LEAST_OVERHEAD)
    found = 0
    for block in range(len(blocks.mass)):
        if not scratch.met[block] and blocks.mass[block] <= light:
            continue
        left, entropy, splits = default_mass, scratch.entropy[block], scratch.splits[block]
        for item in range(blocks.start[block], blocks.stop[block]):
            part = blocks.item_mass[item] - scratch.seen[item]
            entropy += split_gain(terms, total, left, part)
            splits += 0 < part < left
            left -= part
            scratch.seen[item] = 0
        scratch.found[found] = block
        scratch.found_entropy[found], scratch.found_splits[found] = entropy, splits
        scratch.entropy[block], scratch.splits[block], scratch.met[block] = 0.0, 0, 0
        found += 1
    return found, read
