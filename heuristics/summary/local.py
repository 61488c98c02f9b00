"""Iterated local search: force a new set in, repair the others, and keep the result if it pays."""

import random
from collections.abc import Iterable, Iterator
from functools import lru_cache
from operator import itemgetter
from typing import TypeAlias

import numpy as np

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.heuristics.summary.greedy import greedy
from gapless.heuristics.summary.unions import Unions
from gapless.problems.summary.problem import Sets, Summary

Members: TypeAlias = frozenset[int]
# A change: the bits that it gains, and the sets that it makes.
Move: TypeAlias = tuple[float, tuple[Members, ...]]

# For each set, only this many attributes are considered for joining it.
_JOINERS = 16
# Chances in growing a set, found by trial: that it starts with part of a neighbor's set, that it
# takes one more member than pays, and that a random member need not be among the best joiners.
_BORROWING, _ONE_MORE, _ANY_ATTRIBUTE = 0.5, 0.5, 0.25
# Sets whose figures are remembered, which takes up to about 100 MB.
_REMEMBERED = 50_000
# Effort is in entries read, of a few nanoseconds each. These are Python's share, as measured.
_CALL_EFFORT, _VISIT_EFFORT = 20_000, 8_000
_EFFORT_UNIT = 4e8
# A gain below this, plus this much for each case, may be rounding.
_NOISE, _NOISE_A_CASE = 1e-7, 1e-11


def local(
    problem: Summary, budget: Budget, patience: int = 10, effort: float = 2
) -> Iterator[Sets]:
    """Improve on the greedy. See `improvements` for the parameters."""
    if patience < 0 or not effort >= 0:
        raise InputError("local needs a patience and an effort of 0 or more")
    yield from improvements(problem, budget, None, patience, effort)


def improvements(
    problem: Summary,
    budget: Budget,
    start: Sets | None = None,
    patience: int = 10,
    effort: float = 2,
) -> Iterator[Sets]:
    """Ever better solutions, from `start` or else from the greedy's.

    A round perturbs the solution once at each attribute. The search ends after `patience` rounds
    without a gain, or when it has spent `effort`, which is counted, and is roughly in seconds.
    """
    if start is None:
        yield (start := greedy(problem, budget))
    if problem.most < 2 or budget.expired():
        return
    search = _Search(problem, budget, start, effort * _EFFORT_UNIT)
    search.descend(search.home)
    yield search.solution()
    attributes, idle = list(range(len(search.home))), 0
    while idle < patience and len(attributes) > 2 and not search.stopped:
        search.random.shuffle(attributes)
        gains = [search.perturb(each) for each in attributes if not search.stopped]
        idle = 0 if any(gains) else idle + 1
        if not idle:
            yield search.solution()


