"""The sets of atoms that may form a group: every interval of an ordinal side, or every subset."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.heuristics.grouping.shared.atoms import Axis, Core
from gapless.problems.grouping.traits import ORDINAL

# The atom that each of the first floating atoms is pinned to.
Hosts: TypeAlias = tuple[int, ...]


class Choices(NamedTuple):
    """Partitions as paths. A state is the set of atoms that are left, and state 0 is the empty one.

    Choice i takes the set `group[i]`, which holds the first atom left, out of `before[i]`.
    """

    before: Ints
    group: Ints
    after: Ints
    whole: int  # the state that holds every atom, which is the highest


class Family(ABC):
    """`mass` and `others` hold the share inside each set and outside it.

    Sums are built by adding only, so that a tiny set keeps its precision.
    """

    others: Floats

    def __init__(self, axis: Axis) -> None:
        self.axis = axis
        self.mass = self.sums(axis.mass)

    @abstractmethod
    def sums(self, table: Floats) -> Floats:
        """The sum of each set's rows of `table`."""

    @abstractmethod
    def choices(self) -> "Choices":
        """The partitions into these sets."""

    @abstractmethod
    def members(self, index: int) -> Bools:
        """Which atoms a set holds."""

    def allowed(self, min_share: float) -> Bools:
        """The sets that are feasible groups, and leave enough for a second group."""
        least = np.minimum(self.mass, self.others)
        allowed: Bools = (least > 0) & (least >= min_share)
        for pair in self.axis.cannot_link:
            allowed &= self.sums(np.bincount(pair, minlength=len(self.axis.mass)).astype(float)) < 2
        return allowed


class Subsets(Family):
    """A set's index has a bit for each of its atoms."""

    def __init__(self, axis: Axis) -> None:
        super().__init__(axis)
        self.others = self.mass[::-1].copy()

    def sums(self, table: Floats) -> Floats:
        sums = np.zeros((1 << len(table), *table.shape[1:]))
        for atom, row in enumerate(table):
            np.add(sums[: 1 << atom], row, out=sums[1 << atom : 2 << atom])
        return sums

    def members(self, index: int) -> Bools:
        return (index >> np.arange(len(self.axis.mass)) & 1).astype(np.bool_)

    def choices(self) -> Choices:
        whole = len(self.mass) - 1
        groups = [np.arange(1, whole + 1, 2)]
        rests = [whole - groups[0]]
        # All pairs of disjoint sets of the atoms after `first`. Atom 0 goes with the first choice.
        group = rest = np.zeros(1, dtype=np.int64)
        for first in reversed(range(1, len(self.axis.mass))):
            groups.append(group | 1 << first)
            rests.append(rest)
            group = np.concatenate([group, group | 1 << first, group])
            rest = np.concatenate([rest, rest, rest | 1 << first])
        group, rest = np.concatenate(groups), np.concatenate(rests)
        return Choices(group | rest, group, rest, whole)


class Intervals(Family):
    """Ordered by start, then by end. `first[a]` is the index of the one that is just atom `a`."""

    def __init__(self, axis: Axis) -> None:
        super().__init__(axis)
        atoms = len(axis.mass)
        self.first = np.concatenate([[0], np.arange(atoms, 0, -1).cumsum()])
        self.starts = np.repeat(np.arange(atoms), np.arange(atoms, 0, -1))
        self.ends = np.arange(len(self.starts)) - self.first[self.starts] + self.starts + 1
        self.others = self.before(axis.mass) + self.after(axis.mass)

    def sums(self, table: Floats) -> Floats:
        return np.concatenate([table[start:].cumsum(0) for start in range(len(table))])

    def members(self, index: int) -> Bools:
        atoms = np.arange(len(self.axis.mass))
        return np.asarray((self.starts[index] <= atoms) & (atoms < self.ends[index]))

    def choices(self) -> Choices:
        atoms = len(self.axis.mass)
        return Choices(atoms - self.starts, np.arange(len(self.starts)), atoms - self.ends, atoms)

    def before(self, table: Floats) -> Floats:
        sums: Floats = _running(table)[self.starts]
        return sums

    def after(self, table: Floats) -> Floats:
        sums: Floats = _running(table[::-1])[::-1][self.ends]
        return sums


def _running(table: Floats) -> Floats:
    return np.concatenate([np.zeros_like(table[:1]), table.cumsum(0)])


def family_of(axis: Axis) -> Family:
    return Intervals(axis) if axis.ordinals else Subsets(axis)


def family_size(axis: Axis) -> int:
    atoms = len(axis.mass)
    return atoms * (atoms + 1) // 2 if axis.ordinals else 1 << atoms


def next_hosts(core: Core, hosts: Hosts) -> list[Hosts]:
    """The ways to pin one more floating column, or none if all are pinned.

    A floating atom joins an ordinal atom, or a group of floating ones at their end.
    """
    if len(hosts) == floating_atoms(core.cols):
        return []
    atoms = max((core.cols.ordinals - 1, *hosts)) + 1
    may_stand_alone = not core.traits & ORDINAL
    return [(*hosts, host) for host in range(atoms + may_stand_alone)]


def next_hosts_of_both(core: Core, hosts: Hosts) -> list[Hosts]:
    """The same for both sides. The hosts of the rows follow those of the columns."""
    cols = floating_atoms(core.cols)
    if len(hosts) < cols:
        return next_hosts(core, hosts)
    if not floating_atoms(core.rows):
        return []
    return [hosts[:cols] + more for more in next_hosts(core.transposed(), hosts[cols:])]


def floating_atoms(axis: Axis) -> int:
    return len(axis.mass) - axis.ordinals if axis.ordinals else 0


def host_of_each(axis: Axis, hosts: Hosts) -> Ints:
    return np.array([*range(axis.ordinals), *hosts])


def columns_pinned(core: Core, hosts: Hosts) -> Core:
    """The problem in which each floating column is merged with its host."""
    if not hosts:
        return core
    pinned = core.merged(np.arange(len(core.p)), host_of_each(core.cols, hosts))
    atoms = pinned.p.shape[1]
    alone = np.arange(core.cols.ordinals, atoms)[:, None] - [1, 0]
    cannot_link = np.vstack([pinned.cols.cannot_link, alone])
    return pinned._replace(cols=pinned.cols._replace(ordinals=atoms, cannot_link=cannot_link))


def both_pinned(core: Core, hosts: Hosts) -> Core:
    cols = floating_atoms(core.cols)
    core = columns_pinned(core, hosts[:cols])
    return columns_pinned(core.transposed(), hosts[cols:]).transposed() if hosts[cols:] else core


def with_both_pinned(core: Core, hosts: Hosts = ()) -> Iterator[Core]:
    """Problems without floating atoms that together hold all solutions of this one."""
    if further := next_hosts_of_both(core, hosts):
        for more in further:
            yield from with_both_pinned(core, more)
    elif not (pinned := both_pinned(core, hosts)).contradictory:
        yield pinned
