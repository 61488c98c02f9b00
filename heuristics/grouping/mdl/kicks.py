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


def split(axis: Axis, groups: Ints, random: np.random.Generator) -> bool:
    """Split a group in place, if any has two atoms. Larger ones are likelier."""
    sizes = np.bincount(groups, minlength=len(groups))
    shared = (sizes[groups] > 1).nonzero()[0]
    if not len(shared):
        return False
    atom = shared[int(random.random() * len(shared))]
    members = (groups == groups[atom]).nonzero()[0]
    in_order = members[members < axis.ordinals]
    if atom < axis.ordinals:
        leaving = in_order[in_order >= atom] if atom > in_order[0] else in_order[:1]
    elif len(in_order):
        leaving = members[members == atom]
    else:
        leaving = random.permutation(members)[: 1 + int(random.random() * (len(members) - 1))]
    groups[leaving] = sizes.argmin()
    return True


def merge(axis: Axis, groups: Ints, random: np.random.Generator) -> bool:
    """Merge two groups in place, if there are two."""
    used = np.bincount(groups).nonzero()[0]
    gone = used[int(random.random() * len(used))]
    line = groups[: axis.ordinals]
    hosts = used[used != gone]
    if len(held := (line == gone).nonzero()[0]) and len(held) < len(line):
        hosts = line[[end for end in (held[0] - 1, held[-1] + 1) if 0 <= end < len(line)]]
    if len(hosts):
        groups[groups == gone] = hosts[int(random.random() * len(hosts))]
    return bool(len(hosts))
