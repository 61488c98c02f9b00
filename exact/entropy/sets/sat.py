"""Finds the border of the low sets with a SAT solver, whose UNSAT proves it complete.

There is one variable an attribute. A model is grown to a maximal low set, whose subsets are then
blocked, or shrunk to a minimal high one, whose supersets are.
"""

import math
from collections.abc import Iterator
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np
from pysat.card import CardEnc, EncType

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.exact.entropy.collector import Collector, lister
from gapless.exact.entropy.counting.partition import (
    extensions,
    joint_entropies,
    new_partition,
    stacked,
)
from gapless.exact.entropy.counting.projection import relevant
from gapless.exact.entropy.sets.minimal_high import minimal_rows
from gapless.exact.sat import new_solver, run_sat
from gapless.problems.entropy.patterns import Pattern
from gapless.problems.entropy.problem import Enumeration

PROOF = "UNSAT"
_BLOCK = 1 << 14
# A sequential counter propagates best, but grows with the count that it allows.
_LONGEST_COUNTER = 8
# Counting more attributes takes too many clauses to build between two polls.
MAX_COUNTED_ATTRIBUTES = 10_000


class Found(NamedTuple):
    """Maximal low sets, or minimal high ones, with their entropies."""

    low: bool
    sets: dict[Pattern, float]


def at_most(variables: list[int], most: int, top: int) -> tuple[list[list[int]], int]:
    """Clauses that allow only so many true variables, and the highest variable in use."""
    if most >= len(variables):
        return [], top
    encoding = EncType.seqcounter if most <= _LONGEST_COUNTER else EncType.kmtotalizer
    encoded = CardEnc.atmost(variables, most, top_id=top, encoding=encoding)
    return encoded.clauses, max(top, encoded.nv)


def is_encodable(problem: Enumeration) -> bool:
    attributes = len(relevant(problem).data)
    return problem.most == attributes or attributes <= MAX_COUNTED_ATTRIBUTES


class BorderSearch:
    """Yields each set of the border once. `complete` turns true with the solver's UNSAT."""

    def __init__(self, problem: Enumeration, budget: Budget) -> None:
        self.limit, self.most, self.budget = problem.limit, problem.most, budget
        self.partition = new_partition(relevant(problem).data)
        self.everyone = np.arange(len(relevant(problem).data))
        self.negligible = relevant(problem).data.negligible
        self.complete = False
        self._tried: set[tuple[int, ...]] = set()
        self._extended: set[tuple[int, ...]] = set()

    def __iter__(self) -> Iterator[Found]:
        variables = (self.everyone + 1).tolist()
        with new_solver() as solver:
            for clause in at_most(variables, self.most, len(variables))[0]:
                if self.budget.stopped:
                    return
                solver.add_clause(clause)
            # Small models are quick to shrink, and growing them costs little.
            solver.set_phases([-variable for variable in variables])
            while satisfiable := run_sat(solver, self.budget):
                seed = [each - 1 for each in solver.get_model()[: len(variables)] if each > 0]
                low = stacked(self.partition, seed)[-1] <= self.limit
                sets = self._grow(seed) if low else self._neighbors(self._shrink(seed))
                if self.budget.stopped:
                    return
                for pattern in sets:
                    solver.add_clause(self._blocking(pattern, low))
                yield Found(low, sets)
            self.complete = satisfiable is False

    def _blocking(self, pattern: Pattern, low: bool) -> list[int]:
        """Later models must go outside a low set, and must leave out part of a high one."""
        if low:
            return (np.delete(self.everyone, pattern.nodes) + 1).tolist()
        return [-node - 1 for node in pattern.nodes]

    def _grow(self, members: list[int]) -> dict[Pattern, float]:
        others = np.delete(self.everyone, members)
        entropy = stacked(self.partition, members)[-1]
        while len(members) < self.most and not self.budget.stopped:
            scores = extensions(self.partition, members, others)
            others, scores = others[scores <= self.limit], scores[scores <= self.limit]
            if not len(others):
                break
            # Attributes that the set determines can all join in one step.
            free = np.flatnonzero(scores <= entropy + self.negligible)[: self.most - len(members)]
            joining = free if len(free) else np.array([scores.argmin()])
            members, entropy = members + others[joining].tolist(), scores[joining[0]]
            others = np.delete(others, joining)
        return {Pattern(tuple(members)): float(entropy)}

    def _shrink(self, members: list[int]) -> list[int]:
        """The attribute that first takes a set past the limit is needed. Put it first, repeat."""
        for needed in range(len(members)):
            length = int(np.argmax(stacked(self.partition, members) > self.limit))
            if length <= needed or self.budget.stopped:
                return members[:needed]
            members = [*members[:needed], members[length - 1], *members[needed : length - 1]]
        return members

    def _neighbors(self, minimal: list[int]) -> dict[Pattern, float]:
        """A minimal high set, and the new ones that differ from it in one attribute.

        Each of them saves a call to the solver.
        """
        found = {}
        for base in combinations(sorted(minimal), max(len(minimal) - 1, 0)):
            if base in self._extended or self.budget.stopped:
                continue
            self._extended.add(base)
            scores = extensions(self.partition, base, self.everyone)
            high = {
                tuple(sorted((*base, other))): other
                for other in np.flatnonzero(scores > self.limit).tolist()
            }
            fresh = [key for key in high if key not in self._tried]
            self._tried.update(fresh)
            sets = np.array([(*base, high[key]) for key in fresh], dtype=np.int64)
            sets = sets.reshape(-1, len(base) + 1)
            for row in minimal_rows(sets, self.limit, self.partition, self.budget):
                found[Pattern(fresh[row])] = float(scores[sets[row, -1]])
        return found


