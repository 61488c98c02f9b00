"""Dynamic programs that partition one side, given a score for each subset or for each interval."""

from abc import ABC, abstractmethod
from typing import TypeAlias

import numpy as np

from gapless.core.compiled import lean_kernel, popcount
from gapless.core.data import Floats, Ints
from gapless.exact.grouping.families import Family, Intervals
from gapless.exact.grouping.mdl.diagrams import Diagram
from gapless.exact.grouping.splitting import STEP, Pausing

# For each edge: the place of its state in a list, its set, and the state that it leads to.
Edges: TypeAlias = tuple[Ints, Ints, Ints]


class TooManyEdgesError(Exception):
    """A diagram would be larger than it may."""


class Program(ABC):
    """A state stands for the atoms that are left, and `whole` for all.

    `rest[state, m]` is their best sum in m groups. A set that cannot be a group scores minus
    infinity.
    """

    scores: Floats
    rest: Floats
    whole: int

    @abstractmethod
    def fill(self, for_through: bool) -> Pausing[None]: ...

    @abstractmethod
    def through(self, count: int) -> Floats:
        """For each set, the best sum of `count` groups of which it is one."""

    @abstractmethod
    def edges(self, states: Ints, cutoffs: Floats, left: int, most: int) -> Edges:
        """Each next set that exceeds its state's cutoff with `left` more groups."""

    def diagram(self, count: int, cutoff: float, most_edges: int) -> Pausing[Diagram | None]:
        """The partitions into `count` groups that exceed the cutoff, if there are any."""
        states, reach, first, layers = np.array([self.whole]), np.zeros(1), 0, []
        for left in reversed(range(count)):
            places, sets, ends = self.edges(states, cutoff - reach, left, most_edges)
            if not len(sets):
                return None
            sums, following = reach[places] + self.scores[sets], first + len(states)
            states, ends = np.unique(ends, return_inverse=True)
            reach = np.full(len(states), -np.inf)
            np.maximum.at(reach, ends, sums)
            layers.append((first + places, sets, following + ends))
            first, most_edges = following, most_edges - len(sets)
            yield 50_000 + 300 * len(sets)
        before, sets, after = map(np.concatenate, zip(*layers, strict=True))
        sets, label = np.unique(sets, return_inverse=True)
        return Diagram(sets, np.zeros(len(sets)), before, label, after).above(
            self.scores[sets], cutoff
        )

    def best_path(self, count: int) -> Ints:
        """The sets of a best partition into `count` groups."""
        state, path = self.whole, []
        for left in reversed(range(count)):
            cutoff = np.nextafter(self.rest[state, left + 1], -np.inf)
            _, sets, ends = self.edges(
                np.array([state]), np.array([cutoff]), left, len(self.scores)
            )
            path.append(sets[0])
            state = ends[0]
        return np.array(path)


def program_for(family: Family, scores: Floats, fewest: int, most: int) -> Program:
    """For partitions into `fewest` to `most` groups."""
    if isinstance(family, Intervals):
        return IntervalProgram(family, scores, most)
    return SubsetProgram(scores, fewest, most)


class SubsetProgram(Program):
    """A state has a bit for each atom, and the next group holds the highest."""

    def __init__(self, scores: Floats, fewest: int, most: int) -> None:
        self.scores, self.whole = scores, len(scores) - 1
        self.spare = self.whole.bit_length() - fewest
        self.rest = np.full((len(scores), most + 1), -np.inf)
        self.rest[0, 0] = 0

    def fill(self, for_through: bool) -> Pausing[None]:
        """Only `through` needs the states that hold the highest atom but not all others."""
        half, done = len(self.scores) // 2, 1
        end = 2 * half if for_through else half
        while done < end:
            done, effort = _add_subsets(self.scores, self.rest.reshape(-1), self.spare, done, end)
            yield effort
        firsts = half + np.flatnonzero(self.scores[half:] > -np.inf)
        sums = self.scores[firsts, None] + self.rest[self.whole - firsts, :-1]
        self.rest[self.whole, 1:] = sums.max(0, initial=-np.inf)
        yield self.rest.size + 5 * sums.size

    def through(self, count: int) -> Floats:
        return self.scores + self.rest[::-1, count - 1]

    def edges(self, states: Ints, cutoffs: Floats, left: int, most: int) -> Edges:
        room = max(0, min(most, len(states) * len(self.scores)))
        places, sets = np.empty((2, room), dtype=np.int64)
        rest = self.rest[:, left].copy()
        found = _next_subsets(self.scores, rest, states, cutoffs, places, sets)
        if found < 0:
            raise TooManyEdgesError
        return places[:found], sets[:found], states[places[:found]] ^ sets[:found]


