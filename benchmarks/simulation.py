"""A cluster of any size on one core: the real coordinator and workers, on a simulated clock.

Each order is carried out at once, by a worker with its own copy of the problem and its own caches,
and its CPU time is recorded. The replies reach the coordinator when they would have on a cluster.
"""

import heapq
import time
from dataclasses import dataclass
from unittest.mock import patch

from gapless.search import dask_workers, sessions
from gapless.search.processes import Processes
from gapless.search.remote import Link, Remote


@dataclass
class Timeline:
    """`round_trip` is an empty task's time. `each_task` is what the client and scheduler spend."""

    workers: int
    round_trip: float
    each_task: float
    # The time that the coordinator has waited, and the CPU time of the workers.
    waited: float = 0.0
    worked: float = 0.0
    turns: int = 0

    def now(self):
        return time.process_time() - self.worked + self.waited


class _SimulatedLink(Link):
    def __init__(self, key, timeline, arrivals):
        super().__init__()
        self.key, self.timeline, self.arrivals, self.free_at = key, timeline, arrivals, 0.0

    def send(self, ticket, setup, parcel):
        timeline, started = self.timeline, time.process_time()
        reply = sessions.answer(self.key, setup, parcel)
        took = time.process_time() - started
        timeline.worked += took
        timeline.waited += timeline.each_task
        timeline.turns += 1
        self.free_at = max(self.free_at, timeline.now() + timeline.round_trip / 2) + took
        heapq.heappush(self.arrivals, (self.free_at + timeline.round_trip / 2, ticket, self, reply))


def simulated(timeline):
    """An executor. One without a round trip takes the turns of local workers, not Dask's."""
    is_local = not timeline.round_trip
    like = Processes if is_local else dask_workers.DaskWorkers

    class Simulated(Remote):
        warm_up, works_here, prefetch = like.warm_up, False, like.prefetch
        least_effort = like.least_effort or dask_workers.least_effort(timeline.workers)

        def __init__(self, worker, budget):
            super().__init__(worker, budget)
            self.pack()
            self.arrivals = []
            keys = [f"{self.key}-{number}" for number in range(timeline.workers)]
            self.links += [_SimulatedLink(key, timeline, self.arrivals) for key in keys]

        def workers(self):
            return timeline.workers

        def step(self):
            self.hand_out()
            arrival, ticket, link, reply = heapq.heappop(self.arrivals)
            timeline.waited += max(0.0, arrival - timeline.now())
            self.receive((link, ticket, reply))

        def close(self):
            for link in self.links:
                sessions.end_session(link.key)

    return Simulated


def simulate(command, source, timeline):
    """The result, and the seconds that its run would have taken."""
    problem = command.pose(source)
    # Hundreds of workers' watchers would take the one real core.
    with patch("gapless.core.budget.TICK_SECONDS", 10), command.budget() as budget:
        budget.executor = simulated(timeline) if timeline.workers > 1 else None
        started = timeline.now()
        result = command.solve(problem, budget)
        return result, timeline.now() - started