def collect_border(found: Found, problem: Enumeration, collector: Collector) -> None:
    if found.low:
        collector.note_low(next(iter(found.sets)))
    if problem.border == ("maximal" if found.low else "minimal-high"):
        collector.add_patterns(found.sets)


@lister
def sat(problem: Enumeration, collector: Collector, budget: Budget) -> str | None:
    if not is_encodable(problem):
        raise InputError(
            f"with --max-size, --exact sat takes at most {MAX_COUNTED_ATTRIBUTES:,} attributes; "
            "use --exact search"
        )
    border = BorderSearch(problem, budget)
    earlier: list[frozenset[int]] = []
    for found in border:
        collect_border(found, problem, collector)
        if found.low and problem.border is None:
            maximal = frozenset(next(iter(found.sets)).nodes)
            for fixed, free in _new_subsets(maximal, earlier, budget):
                _collect_subsets(fixed, free, border, collector)
            earlier.append(maximal)
    return PROOF if border.complete else None


def _new_subsets(
    maximal: frozenset[int], earlier: list[frozenset[int]], budget: Budget
) -> Iterator[tuple[list[int], list[int]]]:
    """The subsets that lie in no earlier set, as disjoint blocks of fixed and free attributes."""
    open_blocks: list[tuple[list[int], frozenset[int], list[frozenset[int]]]]
    open_blocks = [([], maximal, earlier)]
    while open_blocks and not budget.expired():
        fixed, free, covering = open_blocks.pop()
        if not covering:
            yield fixed, sorted(free)
            continue
        # A new subset has an attribute outside each covering set. Branch on the first such one.
        outside = min((free - other for other in covering), key=len)
        for attribute in sorted(outside):
            free -= {attribute}
            still = [other for other in covering if attribute in other]
            open_blocks.append(([*fixed, attribute], free, still))


def _collect_subsets(
    fixed: list[int], free: list[int], border: BorderSearch, collector: Collector
) -> None:
    for added in range(0 if fixed else 1, len(free) + 1):
        if collector.problem.count_only:
            collector.tally({len(fixed) + added: math.comb(len(free), added)})
            continue
        subsets = ((*fixed, *chosen) for chosen in combinations(free, added))
        while not border.budget.stopped and (block := list(islice(subsets, _BLOCK))):
            sets = np.array(block)
            _, scores = joint_entropies(border.partition, sets, border.budget.flag)
            collector.add_sets(sets[np.isfinite(scores)], scores[np.isfinite(scores)])
