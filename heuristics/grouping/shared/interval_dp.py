"""The best way to cut a line of rows into groups, for any sum over the groups, under a trend.

The terms come from NumPy, a batch of intervals at a time. Under a trend, a prefix of the line keeps
the Pareto front of its cuts by their sum and by the odds of their last group. See
docs/methods/intervals.md, "The program over intervals".
"""

from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Bools, Floats, Ints
from gapless.problems.grouping.solution import SLACK
from gapless.problems.grouping.trend import COURSES, DOWN, UP

# The intervals of one batch. More would fall out of the cache.
_BATCH = 1 << 16
# The same, times the fronts that each is tried for, as the budget is polled only between batches.
_BATCH_STEPS = 1 << 24
# Up to so many groups, counting them costs less than a trial without a count.
_FEW_GROUPS = 8
# A state follows from two phases at most, each with one group fewer or with as many.
_MOST_SOURCES = 4


class Candidates(NamedTuple):
    """The rows from `start` to before `end`, with the floating ones in the bits of `joining`."""

    cells: Floats  # [candidate, column]
    start: Ints
    end: Ints
    joining: Ints


Weigh: TypeAlias = Callable[[Candidates], Floats]


class Cut(NamedTuple):
    value: float
    groups: Ints


class _Batch(NamedTuple):
    """Some ends' candidates, by [end - first_end, (length - 1) << floating rows | joining]."""

    first_end: int
    terms: Floats
    odds: Floats
    order: Ints  # by rising odds, and empty unless a trend needs it


class _States(NamedTuple):
    """A state is a number of groups and a phase of the trend, numbered with the phase last."""

    sources: Ints  # [state, any]: the states that a group may extend into it, then -1
    falls: Bools  # whether its phase goes down
    phases: int


class _Fronts(NamedTuple):
    """An entry is a cut of a prefix. Its key is the last group's odds, inverted while they fall.

    Each [floating rows held * states + state, end] has a range of entries, which rise in both key
    and total. Entry 0 is the empty cut.
    """

    first: Ints
    stop: Ints
    highest: Floats  # the total of the last entry
    key: Floats
    total: Floats
    parent: Ints
    choice: Ints  # the last group's start << floating rows | joining