class _Search:
    """`home[a]` is the set of attribute a, and `loss(a)` what that would save less without it."""

    def __init__(self, problem: Summary, budget: Budget, start: Sets, effort: float) -> None:
        self.unions = unions = Unions(problem)
        self.budget, self.effort, self.most = budget, effort, problem.most
        self.random = random.Random(budget.seed)
        self.noise = _NOISE + _NOISE_A_CASE * problem.cases
        self.stopped = False
        self.saved = lru_cache(4 * _REMEMBERED)(self._saved)
        self.loss_to = lru_cache(4 * _REMEMBERED)(self._loss_to)
        self.joiners = lru_cache(_REMEMBERED)(self._joiners)
        self.single = [frozenset([attribute]) for attribute in range(len(unions))]
        self.home = self.single.copy()
        # The former homes of the attributes that have moved since the last perturbation began.
        self.former: dict[int, Members] = {}
        self.tried: set[tuple[Members, frozenset[Members]]] = set()
        numbers = {original: a for a, original in enumerate(unions.original.tolist())}
        for members in start:
            self.install([frozenset(numbers[a] for a in members if a in numbers)])

    def solution(self) -> Sets:
        sets = (each for each in dict.fromkeys(self.home) if len(each) > 1)
        return [sorted(self.unions.original[list(each)].tolist()) for each in sets]

    def _saved(self, members: Members) -> float:
        if len(members) < 2:
            return 0.0
        self.unions.effort += _CALL_EFFORT // 2
        return self.unions.saved(sorted(members))

    def _loss_to(self, members: Members, attribute: int) -> float:
        return self.saved(members) - self.saved(members - self.single[attribute])

    def _joiners(self, members: Members) -> dict[int, float]:
        """The attributes that would gain most by joining a set, the best first."""
        if not 0 < len(members) < self.most:
            return {}
        self.unions.effort += _CALL_EFFORT
        ordered = sorted(members)
        others, gains = self.unions.gains(ordered, ordered)
        if len(gains) > _JOINERS:
            close = gains >= np.partition(gains, -_JOINERS)[-_JOINERS]
            others, gains = others[close], gains[close]
        best = np.argsort(-gains, kind="stable")[:_JOINERS]
        return dict(zip(others[best].tolist(), gains[best].tolist(), strict=True))

    def loss(self, attribute: int) -> float:
        return self.loss_to(self.home[attribute], attribute)

    def install(self, sets: Iterable[Members]) -> list[Members]:
        """Make these disjoint sets. Returns them, and what remains of those that they draw on."""
        made = [each for each in sets if each]
        moved: Members = frozenset().union(*made)
        remains = dict.fromkeys(self.home[attribute] for attribute in moved)
        made += filter(None, (each - moved for each in remains))
        for members in made:
            for attribute in members:
                self.former.setdefault(attribute, self.home[attribute])
                self.home[attribute] = members
        return made

    def stands(self, members: Members) -> bool:
        return self.home[min(members)] == members

    def descend(self, changed: Iterable[Members], frozen: Members = frozenset()) -> None:
        """Make moves around the changed sets while any gains. The `frozen` set takes no part."""
        waiting = list(dict.fromkeys(changed))
        while waiting and not self.stopped:
            members = waiting.pop()
            if members == frozen or not self.stands(members):
                continue
            self.unions.effort += _VISIT_EFFORT * len(members)
            self.stopped = self.budget.expired() or self.unions.effort > self.effort
            # The cheaper kinds of move come first.
            for moves in (self.arrivals, self.departures):
                gain, sets = max(moves(members, frozen), key=itemgetter(0), default=(0, ()))
                if gain > self.noise:
                    waiting += self.install(sets)
                    break

    def arrivals(self, members: Members, frozen: Members) -> Iterator[Move]:
        """One attribute comes, or the whole set of the one that gains most."""
        for rank, (joiner, gain) in enumerate(self.joiners(members).items()):
            if gain <= 0:
                break
            if joiner in frozen:
                continue
            if (balance := gain - self.loss(joiner)) > 0:
                yield balance, (members | self.single[joiner],)
            home = self.home[joiner]
            if rank == 0 and len(home) > 1 and len(members) + len(home) <= self.most:
                apart = self.saved(members) + self.saved(home)
                yield self.saved(members | home) - apart, (members | home,)

    def departures(self, members: Members, frozen: Members) -> Iterator[Move]:
        """One attribute goes, and another may take its place: a swap, or a chain of two moves."""
        for member in members:
            single, lost = self.single[member], self.loss(member)
            core, refuges = members - single, self.refuges(member, frozen)
            elsewhere, refuge = refuges[0]
            yield elsewhere - lost, (refuge | single,)
            for joiner, gain in self.joiners(core).items():
                # A poor substitute seldom pays, and is found from the other set if it does.
                if gain <= max(0.0, lost / 2):
                    break
                if joiner == member or joiner in frozen:
                    continue
                home, left_behind = self.home[joiner], self.loss(joiner)
                balance = gain - lost - left_behind
                elsewhere, refuge = refuges[refuges[0][1] == home]
                if balance + elsewhere > 0:
                    yield balance + elsewhere, (core | self.single[joiner], refuge | single)
                if gain > lost or gain > left_behind:
                    left = home - self.single[joiner]
                    if (back := self.joiners(left).get(member, 0.0)) > max(0.0, -balance):
                        yield balance + back, (core | self.single[joiner], left | single)

    def refuges(self, attribute: int, frozen: Members) -> list[tuple[float, Members]]:
        """What an attribute gains in other sets, the most first. The last is the empty set."""
        homes = {self.home[each] for each in self.joiners(self.single[attribute])}
        homes -= {self.home[attribute], frozen}
        offers = ((self.joiners(home).get(attribute, 0.0), home) for home in homes)
        gaining = sorted((each for each in offers if each[0] > 0), key=itemgetter(0), reverse=True)
        return [*gaining, (0.0, frozenset())]

    def perturb(self, attribute: int) -> bool:
        """Force a set with this attribute in, and repair. Unless that gains, all is put back."""
        forced = self.grown(attribute)
        # The same set, taken from the same sets, would end the same way.
        trial = forced, frozenset(self.home[member] for member in forced)
        if self.stands(forced) or trial in self.tried:
            return False
        self.tried.add(trial)
        self.former = {}
        self.descend(self.install([forced]), frozen=forced)
        self.descend(self.home[moved] for moved in list(self.former))
        before = sum(map(self.saved, set(self.former.values())))
        after = sum(map(self.saved, {self.home[moved] for moved in self.former}))
        if after > before + self.noise:
            return True
        for moved, home in self.former.items():
            self.home[moved] = home
        return False

    def grown(self, attribute: int) -> Members:
        """A good set around an attribute, with random regard for what its members leave behind."""
        chance = self.random
        members, regard = self.single[attribute], chance.random()
        if (neighbors := list(self.joiners(members))) and chance.random() < _BORROWING:
            lender = sorted(self.home[chance.choice(neighbors[: _JOINERS // 2])])
            members |= {*chance.sample(lender, min(chance.randint(1, len(lender)), self.most - 1))}
        # A few random members lead to sets, such as parities, in which no pair gains.
        while len(members) < self.most and chance.random() < _ONE_MORE:
            joiners = [] if chance.random() < _ANY_ATTRIBUTE else list(self.joiners(members))
            members |= self.single[chance.choice(joiners or range(len(self.home)))]
        while gaining := [each for each in self.joiners(members).items() if each[1] > 0]:
            worth, joiner = max((gain - regard * self.loss(each), each) for each, gain in gaining)
            if worth <= 0 and chance.random() > _ONE_MORE:
                break
            members |= self.single[joiner]
        return members
