"""The least values of a concept over each subset: DSATUR refutes fewer colors for its columns.

It works on the partition matrix, as the conflict graph may have the square of its entries. Within
a row, a color belongs to one class.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.compiled import inlined, lean_kernel, lowest_bit, popcount
from gapless.core.data import Codes, Ints
from gapless.exact.hierarchy.bottom_up import MOST_VALUES
from gapless.exact.hierarchy.bottom_up.pairs import MIXER

# A refutation gives up with more branches open at once, as it would hardly close them all.
_MOST_OPEN = 8
# It gives up after so many steps for each entry of the matrix, and so many more.
_STEPS_AN_ENTRY, _FREE_STEPS = 2, 5_000
# About the steps that an example takes in the sieve, and in the matrix if it passes.
_SIEVE_STEPS, _MATRIX_STEPS = 0.3, 2


class _Keys(NamedTuple):
    """Numbers for combinations of values. A column's is a sum of `parts`, and a row's the rest."""

    parts: Ints  # by leaf and example
    whole: Ints
    labels: Codes
    rows: Ints  # of each example
    sieve: NDArray[np.uint8]  # for each hash of a row, its classes modulo 8 as a bit mask
    # Those of the examples that have passed the sieve.
    passed_rows: Ints
    passed_columns: Ints
    slots: Codes


class _Matrix(NamedTuple):
    """The examples in rows of two classes or more. Each row and column is a linked list."""

    labels: Codes
    rows: Codes
    columns: Codes
    next_in_row: Codes
    next_in_column: Codes
    first_in_row: Codes
    first_in_column: Codes
    classes: Ints  # of each row, as a bit mask
    degrees: Codes  # the entries of each column


class _Coloring(NamedTuple):
    domains: Ints  # of each column, the colors left, or 0 once it has one
    taken: Ints  # of each row, the colors that belong to a class
    trail: Ints  # each change: a column or the complement of a row, and its mask before
    branches: Ints  # each one's column, colors left to try, colors in use and length of the trail
    forced: Codes  # columns with one color left


def needed_colors(codes: Codes, labels: Codes, subsets: Ints) -> tuple[Ints, int]:
    """A lower bound for each subset of the lines of `codes`, and the steps that they took."""
    count, sizes = len(labels), codes.max(axis=1).astype(np.int64) + 1
    # The sum over some lines numbers their combinations of values.
    parts = codes * np.cumprod([1, *sizes[:-1]])[:, np.newaxis]
    whole, sieve = parts.sum(axis=0), np.empty(8 << count.bit_length(), np.uint8)
    slots = np.empty(4 << count.bit_length(), np.int32)
    classes, domains, taken, rows, columns = np.empty((5, count), np.int64)
    keys = _Keys(parts, whole, labels.astype(np.int32), whole.copy(), sieve, rows, columns, slots)
    degrees, forced, *lists = np.empty((9, count), np.int32)
    matrix = _Matrix._make([*lists, classes, degrees])
    # A column or a row changes once for each color at most.
    trail = np.empty((2 * MOST_VALUES * count, 2), np.int64)
    coloring = _Coloring(domains, taken, trail, np.empty((_MOST_OPEN, 4), np.int64), forced)
    colors = np.empty(len(subsets), np.int64)
    return colors, _color(subsets.astype(np.int64), colors, keys, matrix, coloring)


@lean_kernel
def _color(subsets: Ints, needed: Ints, keys: _Keys, matrix: _Matrix, coloring: _Coloring) -> int:
    steps = previous = 0
    for place in range(len(subsets)):
        count = _sift(subsets[place], previous, keys, matrix.labels)
        previous, slots = subsets[place], len(keys.slots)
        while slots > 8 * count + 8:
            slots //= 2
        rows, columns = keys.passed_rows[:count], keys.passed_columns[:count]
        entries, colors, start = _fill(rows, columns, keys.slots[:slots], matrix)
        steps += int(_SIEVE_STEPS * len(keys.rows)) + _MATRIX_STEPS * count
        refuted, most_steps = entries > 0, _STEPS_AN_ENTRY * entries + _FREE_STEPS
        while refuted and colors < MOST_VALUES:
            for each in range(count):
                coloring.domains[each], coloring.taken[each] = (1 << colors) - 1, 0
            refuted, spent = _refute(matrix, colors, start, most_steps, coloring)
            steps += spent
            colors += refuted
        needed[place] = colors
    return steps


@inlined
def _sift(subset: int, previous: int, keys: _Keys, passed_labels: Codes) -> int:
    """List and count the examples whose rows may have two classes. Leaving any out only relaxes."""
    parts, whole, labels, rows, sieve, passed_rows, passed_columns, _ = keys
    for leaf in range(len(parts)):
        if (subset & ~previous) >> leaf & 1:
            for example in range(len(rows)):
                rows[example] -= parts[leaf, example]
        elif (previous & ~subset) >> leaf & 1:
            for example in range(len(rows)):
                rows[example] += parts[leaf, example]
    for slot in range(len(sieve)):
        sieve[slot] = 0
    count, mask = 0, len(sieve) - 1
    for example in range(len(rows)):
        sieve[np.uint64(rows[example] * MIXER >> 40 & mask)] |= 1 << (labels[example] & 7)
    for example in range(len(rows)):
        classes, at = sieve[np.uint64(rows[example] * MIXER >> 40 & mask)], np.uint64(count)
        passed_rows[at], passed_columns[at] = rows[example], whole[example] - rows[example]
        passed_labels[at] = labels[example]
        count += classes & (classes - 1) > 0
    return count


@inlined
def _leader(keys: Ints, example: int, slots: Codes) -> int:
    """The first example that was looked up with this one's key, by open addressing."""
    slot = keys[example] * MIXER >> 40
    while True:
        slot &= len(slots) - 1
        if slots[slot] < 0:
            slots[slot] = example
        if keys[slots[slot]] == keys[example]:
            return int(slots[slot])
        slot += 1


