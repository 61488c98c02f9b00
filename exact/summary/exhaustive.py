"""A dynamic program over all subsets, for few attributes. It counts without the engine."""

import math

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel, lowest_bit, popcount, should_stop
from gapless.core.data import Floats, Ints
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.problems.summary.problem import Sets, Summary

# The tables then take 170 MB, and the 3^m / 2 steps under a minute.
MOST_ATTRIBUTES = 22


def steps(problem: Summary) -> float:
    """About how many the program takes, each of a few nanoseconds."""
    size = len(problem.varying)
    if size > MOST_ATTRIBUTES:
        return math.inf
    sets = sum(math.comb(size, members) for members in range(problem.most + 1))
    return float(2 * sets * len(problem.data.weights) + 3**size / 4)


def exhaustive(problem: Summary, best: Incumbent[Sets], budget: Budget) -> None:
    """Score every set, and find the best partition of each. It takes up to 22 attributes."""
    varying = problem.varying
    if len(varying) > MOST_ATTRIBUTES:
        raise InputError(
            f"the solver `exhaustive` takes up to {MOST_ATTRIBUTES} attributes that vary, "
            f"and the data has {len(varying):,}; use `auto`"
        )
    saved = _savings(problem, varying, budget)
    most_saved, first_set = np.zeros(len(saved)), np.zeros(len(saved), dtype=np.int64)
    _partition_all(saved, most_saved, first_set, budget.flag)
    if budget.stopped:
        return
    solution, left = [], len(saved) - 1
    while left:
        members = int(first_set[left])
        solution.append([int(a) for bit, a in enumerate(varying) if members >> bit & 1])
        left ^= members
    best.offer(solution)
    best.prove_exhausted("exhaustion: a dynamic program over all subsets")


def _savings(problem: Summary, varying: Ints, budget: Budget) -> Floats:
    """What each set saves, by its bit mask; minus infinity for one that is too large."""
    data, size = problem.data, len(varying)
    codes = np.array([data.codes(a) for a in varying], dtype=np.int64)
    codes = codes.reshape(size, len(data.weights))
    entropy, cells = np.full(1 << size, np.inf), np.ones(1 << size, dtype=np.int64)
    cell_of = np.zeros((size + 1, len(data.weights)), dtype=np.int64)
    scratch = np.zeros((3, len(data.weights)), dtype=np.int64)
    by_value = np.argsort(codes, axis=1)
    _count_all(
        codes, by_value, data.weights, problem.most, cell_of, scratch, entropy, cells, budget.flag
    )
    alone = value_bits = np.zeros(1)
    for attribute in varying:
        alone = np.append(alone, alone + problem.alone[attribute])
        value_bits = np.append(value_bits, value_bits + problem.value_bits[attribute])
    saved: Floats = alone - problem.code_length(entropy, cells, value_bits)
    saved[1 << np.arange(size)] = 0
    return saved


@lean_kernel
def _count_all(
    codes: Ints,
    by_value: Ints,
    weights: Ints,
    most: int,
    cell_of: Ints,
    scratch: Ints,
    entropy: Floats,
    cells: Ints,
    flag: Ints,
) -> None:
    """Each set's entropy and cells. A set refines the last smaller one by its lowest attribute."""
    last_value, new_cell, mass = scratch[0], scratch[1], scratch[2]
    total = 0
    for weight in weights:
        total += weight
    for members in range(1, len(entropy)):
        size, attribute = popcount(members), lowest_bit(members)
        if size > most:
            continue
        if should_stop(flag):
            return
        for cell in range(cells[members & (members - 1)]):
            last_value[cell] = -1
        count = 0
        for row in by_value[attribute]:
            cell = cell_of[size - 1, row]
            if last_value[cell] != codes[attribute, row]:
                last_value[cell], new_cell[cell], mass[count] = codes[attribute, row], count, 0
                count += 1
            cell_of[size, row] = new_cell[cell]
            mass[new_cell[cell]] += weights[row]
        nats = 0.0
        for cell in range(count):
            share, rest = mass[cell] / total, total - mass[cell]
            # log1p is slower, but keeps the digits of a share near 1.
            nats -= share * (math.log1p(-rest / total) if share > 0.5 else math.log(share))
        entropy[members], cells[members] = nats / math.log(2), count


@lean_kernel
def _partition_all(saved: Floats, most_saved: Floats, first_set: Ints, flag: Ints) -> None:
    """most_saved[S] = max of saved[T] + most_saved[S - T], over T that hold S's lowest member."""
    for members in range(1, len(saved)):
        if should_stop(flag):
            return
        lowest = members & -members
        rest = members ^ lowest
        most, first, others = most_saved[rest], lowest, rest
        while others:
            value = saved[lowest | others] + most_saved[rest ^ others]
            if value > most:
                most, first = value, lowest | others
            others = (others - 1) & rest
        most_saved[members], first_set[members] = most, first
