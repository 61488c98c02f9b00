"""Forward selection: grow patterns one attribute at a time, keeping the best one or few."""

import math
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.errors import InputError
from gapless.exact.entropy.counting.partition import extensions, new_partition
from gapless.exact.entropy.counting.projection import Projection, project, relevant
from gapless.problems.entropy.patterns import TIE, Kind, Pattern
from gapless.problems.entropy.problem import Enumeration, LowestPatterns

# One attribute says little about what can grow from it, so a beam tries many at first.
STARTS = 500

Growable: TypeAlias = Enumeration | LowestPatterns


class Scored(NamedTuple):
    pattern: Pattern
    score: float


def greedy(problem: Growable, budget: Budget) -> Pattern | None:
    """Start from the lowest attribute, and add the one that raises the score least.

    Ties go to the lowest index: of the attribute, then of its parent.
    """
    return next(iter(grow(problem, budget, width=1)), None)


def beam(
    problem: Growable, budget: Budget, *, width: int = 32, starts: int = STARTS
) -> Pattern | None:
    """The greedy from `starts` attributes, keeping `width` patterns of each size.

    It never does worse than the greedy.
    """
    if min(width, starts) < 1:
        raise InputError("a beam's width and starts must be at least 1")
    found = grow(problem, budget, width=1)
    if budget.stopped:
        return next(iter(found), None)
    found += grow(problem, budget, width, starts)[:1]
    choose = min if problem.sense == "min" else max
    return choose(found, key=problem.score, default=None)


def grow(problem: Growable, budget: Budget, width: int, starts: int = STARTS) -> list[Pattern]:
    """The patterns that a beam of this width ends with, the best first."""
    if isinstance(problem, LowestPatterns):
        projection, length, limit, sign = (
            project(problem.data),
            problem.length,
            math.inf,
            problem.sign,
        )
    else:
        projection, length, limit, sign = relevant(problem), problem.most, problem.limit, 1
    extender = _Extender(projection, problem.kind, sign)
    # The greedy would take the constant attributes first, one by one, and there can be thousands.
    start = extender.constants(length) if width == 1 and sign > 0 else Pattern(())
    kept = [Scored(start, 0.0)]
    for size in range(len(start.nodes) + 1, length + 1):
        breadth = max(width, starts) if size == 1 and width > 1 else width
        grown = extender.best_extensions(kept, breadth, limit, budget)
        if not grown:
            break
        kept = grown
    patterns = [each.pattern for each in kept[:width]]
    if isinstance(problem, LowestPatterns) and len(patterns[0].nodes) < length:
        patterns = [extender.padded(patterns[0], length)]
    return [projection.restored(pattern) for pattern in patterns if pattern.nodes]


class _Extender:
    def __init__(self, projection: Projection, kind: Kind, sign: int) -> None:
        self.kind, self.sign = kind, sign
        self.original, self.entropies = projection.original, projection.data.entropies
        self.partition = new_partition(projection.data)
        self.everyone = np.arange(len(projection.data))
        self._leaf_costs: dict[tuple[int, ...], Floats] = {}

    def constants(self, most: int) -> Pattern:
        """The attributes without entropy, by index. In a tree all hang on the first."""
        order = np.argsort(self.original)
        nodes = order[self.entropies[order] == 0][:most].tolist()
        return self._with(self._with(Pattern(()), -1, *nodes[:1]), 0, *nodes[1:])

    def best_extensions(
        self, kept: list[Scored], width: int, limit: float, budget: Budget
    ) -> list[Scored]:
        """The best distinct patterns of the next size. A stop leaves none, past the first size."""
        places, attributes, scores = [], [], []
        for pattern, score in kept:
            if pattern.nodes and budget.expired():
                return []
            unused = np.ones(len(self.everyone), dtype=bool)
            unused[list(pattern.nodes)] = False
            for parent, extended in self._extensions(pattern, score):
                if pattern.nodes and budget.stopped:
                    return []
                chosen = self._best_few(extended, unused & (extended <= limit), width)
                places += [(pattern, parent)] * len(chosen)
                attributes += chosen.tolist()
                scores += extended[chosen].tolist()
        grown: dict[object, Scored] = {}
        for index in self._best_first(np.array(scores), np.array(attributes, dtype=np.int64)):
            smaller, parent = places[index]
            pattern = self._with(smaller, parent, attributes[index])
            grown.setdefault(pattern.identity(self.kind), Scored(pattern, scores[index]))
            if len(grown) == width:
                break
        return list(grown.values())

    def padded(self, pattern: Pattern, length: int) -> Pattern:
        """Fill up a pattern that a stop cut short, with the attributes that are best alone."""
        used = set(pattern.nodes)
        unused = [node for node in self.everyone[:: -self.sign].tolist() if node not in used]
        return self._with(pattern, 0, *unused[: length - len(used)])

    def _with(self, pattern: Pattern, parent: int, *attributes: int) -> Pattern:
        parents = () if self.kind == "set" else pattern.parents + (parent,) * len(attributes)
        return Pattern(pattern.nodes + attributes, parents)

    def _extensions(self, pattern: Pattern, score: float) -> Iterator[tuple[int, Floats]]:
        """For each place of a new node, the score with each attribute there."""
        nodes = pattern.nodes
        if not nodes:
            yield -1, self.entropies
        elif self.kind == "set":
            yield -1, extensions(self.partition, nodes, self.everyone)
        else:
            children = pattern.children()
            for position in np.argsort(self.original[list(nodes)]).tolist():
                # A leaf costs the same on every constant, so a constant root stands for them all.
                if position and self.entropies[nodes[position]] == self.entropies[nodes[0]] == 0:
                    continue
                siblings = children[position] if self.kind == "u-tree" else []
                family = (*(nodes[sibling] for sibling in siblings), nodes[position])
                yield position, score + self._leaf_cost(family)

    def _leaf_cost(self, family: tuple[int, ...]) -> Floats:
        """H(c) - I(parent; c | siblings) for each new leaf c, with the parent last in `family`."""
        if family not in self._leaf_costs:
            among_siblings = extensions(self.partition, family[:-1], self.everyone)
            parent_after = extensions(self.partition, family, self.everyone) - among_siblings
            # A sibling that joins again adds nothing, so H(siblings) is at hand.
            parent_before = parent_after[family[0]] if family[1:] else self.entropies[family[0]]
            self._leaf_costs[family] = self.entropies + parent_after - parent_before
        return self._leaf_costs[family]

    def _best_few(self, scores: Floats, allowed: Bools, width: int) -> Ints:
        """The best allowed attributes. Only those that may tie with one of them are sorted."""
        chosen = np.flatnonzero(allowed)
        if len(chosen) > width:
            costs = self.sign * scores[chosen]
            chosen = chosen[costs <= np.partition(costs, width - 1)[width - 1] + len(costs) * TIE]
        return chosen[self._best_first(scores[chosen], chosen)[:width]]

    def _best_first(self, scores: Floats, attributes: Ints) -> Ints:
        """An order by score, with ties by the attribute's index and then as they come."""
        if len(scores) < 2:
            return np.arange(len(scores))
        order = np.argsort(self.sign * scores, kind="stable")
        tie_group = np.zeros(len(order), dtype=np.int64)
        tie_group[order[1:]] = np.cumsum(np.abs(np.diff(scores[order])) > TIE)
        return np.lexsort((self.original[attributes], tie_group))