@inlined
def _fill(row_keys: Ints, keys: Ints, slots: Codes, matrix: _Matrix) -> tuple[int, int, int]:
    """Returns the entries, the most classes in a row, and the fullest column of such a row."""
    for slot in range(len(slots)):
        slots[slot] = -1
    for example in range(len(keys)):
        matrix.classes[example] = matrix.degrees[example] = 0
        matrix.first_in_row[example] = matrix.first_in_column[example] = -1
        row = matrix.rows[example] = _leader(row_keys, example, slots)
        matrix.classes[row] |= 1 << matrix.labels[example]
    for slot in range(len(slots)):
        slots[slot] = -1
    entries, most, start = 0, 2, -1
    for example in range(len(keys)):
        row = matrix.rows[example]
        classes = popcount(matrix.classes[row])
        if classes > 1:
            column = matrix.columns[example] = _leader(keys, example, slots)
            matrix.next_in_row[example] = matrix.first_in_row[row]
            matrix.next_in_column[example] = matrix.first_in_column[column]
            matrix.first_in_row[row] = matrix.first_in_column[column] = example
            matrix.degrees[column] += 1
            entries += 1
            is_fuller = start < 0 or matrix.degrees[column] > matrix.degrees[start]
            if classes > most or (classes == most and is_fuller):
                most, start = classes, column
    return entries, most, start


@inlined
def _refute(
    matrix: _Matrix, colors: int, start: int, most_steps: int, coloring: _Coloring
) -> tuple[bool, int]:
    """Whether so many colors surely fail, on the columns that can be reached from `start`."""
    domains, taken, trail, branches, _ = coloring
    column, untried = start, 1
    depth = length = opened = steps = 0
    while steps < most_steps:
        color = untried & -untried
        if untried != color:
            if depth == _MOST_OPEN:
                break
            branches[depth, 0], branches[depth, 1] = column, untried ^ color
            branches[depth, 2], branches[depth, 3] = opened, length
            depth += 1
        opened = max(opened, lowest_bit(color) + 1)
        length, spent, failed = _propagate(matrix, column, color, length, coloring)
        steps += spent
        if failed:
            if not depth:
                return True, steps
            depth -= 1
            column, untried, opened = branches[depth, 0], branches[depth, 1], branches[depth, 2]
            while length > branches[depth, 3]:
                length -= 1
                if trail[length, 0] < 0:
                    taken[~trail[length, 0]] = trail[length, 1]
                else:
                    domains[trail[length, 0]] = trail[length, 1]
            continue
        column, fewest = -1, colors
        for change in range(length):
            other = trail[change, 0]
            if other >= 0 and domains[other]:
                left = popcount(domains[other])
                is_fuller = matrix.degrees[other] > matrix.degrees[column]
                if left < fewest or (left == fewest and is_fuller):
                    column, fewest = other, left
        steps += length // 4
        if column < 0:
            break
        # Colors that are not in use yet are interchangeable, so one stands for all.
        untried = domains[column] & (2 << opened) - 1
    return False, steps


@inlined
def _propagate(
    matrix: _Matrix, column: int, color: int, length: int, coloring: _Coloring
) -> tuple[int, int, bool]:
    """Color a column, and all that are left with one color. `length` is that of the trail."""
    domains, taken, trail, _, forced = coloring
    done = waiting = steps = 0
    while True:
        trail[length, 0], trail[length, 1] = column, domains[column]
        length += 1
        domains[column] = 0
        entry = matrix.first_in_column[column]
        while entry >= 0:
            row = matrix.rows[entry]
            steps += 1
            # A color that is taken and was still open to this column belongs to its class.
            other = -1 if taken[row] & color else matrix.first_in_row[row]
            if other >= 0:
                trail[length, 0], trail[length, 1] = ~row, taken[row]
                length += 1
                taken[row] |= color
            while other >= 0:
                rival = matrix.columns[other]
                steps += 1
                if domains[rival] & color and matrix.labels[other] != matrix.labels[entry]:
                    if domains[rival] == color:
                        return length, steps, True
                    trail[length, 0], trail[length, 1] = rival, domains[rival]
                    length += 1
                    domains[rival] ^= color
                    if popcount(domains[rival]) == 1:
                        forced[waiting] = rival
                        waiting += 1
                other = matrix.next_in_row[other]
            entry = matrix.next_in_column[entry]
        if done == waiting:
            return length, steps, False
        column = forced[done]
        color = domains[column]
        done += 1
