"""The partitions of one side."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Axis


def feasible_among(groups: Ints, axis: Axis, min_share: float) -> Ints:
    """Those partitions that keep a side's constraints. A least share needs them of one size."""
    if min_share:
        members = groups[:, None, :] == np.arange(groups.max() + 1)[:, None]
        groups = groups[(members @ axis.mass).min(1) >= min_share]
    for first, second in axis.cannot_link:
        groups = groups[groups[:, first] != groups[:, second]]
    return groups


def partitions(axis: Axis, count: int, ordinal_measure: bool) -> Iterator[tuple[int, ...]]:
    """Each partition of a side's atoms into `count` groups, numbered by first appearance."""
    atoms = len(axis.mass)
    return partitions_of(atoms, axis.ordinals, count, axis.ordinals if ordinal_measure else atoms)


def partitions_of(
    atoms: int, ordinals: int, count: int, openers: int, after: Sequence[int] = (), fixed: int = 0
) -> Iterator[tuple[int, ...]]:
    """The first `ordinals` atoms are in order, and only the first `openers` may start a group.

    It can go on `after` those that begin with some groups, keeping the first `fixed` of these.
    """

    def choices(atom: int, used: int) -> list[tuple[int, int, int]]:
        """Each entry holds the atom, its group and the groups used. The last one goes first."""
        entries = [(atom, used, used + 1)] if used < count else []
        if count - used < max(1, openers - atom):
            first = used - 1 if atom < ordinals else 0
            entries += [(atom, group, used) for group in range(first, used)]
        return entries

    groups, stack = [*after, *[0] * (atoms - len(after))], [] if after else [(0, 0, 1)]
    for atom, highest in enumerate(accumulate(after[:-1], max), 1):
        if atom >= fixed:
            stack += takewhile(
                lambda entry: entry[1] != after[entry[0]], choices(atom, highest + 1)
            )
    while stack:
        atom, group, used = stack.pop()
        groups[atom] = group
        atom += 1
        if count - used > max(0, openers - atom):
            continue
        if atom == atoms:
            yield tuple(groups)
        else:
            stack += choices(atom, used)


def partition_counts(axis: Axis) -> Floats:
    """The number of partitions into 0, 1, 2, ... groups. Past 100 atoms, any is too many."""
    ways = np.ones(1)
    for atom in range(min(len(axis.mass), 100)):
        choices = np.arange(len(ways)).clip(max=1 if atom < axis.ordinals else atom)
        ways = np.append(ways * choices, 0) + np.append(0, ways)
    return ways
