"""A problem from outside, with searches that use each part of the search core."""

import os
import random
import signal
import time
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import NamedTuple

import gapless
from gapless import Method, Race, Task
from gapless.core.incumbent import Listing


class Knapsack(gapless.Problem):
    """A solution has a 0 or a 1 for each item. With `sense` min, its value is the negative."""

    def __init__(self, items, seed, sense="max", room=0.5):
        chance = random.Random(seed)
        self.weights = [chance.randint(20, 40) for _ in range(items)]
        self.profits = [weight + chance.randint(0, 3) for weight in self.weights]
        self.room, self.sense = room * sum(self.weights), sense
        self.sign = 1 if sense == "max" else -1

    def weight(self, chosen):
        return sum(weight for weight, taken in zip(self.weights, chosen, strict=False) if taken)

    def score(self, solution):
        if len(solution) != len(self.weights) or self.weight(solution) > self.room:
            raise gapless.InvalidSolutionError("it does not fit")
        return self.upper_bound(solution)

    def upper_bound(self, chosen):
        taken = sum(profit for profit, each in zip(self.profits, chosen, strict=False) if each)
        return self.sign * (taken + sum(self.profits[len(chosen) :]))

    def solutions(self):
        every = product((0, 1), repeat=len(self.weights))
        return [chosen for chosen in every if self.weight(chosen) <= self.room]

    def optimum(self):
        values = map(self.score, self.solutions())
        return (max if self.sense == "max" else min)(values, default=None)


class Prefix(NamedTuple):
    chosen: tuple


class DepthFirst(gapless.Search):
    @cached_property
    def items(self):
        return len(self.problem.weights)

    def roots(self):
        return [Task(Prefix(()))]

    def expand(self, node, turn):
        if self.problem.weight(node.chosen) > self.problem.room:
            return
        if len(node.chosen) == self.items:
            turn.offer(node.chosen)
            return
        for more in ((*node.chosen, 1), (*node.chosen, 0)):
            yield Task(Prefix(more), self.problem.upper_bound(more))


class BestFirst(DepthFirst):
    best_first = frees_gil = True


class Racing(DepthFirst):
    """The branch and bound, a scan that pauses, a sampler, and a method that gives up."""

    pauses = True

    def roots(self):
        return [
            Race(
                [
                    Method([Task("give up")], share=2),
                    Method([Task(Prefix(()))]),
                    Method([Task(("scan", 0))], share=3, delay=100_000),
                    Method([Task(("sample", 0))], share=0.2, proves=False),
                ]
            )
        ]

    def expand(self, node, turn):
        items = self.items
        if isinstance(node, Prefix):
            yield from super().expand(node, turn)
        elif node == "give up":
            yield Task(node, stuck=True)
        elif node[0] == "sample":
            chance = random.Random(node[1])
            self._try(tuple(chance.randrange(2) for _ in range(items)), turn)
            yield Task(("sample", node[1] + 1))
        elif node[0] == "scan" and node[1] <= items:
            # A stage for each number of items, whose sequel checks that it has been heard of.
            assert turn.known.get("scanned", -1) == node[1] - 1
            yield Race([Method([Task(("count", node[1]))])], then=[Task(("scan", node[1] + 1))])
        elif node[0] == "count":
            for chosen in product((0, 1), repeat=items):
                if sum(chosen) == node[1]:
                    self._try(chosen, turn)
                    yield 20_000
            turn.learn("scanned", node[1])

    def _try(self, chosen, turn):
        if self.problem.weight(chosen) <= self.problem.room:
            turn.offer(chosen)


class RacingOnThreads(Racing):
    frees_gil = True


class Packings(Knapsack):
    """Counts all that fit."""

    enumerates = True


class Counting(gapless.Search):
    """The last items are scanned, with a finding and a pause for each packing."""

    pauses = True

    def __init__(self, problem, scanned=3, seconds=0, killed_at=None, flag=""):
        super().__init__(problem)
        self.scanned, self.seconds, self.killed_at, self.flag = scanned, seconds, killed_at, flag

    def roots(self):
        return [Task(())]

    def expand(self, chosen, turn):
        if len(chosen) + self.scanned < len(self.problem.weights):
            yield from (Task((*chosen, each)) for each in (1, 0))
            return
        time.sleep(self.seconds)
        for number, rest in enumerate(product((0, 1), repeat=self.scanned)):
            if self.problem.weight(chosen + rest) <= self.problem.room:
                turn.offer(chosen + rest)
                turn.report(1)
            if (chosen, number) == self.killed_at and not Path(self.flag).exists():
                if self.flag != "always":
                    Path(self.flag).write_text(str(os.getpid()))
                os.kill(os.getpid(), signal.SIGKILL)
            yield 1_000_000


class Count(gapless.Ledger):
    cutoff = None

    def enter(self, findings):
        self.best.listing.count += sum(findings)

    def prove(self, unseen, proof):
        self.best.listing.complete = unseen == -self.best.problem.sign * float("inf")
        super().prove(unseen, proof)

    def saved(self):
        return self.best.listing.count

    def restore(self, saved):
        self.best.listing = Listing(saved)


def solver(kind):
    def search(problem, best, budget):
        gapless.run_search(kind(problem), best, budget)

    return search


def count(problem, best, budget, seconds=0.0, killed_at=None, flag=""):
    search = Counting(problem, 3, seconds, killed_at, flag)
    gapless.run_search(search, best, budget, Count(best))
