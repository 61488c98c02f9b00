"""The tasks that a run has open, as a tree: a method needs all its tasks, a race any one method."""

import heapq
import math
from collections.abc import Container, Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

from gapless.search.messages import Order, Reply
from gapless.search.sense import Sense
from gapless.search.tasks import Method, Open, Race, Task
from gapless.search.worker import Ranks

# An order that is too short wastes a place in the window, and one that is too long only some bytes.
_FEWER_TASKS = 0.9

# The races from the root down to a method, each with the method that leads there.
Route: TypeAlias = list[tuple["OpenRace", "OpenMethod"]]


class _Waiting(NamedTuple):
    rank: float
    age: int
    task: Task
    paused: Any


class OpenMethod:
    """A method as it stands. The whole search is one too, at the root of the tree."""

    def __init__(self, method: Method, sense: Sense, ranks: Ranks) -> None:
        self.sense, self._ranks = sense, ranks
        self.share, self.clock, self.proves = method.share, method.delay, method.proves
        self.waiting: list[_Waiting] = []
        self.ordered: list[Order] = []
        self.races: list[OpenRace] = []
        self._stuck: list[Task] = []
        # For each fact that an order or a paused task holds, the other tasks that need it.
        self._held: dict[Hashable, list[_Waiting]] = {}
        # About how many of its tasks fill a turn.
        self.tasks_a_turn = 1.0
        # Whether it has had a race, whose sequel waits for the last of its turns.
        self._has_barriers = False
        # Whether its race is over, so that its orders are of no more use.
        self.dropped = False
        self.add(method.tasks, None)

    def add(self, parts: Sequence[Open], cutoff: float | None, paused: Any = None) -> None:
        """Take tasks and races, the most promising first. `paused` belongs to the first."""
        for place, part in reversed(list(enumerate(parts))):
            if isinstance(part, Race) or not self.sense.beats(part.bound, cutoff):
                continue
            if part.stuck:
                self._stuck.append(part)
            else:
                entry = _Waiting(*self._ranks.of(part), part, None if place else paused)
                heapq.heappush(self.waiting, entry)
        races = (part for part in parts if isinstance(part, Race))
        self.races += [OpenRace(race, self.sense, self._ranks) for race in races]
        self._has_barriers |= bool(self.races)

    def note_appetite(self, reached: int, ran_out: bool) -> None:
        """Learn how many tasks fill a turn: twice as many where they ran out, else slowly fewer."""
        wanted = 2 * reached if ran_out else reached
        self.tasks_a_turn = max(1, wanted, _FEWER_TASKS * self.tasks_a_turn)

    def take(self, most: int, known: Container[Hashable]) -> tuple[list[Task], Any]:
        """The next tasks, or one that is paused with its state. None, if all wait for facts."""
        if self.waiting[0].paused is not None:
            *_, task, paused = heapq.heappop(self.waiting)
            return [task], paused
        tasks: list[Task] = []
        needed = set()
        while len(tasks) < most and self.waiting and self.waiting[0].paused is None:
            entry = heapq.heappop(self.waiting)
            if (key := entry.task.needs) is None or key in known:
                tasks.append(entry.task._replace(needs=None))
            elif key in self._held:
                self._held[key].append(entry)
            else:
                tasks.append(entry.task)
                needed.add(key)
        self._held |= {key: [] for key in needed}
        return tasks, None

    def promote_oldest(self) -> None:
        """Depth first, the oldest task is the nearest to the root, and so likely the largest."""
        if not self._ranks.best_first and self.waiting[0].paused is None:
            place = max(range(len(self.waiting)), key=lambda place: self.waiting[place].age)
            oldest = self.waiting[place]
            self.waiting[place] = _Waiting(*self._ranks.of(oldest.task), oldest.task, oldest.paused)
            heapq.heapify(self.waiting)

    def release(self, order: Order, reply: Reply) -> None:
        """Wake the tasks that waited for an order's facts, unless it is paused in the midst."""
        kept = cast(Task, reply.open[0]).needs if reply.paused else None
        self._wake([task.needs for task in order.tasks if task.needs != kept])

    def _wake(self, keys: list[Hashable]) -> None:
        for key in keys:
            for entry in self._held.pop(key, ()):
                heapq.heappush(self.waiting, entry)

    def next_route(self) -> Route | None:
        """The way down to the method whose turn it is, or None if no task is waiting.

        No method goes past its share, even if workers idle. It will likely lose, and the proof
        would wait for its turns, as replies are merged in order.
        """
        races, has_tasks = self._due()
        for race in races:
            for method in sorted(race.methods, key=lambda method: method.clock):
                if (below := method.next_route()) is not None:
                    return [(race, method), *below]
                if method.proves and any(each.ordered for each in method.tree()):
                    break
        return [] if has_tasks else None

    def _due(self) -> tuple[list["OpenRace"], bool]:
        """The races that may have a turn, in order, and whether the waiting tasks may after them.

        Best first, work ahead of the weakest bound may never be needed. If it filled the window at
        each barrier, the sequel would queue behind it, so it gets one turn at a time.
        """
        if not (self._ranks.best_first and self._has_barriers):
            return self.races, bool(self.waiting)

        def rank(bound: float) -> float:
            return -self.sense.sign * bound

        races = {race: rank(race.bound()) for race in self.races}
        under_way = [min(rank(task.bound) for task in order.tasks) for order in self.ordered]
        under_way += [its for race, its in races.items() if race.is_under_way]
        first = rank(self.waiting[0].task.bound) if self.waiting else math.inf
        weakest = min([first, *races.values(), *under_way])
        last = weakest if any(its > weakest for its in under_way) else first
        due = sorted((race for race in races if races[race] <= last), key=races.__getitem__)
        return due, bool(self.waiting) and first <= last

    @property
    def is_closed(self) -> bool:
        return not (self.waiting or self.ordered or self.races or self._stuck or self._held)

    def bound(self) -> float:
        """The weakest of its tasks' and races' bounds."""
        waiting = self.waiting[:1] if self._ranks.best_first else self.waiting
        bounds = [entry.task.bound for entry in waiting]
        bounds += [task.bound for task in self._not_waiting()]
        bounds += [race.bound() for race in self.races]
        return self.sense.weakest(bounds)

    def prune(self, cutoff: float | None) -> None:
        """Drop the tasks that cannot beat a new cutoff."""
        beats = self.sense.beats
        self._wake(list(self._held))
        self.waiting = [entry for entry in self.waiting if beats(entry.task.bound, cutoff)]
        heapq.heapify(self.waiting)
        self._stuck = [task for task in self._stuck if beats(task.bound, cutoff)]
        for race in self.races:
            for method in race.methods:
                method.prune(cutoff)

    def settle(self, cutoff: float | None) -> None:
        """Replace each race that is won by its sequel."""
        for race in list(self.races):
            if race.is_won(cutoff):
                self.races.remove(race)
                for method in race.methods:
                    for each in method.tree():
                        each.dropped = True
                self.add(race.then, cutoff)

    def tree(self) -> Iterator["OpenMethod"]:
        yield self
        for race in self.races:
            for method in race.methods:
                yield from method.tree()

    def forget_pauses(self) -> None:
        for method in self.tree():
            method._wake(list(method._held))
            method.waiting = [entry._replace(paused=None) for entry in method.waiting]

    def stated(self) -> Method:
        """As plain data, from which the search can go on."""
        parts: list[Open] = [race.stated() for race in self.races]
        parts += [*self._not_waiting(), *(entry.task for entry in sorted(self.waiting))]
        return Method(parts, self.share, self.clock, self.proves)

    def _not_waiting(self) -> list[Task]:
        ordered = (task for order in self.ordered for task in order.tasks)
        held_up = (entry.task for entries in self._held.values() for entry in entries)
        return [*ordered, *held_up, *self._stuck]


class OpenRace:
    def __init__(self, race: Race, sense: Sense, ranks: Ranks) -> None:
        self._sense, self._bound, self.then = sense, race.bound, race.then
        self.methods = [OpenMethod(method, sense, ranks) for method in race.methods]
        # The clock of the method that was last given a turn.
        self.clock = 0.0

    @property
    def is_under_way(self) -> bool:
        return any(each.ordered for method in self.methods for each in method.tree())

    def is_won(self, cutoff: float | None) -> bool:
        for method in self.methods:
            method.settle(cutoff)
        is_needless = not self._sense.beats(self._bound, cutoff)
        return is_needless or any(method.proves and method.is_closed for method in self.methods)

    def bound(self) -> float:
        proven = [method.bound() for method in self.methods if method.proves]
        covered = self._sense.tightest([self._bound, *proven])
        return self._sense.weakest([covered, *(task.bound for task in self.then)])

    def stated(self) -> Race:
        return Race([method.stated() for method in self.methods], self.then, self._bound)