class IntervalDP:
    """The first `ordinals` rows of `cells` are the line, and the others may join any group.

    `weigh` gives each candidate's term, or minus infinity. It sees only those whose cells add up
    to `least` or more. A trend needs two columns, and binds no group of floating rows alone.

    >>> cells = np.array([[9.0, 1], [2, 8], [8, 2], [1, 9]])
    >>> program = IntervalDP(cells, 4, lambda candidates: candidates.cells.max(1))
    >>> program.best(penalty=1).groups.tolist(), program.best("rising", penalty=1).value
    ([0, 1, 2, 3], 26.0)
    """

    def __init__(self, cells: Floats, ordinals: int, weigh: Weigh, least: float = 0) -> None:
        self._line = np.ascontiguousarray(cells[:ordinals].T, dtype=float)
        self._weigh, self._least = weigh, float(least)
        self._ordinals, self._floating = ordinals, len(cells) - ordinals
        self._members = np.arange(1 << self._floating) >> np.arange(self._floating)[:, None] & 1
        self._joined = np.ascontiguousarray(cells[ordinals:].T @ self._members, dtype=float)
        self._kept: _Batch | None = None

    def best(
        self,
        trend: str | None = None,
        fewest: int = 1,
        most: int | None = None,
        *,
        penalty: float = 0.0,
        divisor: Callable[[int], float] | None = None,
        budget: Budget | None = None,
    ) -> Cut | None:
        """The highest sum, less a penalty for each group, over the divisor of their number.

        None means that nothing is feasible, unless the budget has run out.
        """
        rows = self._ordinals + self._floating
        most = rows if most is None else min(most, rows)
        if fewest > most:
            return None
        over = divisor or (lambda _: 1.0)
        top = most if most <= _FEW_GROUPS else fewest
        while True:
            # Below `most`, the count `top` stands for that many groups or more.
            fronts = self._filled(trend, top, top < most, penalty, budget)
            if fronts is None:
                return None
            ends = self._ends(fronts, top, top < most, penalty)
            values = {k: end[0] / over(k) for k, end in ends.items() if k >= fewest}
            bound = -np.inf
            if top < most and top in ends:
                total, entry, alone = ends[top]
                count = int(self._groups(fronts, entry, alone).max()) + 1
                values[top] = total / over(count) if count <= most else -np.inf
                bound = max(total / divisor(k) for k in range(top, most + 1)) if divisor else total
            if not values:
                return None
            chosen = max(sorted(values), key=values.__getitem__)
            if values[chosen] >= bound:
                return Cut(values[chosen], self._groups(fronts, *ends[chosen][1:]))
            top = min(2 * top, most) if divisor else most

    def _filled(
        self, trend: str | None, top: int, saturates: bool, penalty: float, budget: Budget | None
    ) -> _Fronts | None:
        states = _states(trend, top, saturates)
        size = len(states.falls) << self._floating, self._ordinals + 1
        room = 2 * size[0] * size[1]
        fronts = _Fronts(
            *(np.zeros(size, dtype=np.int64), np.zeros(size, dtype=np.int64)),
            *(np.full(size, -np.inf), np.zeros(room), np.zeros(room)),
            *(np.empty(room, dtype=np.int64), np.empty(room, dtype=np.int64)),
        )
        fronts.stop[: states.phases, 0], fronts.highest[: states.phases, 0] = 1, 0.0
        end = used = 1
        for batch in self._batches(bool(trend), len(states.falls)):
            while end < batch.first_end + len(batch.terms):
                if budget and budget.expired():
                    return None
                end, used = _extend(
                    *(fronts, states, batch, self._line, self._joined, self._floating),
                    *(self._least, bool(trend), float(penalty), end, used),
                )
                if end < batch.first_end + len(batch.terms):
                    grown = (np.tile(each, 2) for each in fronts[3:])
                    fronts = _Fronts._make([*fronts[:3], *grown])
        return fronts

    def _batches(self, is_sorted: bool, states: int) -> Iterator[_Batch]:
        """A short line has one batch, which is kept for the next call."""
        length, sets = self._ordinals, 1 << self._floating
        size = max(1, min(_BATCH, _BATCH_STEPS // (states * sets)) // (length * sets))
        for first in range(1, length + 1, size):
            batch = self._kept or self._batch(first, min(first + size, length + 1))
            if is_sorted and not batch.order.size:
                batch = batch._replace(order=batch.odds.argsort(1))
            if len(batch.terms) == length:
                self._kept = batch
            yield batch

    def _batch(self, first_end: int, stop: int) -> _Batch:
        ends = np.arange(first_end, stop)
        starts = ends[:, None] - np.arange(1, stop)
        # Sums are built by adding only, so that a tiny or an empty cell stays what it is.
        sums = self._line.take(starts, axis=1, mode="clip").cumsum(2)
        cells = (sums[..., None] + self._joined[:, None, None]).reshape(len(sums), len(ends), -1)
        exists = (starts >= 0).repeat(1 << self._floating, axis=1)
        if self._least:
            exists &= cells.sum(0) >= self._least
        end, place = exists.nonzero()
        end = end + first_end
        start, joining = end - 1 - (place >> self._floating), place & (1 << self._floating) - 1
        flat = np.flatnonzero(exists)
        candidates = Candidates(cells.reshape(len(cells), -1).take(flat, 1).T, start, end, joining)
        terms = np.full(exists.shape, -np.inf)
        terms.put(flat, self._weigh(candidates))
        with np.errstate(all="ignore"):
            odds = cells[-1] / cells[0]
        return _Batch(first_end, terms, odds, np.empty((0, 0), dtype=np.int64))

    @cached_property
    def _alone(self) -> list[dict[int, tuple[float, tuple[int, ...]]]]:
        """For each set of floating rows and number of groups: the best sum, and those groups."""
        sets = np.flatnonzero(self._joined.sum(0) >= self._least)
        sets = sets[sets > 0]
        past = np.full(len(sets), self._ordinals)
        candidates = Candidates(self._joined.T[sets], past, past, sets)
        terms = self._weigh(candidates) if len(sets) else np.empty(0)
        best: list[dict[int, tuple[float, tuple[int, ...]]]] = [{0: (0.0, ())}]
        for whole in range(1, 1 << self._floating):
            best.append({})
            for group, term in zip(sets.tolist(), terms, strict=True):
                if group & ~whole or not group & whole & -whole:
                    continue  # some group holds the lowest row
                for count, (total, groups) in best[whole ^ group].items():
                    if total + term > best[whole].get(count + 1, (-np.inf,))[0]:
                        best[whole][count + 1] = float(total + term), (*groups, group)
        return best

    def _ends(
        self, fronts: _Fronts, top: int, saturates: bool, penalty: float
    ) -> dict[int, tuple[float, int, tuple[int, ...]]]:
        """By number of groups: the best sum, the line's entry, and the groups that float alone."""
        ends: dict[int, tuple[float, int, tuple[int, ...]]] = {}
        states = len(fronts.highest) >> self._floating
        for index in np.flatnonzero(fronts.stop[:, -1] > fronts.first[:, -1]).tolist():
            held, state = divmod(index, states)
            for more, (added, groups) in self._alone[~held].items():
                count = state // (states // (top + 1)) + more
                total = float(fronts.highest[index, -1]) + added - penalty * more
                if (saturates or count <= top) and total > ends.get(min(count, top), (-np.inf,))[0]:
                    ends[min(count, top)] = total, int(fronts.stop[index, -1]) - 1, groups
        return ends

    def _groups(self, fronts: _Fronts, entry: int, alone: tuple[int, ...]) -> Ints:
        """Numbered along the line, and then those of floating rows alone."""
        choices = []
        while entry:
            choices.append(divmod(int(fronts.choice[entry]), 1 << self._floating))
            entry = int(fronts.parent[entry])
        starts, sets = zip(*reversed(choices), strict=True)
        line = np.searchsorted(starts[1:], np.arange(self._ordinals), side="right")
        return np.concatenate([line, self._members[:, [*sets, *alone]].argmax(1)])


@lru_cache(maxsize=64)
def _states(trend: str | None, top: int, saturates: bool) -> _States:
    # Each phase has a direction, and says whether a cut may turn into it from the phase before.
    courses = COURSES[trend] if trend else ((UP,),)
    phases = [(way, turns) for course in courses for turns, way in enumerate(course)]
    sources = np.full((top + 1, len(phases), _MOST_SOURCES), -1, dtype=np.int64)
    for count in range(1, top + 1):
        counts = [count - 1, count][: 1 + (saturates and count == top)]
        for phase, (_, turns) in enumerate(phases):
            earlier = [k * len(phases) + phase - back for k in counts for back in range(turns + 1)]
            sources[count, phase, : len(earlier)] = earlier
    falls = np.tile([way == DOWN for way, _ in phases], top + 1)
    return _States(sources.reshape(-1, _MOST_SOURCES), falls, len(phases))


@lean_kernel
def _extend(
    fronts: _Fronts,
    states: _States,
    batch: _Batch,
    line: Floats,
    joined: Floats,
    floating: int,
    least: float,
    has_trend: bool,
    penalty: float,
    end: int,
    used: int,
) -> tuple[int, int]:
    """Build the fronts from `end` on, until the batch or the room for entries runs out.

    Returns the next end, and the entries in use.
    """
    first, stop, highest, keys, totals, parents, choices = fronts
    sets, count, width = 1 << floating, len(states.falls), batch.terms.shape[1]
    while end < batch.first_end + len(batch.terms):
        row, entry = end - batch.first_end, used
        # Every next group's odds lie between these. Entries that all of them can follow are alike.
        lowest, largest = np.inf, 0.0
        for joining in range(sets if has_trend else 0):
            former, latter = joined[0, joining], joined[1, joining]
            for atom in range(end, line.shape[1]):
                former, latter = former + line[0, atom], latter + line[1, atom]
                if former + latter >= least * (1 - SLACK):
                    lowest, largest = min(lowest, latter / former), max(largest, latter / former)
        for front in range(sets * count):
            held, state = front // count, front % count
            if entry + width > len(keys):
                return end, used
            falls, begin, best = states.falls[state], entry, -np.inf
            alike = 1 / largest if falls else lowest
            for step in range(width if states.sources[state, 0] >= 0 else 0):
                place = batch.order[row, width - 1 - step if falls else step] if has_trend else step
                joining, term = place & sets - 1, batch.terms[row, place] - penalty
                if term == -np.inf or joining & ~held:
                    continue
                start, odds = end - 1 - (place >> floating), batch.odds[row, place]
                for each in range(_MOST_SOURCES):
                    source = states.sources[state, each]
                    if source < 0:
                        break
                    before = (held ^ joining) * count + source
                    if highest[before, start] + term <= best:
                        continue
                    # The best entry that this group may follow is the last with a key so low.
                    low, high = first[before, start], stop[before, start]
                    key = (1 / odds if states.falls[source] else odds) if has_trend else 0.0
                    while low < high:
                        middle = (low + high) // 2
                        if keys[middle] * (1 - SLACK) <= key:
                            low = middle + 1
                        else:
                            high = middle
                    if low == first[before, start] or totals[low - 1] + term <= best:
                        continue
                    key = (1 / odds if falls else odds) if has_trend else 0.0
                    if entry > begin and key <= max(alike, keys[entry - 1]):
                        entry -= 1
                    best = totals[low - 1] + term
                    keys[entry], totals[entry], parents[entry] = key, best, low - 1
                    choices[entry] = start << floating | joining
                    entry += 1
            first[front, end], stop[front, end], highest[front, end] = begin, entry, best
        end, used = end + 1, entry
    return end, used
