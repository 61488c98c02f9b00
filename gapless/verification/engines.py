"""Which exact solvers can prove a claim again, and which of them are a second opinion."""

import math
from functools import partial
from typing import Any

from gapless.problems.problem import Problem
from gapless.problems.result import ExactRun
from gapless.solving.registry import Solver, built_in, find_solver

# `auto` is made of the method `search`, where there is one.
_ONE_ENGINE = {"auto", "search"}
# The plainest methods first: they share least with the search.
_PREFERRED = ("auto", "exhaustive", "levelwise", "cpsat")
# Groupings that exhaustion scores in a second, and patterns that a listing does, at the very most.
_GROUPINGS_A_SECOND = 3e8
_PATTERNS_A_SECOND = 1e7
# Even two groups of this many categories are past counting.
_ENDLESS_SIDE = 100


def engines(problem: Problem[Any]) -> list[Solver]:
    """The default solver, and then the others."""
    if problem.variant == "split":
        return _split_engines()
    return _distinct(problem)


def _distinct(problem: Any) -> list[Solver]:
    names = built_in("exact", problem.name, problem.variant)
    ranks = {name: rank for rank, name in enumerate(_PREFERRED)}
    ordered = sorted(names, key=lambda name: ranks.get(name, len(ranks)))
    solvers = filter(None, (find_solver("exact", problem, name) for name in ordered))
    return list({solver.name: solver for solver in solvers}.values())


def _split_engines() -> list[Solver]:
    from gapless.exact.grouping.induction import optimal_split
    from gapless.problems.grouping.problem import GroupingProblem

    two_way = _distinct(GroupingProblem)
    return [Solver(each.name, partial(optimal_split, each.function)) for each in two_way]


def made_the_claim(engine: str, claimed: ExactRun, proof: str | None = None) -> bool:
    """`proof` is the engine's, once it has one. It shows which of its methods `auto` used."""
    if engine == claimed.solver or {engine, claimed.solver} <= _ONE_ENGINE:
        return True
    methods = {(text or "").partition(":")[0] for text in (proof, claimed.proof)}
    return "auto" in (engine, claimed.solver) and methods in ({"SAT"}, {"CP-SAT"})


def hopeless(engine: str, problem: Any, count: int | None, seconds: float) -> bool:
    """Whether an engine that visits every candidate is sure to need more than `seconds`."""
    if engine == "exhaustive" and problem.variant == "table":
        from gapless.heuristics.grouping.shared.posing import axes_of

        sides = axes_of(problem)
        return math.prod(map(_partitions, sides)) > _GROUPINGS_A_SECOND * seconds
    return engine in ("levelwise", "sat") and (count or 0) > _PATTERNS_A_SECOND * seconds


def _partitions(axis: Any) -> int:
    """How many partitions a side allows, by Stirling's recurrence; fewer on a very long side."""
    groups = range(axis.fewest, axis.most + 1)
    if axis.ordinals:
        return sum(math.comb(axis.ordinals - 1, count - 1) for count in groups)
    by_count = [1]
    for _ in range(min(len(axis.mass), _ENDLESS_SIDE)):
        joining = [count * ways for count, ways in enumerate(by_count)]
        by_count = [old + new for old, new in zip([*joining, 0], [0, *by_count], strict=True)]
    return sum(by_count[groups.start : groups.stop])