class IntervalProgram(Program):
    """A state is the first atom that is left. `reach[end, m]` is the best sum before an atom."""

    def __init__(self, family: Intervals, scores: Floats, most: int) -> None:
        self.family, self.scores, self.whole = family, scores, 0
        states = len(family.first)
        self.matrix = np.full((states, states), -np.inf)
        self.matrix[family.starts, family.ends] = scores
        self.rest, self.reach = np.full((2, states, most + 1), -np.inf)
        self.rest[-1, 0] = self.reach[0, 0] = 0

    def fill(self, for_through: bool) -> Pausing[None]:
        for count in range(1, self.rest.shape[1]):
            self.rest[:, count] = (self.matrix + self.rest[:, count - 1]).max(1)
            if for_through:
                self.reach[:, count] = (self.reach[:, count - 1, None] + self.matrix).max(0)
            yield 10_000 + 2 * self.matrix.size

    def through(self, count: int) -> Floats:
        others = np.full(self.matrix.shape, -np.inf)
        for before in range(count):
            sums = self.reach[:, before, None] + self.rest[:, count - 1 - before]
            np.maximum(others, sums, out=others)
        through: Floats = self.scores + others[self.family.starts, self.family.ends]
        return through

    def edges(self, states: Ints, cutoffs: Floats, left: int, most: int) -> Edges:
        places, ends = np.nonzero(self.matrix[states] + self.rest[:, left] > cutoffs[:, None])
        if len(places) > most:
            raise TooManyEdgesError
        starts = states[places]
        return places, self.family.first[starts] + ends - starts - 1, ends


@lean_kernel
def _add_subsets(scores: Floats, rest: Floats, spare: int, done: int, end: int) -> tuple[int, int]:
    """Put each set from `done` on before every state that has only lower atoms than its highest."""
    effort, highest, width = 0, 1, len(rest) // len(scores)
    while done < end and effort < STEP:
        while 2 * highest <= done:
            highest *= 2
        score = scores[done]
        others = state = (highest - 1) & ~done
        while score > -np.inf:
            # A state has at most as many groups as atoms, and leaves enough atoms for the others.
            size = popcount(state)
            lowest, end_count = max(0, size + popcount(done) - 1 - spare), min(size + 1, width - 1)
            fewer, more = np.uint64(state * width), np.uint64((state | done) * width + 1)
            for count in range(np.uint64(lowest), np.uint64(end_count)):
                rest[more + count] = max(rest[more + count], score + rest[fewer + count])
            effort += 10
            if not state:
                break
            state = (state - 1) & others
        done += 1
    return done, effort


@lean_kernel
def _next_subsets(
    scores: Floats, rest: Floats, states: Ints, cutoffs: Floats, places: Ints, sets: Ints
) -> int:
    """Fill `places` and `sets`. Return how many there are, or -1 if they do not fit."""
    found = 0
    for place in range(len(states)):
        state = group = states[place]
        # The subsets that hold the state's highest atom come first, and exceed their complements.
        while group > state ^ group:
            if scores[group] + rest[state ^ group] > cutoffs[place]:
                if found == len(sets):
                    return -1
                places[found], sets[found] = place, group
                found += 1
            group = (group - 1) & state
    return found
