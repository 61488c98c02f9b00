"""Decision diagrams: the partitions of one side into a fixed number of groups, as paths."""

from typing import NamedTuple

import numpy as np

from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Floats, Ints


class Diagram(NamedTuple):
    """Edge i takes the set `sets[label[i]]`, and leads from the state `before[i]` to `after[i]`.

    Every edge lies on a path from state 0 to the last state, and comes after those that lead to it.
    A set's `regret` is how far the latest bound falls if the set must be a group.
    """

    sets: Ints
    regret: Floats
    before: Ints
    label: Ints
    after: Ints

    @property
    def states(self) -> int:
        return int(self.after[-1]) + 1

    @property
    def is_one_path(self) -> bool:
        return len(self.label) < self.states

    def reach(self, scores: Floats) -> Floats:
        """The best sum from the start to each state, for each column of the sets' `scores`."""
        return _longest(self.before, self.label, self.after, scores, self.states, 0)

    def through(self, scores: Floats) -> Floats:
        """The best sum of a path through each edge."""
        column = scores.reshape(-1, 1)
        tails, label, heads = (each[::-1].copy() for each in (self.after, self.label, self.before))
        rest = _longest(tails, label, heads, column, self.states, self.states - 1)
        sums: Floats = self.reach(column)[self.before, 0] + scores[self.label] + rest[self.after, 0]
        return sums

    def best_path(self, scores: Floats) -> tuple[float, Ints]:
        """The best sum, and the sets of a path that has it."""
        reach = self.reach(scores.reshape(-1, 1))[:, 0]
        tight = np.flatnonzero(reach[self.before] + scores[self.label] == reach[self.after])
        entering = np.zeros(self.states, dtype=np.int64)
        entering[self.after[tight]] = tight
        state, edges = self.states - 1, []
        while state:
            edges.append(entering[state])
            state = self.before[edges[-1]]
        return float(reach[-1]), self.sets[self.label[edges]]

    def above(self, scores: Floats, cutoff: float) -> "Diagram | None":
        """The edges of the paths whose sum exceeds the cutoff."""
        through = self.through(scores)
        best = np.full(len(self.sets), -np.inf)
        np.maximum.at(best, self.label, through)
        if best.max() <= cutoff:
            return None
        return self._replace(regret=best.max() - best).without_dead_ends(through > cutoff)

    def only(self, is_kept: Bools) -> "Diagram | None":
        """The paths that take none but these sets."""
        return self.without_dead_ends(is_kept[self.label])

    def without_dead_ends(self, is_kept: Bools) -> "Diagram | None":
        """The paths that take none but these edges."""
        _drop_dead_ends(self.before, self.after, is_kept, np.zeros(self.states, dtype=np.int64))
        if not is_kept.any():
            return None
        before, label, after = self.before[is_kept], self.label[is_kept], self.after[is_kept]
        has_set = np.bincount(label, minlength=len(self.sets)) > 0
        labels, states = has_set.cumsum() - 1, (np.bincount(after) > 0).cumsum()
        sets, regret = self.sets[has_set], self.regret[has_set]
        return Diagram(sets, regret, states[before], labels[label], states[after])


def _longest(
    tails: Ints, label: Ints, heads: Ints, scores: Floats, states: int, start: int
) -> Floats:
    sums = np.full((states, scores.shape[1]), -np.inf)
    sums[start] = 0
    _relax(tails, label, heads, scores, sums)
    return sums


@lean_kernel
def _relax(tails: Ints, label: Ints, heads: Ints, scores: Floats, sums: Floats) -> None:
    for edge in range(len(label)):
        tail, score, head = sums[tails[edge]], scores[label[edge]], sums[heads[edge]]
        for column in range(len(head)):
            head[column] = max(head[column], tail[column] + score[column])


@lean_kernel
def _drop_dead_ends(before: Ints, after: Ints, is_kept: Bools, marks: Ints) -> None:
    """A state is marked 1 once the start reaches it, and 2 once it also reaches the end."""
    marks[0] = 1
    for edge in range(len(before)):
        if is_kept[edge] and marks[before[edge]]:
            marks[after[edge]] = 1
        else:
            is_kept[edge] = False
    marks[-1] = 2
    for edge in range(len(before) - 1, -1, -1):
        if is_kept[edge] and marks[after[edge]] == 2:
            marks[before[edge]] = 2
        else:
            is_kept[edge] = False
