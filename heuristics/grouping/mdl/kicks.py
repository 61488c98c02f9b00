"""Random changes to the groups of one side's atoms. Groups are numbered from 0, with gaps."""

import numpy as np

from gapless.core.data import Ints
from gapless.heuristics.grouping.shared.atoms import Axis


def drawn(axis: Axis, count: int, random: np.random.Generator) -> Ints:
    """A random partition into this many groups."""
    atoms = len(axis.mass)
    intervals = min(count, axis.ordinals)
    groups = random.integers(count, size=atoms)
    if intervals:
        cuts = random.permutation(axis.ordinals - 1) < intervals - 1
        groups[0], groups[1 : axis.ordinals] = 0, cuts.cumsum()
    founders = axis.ordinals + random.permutation(atoms - axis.ordinals)[: count - intervals]
    groups[founders] = np.arange(intervals, count)
    return groups


def split(axis: Axis, groups: Ints, random: np.random.Generator) -> None:
    """Split a group in place, if any has two atoms. Larger ones are likelier."""
    sizes = np.bincount(groups, minlength=len(groups))
    shared = (sizes[groups] > 1).nonzero()[0]
    if not len(shared):
        return
    atom = _any_of(shared, random)
    members = (groups == groups[atom]).nonzero()[0]
    if members[0] >= axis.ordinals:
        random.shuffle(members)
        leaving = members[: 1 + int(random.random() * (len(members) - 1))]
    elif members[0] < atom < axis.ordinals:
        leaving = members[(members >= atom) & (members < axis.ordinals)]
    else:
        leaving = members[members == atom]
    groups[leaving] = sizes.argmin()


def merge(axis: Axis, groups: Ints, random: np.random.Generator) -> None:
    """Merge two groups in place, and split one if that leaves too few."""
    if _merged(axis, groups, random) < axis.fewest:
        split(axis, groups, random)


def exchange(axis: Axis, groups: Ints, random: np.random.Generator) -> None:
    """Merge two groups in place, and split one."""
    _merged(axis, groups, random)
    split(axis, groups, random)


def _merged(axis: Axis, groups: Ints, random: np.random.Generator) -> int:
    """Returns how many groups are left."""
    used = np.bincount(groups).nonzero()[0]
    gone = _any_of(used, random)
    hosts = used[used != gone]
    line = groups[: axis.ordinals]
    if 0 < len(held := (line == gone).nonzero()[0]) < len(line):
        hosts = line[[end for end in (held[0] - 1, held[-1] + 1) if 0 <= end < len(line)]]
    groups[groups == gone] = _any_of(hosts, random)
    return len(used) - 1


def _any_of(choices: Ints, random: np.random.Generator) -> int:
    """Many times as quick as `random.choice`."""
    return int(choices[int(random.random() * len(choices))])
