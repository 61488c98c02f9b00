"""The partitions of one side."""

from collections.abc import Iterator

import numpy as np

from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.problems.data import Floats, Ints


def feasible_among(groups: Ints, core: Core) -> Ints:
    """Those of some column partitions, all of one size, that keep the columns' constraints."""
    if not core.constrained:
        return groups
    members = groups[:, None, :] == np.arange(groups.max() + 1)[:, None]
    first, second = core.cols.apart.T
    feasible = (members @ core.cols.mass).min(1) >= core.min_col_share
    kept: Ints = groups[feasible & (groups[:, first] != groups[:, second]).all(1)]
    return kept


def partitions(axis: Axis, count: int, ranked: bool) -> Iterator[tuple[int, ...]]:
    """Each partition of a side's atoms into `count` groups, numbered by first appearance."""
    atoms = len(axis.mass)
    return partitions_of(atoms, axis.scale, count, axis.scale if ranked else atoms)


def partitions_of(atoms: int, scale: int, count: int, openers: int) -> Iterator[tuple[int, ...]]:
    """The first `scale` atoms are in order, and only the first `openers` may start a group."""
    groups = [0] * atoms
    # Each entry holds an atom, its group, and the number of groups so far.
    stack = [(0, 0, 1)]
    while stack:
        atom, group, used = stack.pop()
        groups[atom] = group
        atom += 1
        if count - used > max(0, openers - atom):
            continue
        if atom == atoms:
            yield tuple(groups)
            continue
        if used < count:
            stack.append((atom, used, used + 1))
        first = used - 1 if atom < scale else 0
        if count - used < max(1, openers - atom):
            stack.extend((atom, group, used) for group in range(first, used))


def partition_counts(axis: Axis) -> Floats:
    """The number of partitions into 0, 1, 2, ... groups. Past 100 atoms, any is too many."""
    ways = np.ones(1)
    for atom in range(min(len(axis.mass), 100)):
        choices = np.arange(len(ways)).clip(max=1 if atom < axis.scale else atom)
        ways = np.append(ways * choices, 0) + np.append(0, ways)
    return ways
