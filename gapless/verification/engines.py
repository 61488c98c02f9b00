"""Which exact solvers can prove a claim again, and which of them are a second opinion."""

import math
from functools import partial
from typing import Any

from gapless import registry
from gapless.core.problem import Problem
from gapless.core.result import ExactRun
from gapless.solving.solvers import Choice, Solver, find_solver

# `auto` is made of the method `search`, where there is one.
_ONE_ENGINE = {"auto", "search"}
# Methods that more than one solver of a problem may end up using.
_SHARED_METHODS = ("SAT", "CP-SAT", "exhaustion", "column generation")
# These go first among the others, as they share least with the search.
_PLAINEST = ("exhaustive", "levelwise", "cpsat")
# Groupings that exhaustion scores in a second, and patterns that a listing does, at the very most.
_GROUPINGS_A_SECOND = 3e8
_PATTERNS_A_SECOND = 1e7
_CALLS_A_SECOND = 3e5  # Of a measure that is not compiled.


def engines(problem: Problem[Any], first: Choice | None, claimant: Choice | None) -> list[Solver]:
    """`first` if given, the default solver, and the others of its package; or else `claimant`."""
    key = "grouping/table" if problem.variant == "split" else problem.key()
    table, default = registry.solvers["exact"][key], registry.solvers["exact"][key].first()
    choices = [first, default or claimant]
    if default:
        origins = {name: entry.origin for name in table.loaded() if (entry := table.entry(name))}
        others = [name for name in origins if name != default and origins[name] == origins[default]]
        choices += sorted(others, key=lambda name: (*_PLAINEST, name).index(name))
    solvers = [solver for each in choices if each and (solver := find_solver("exact", key, each))]
    if problem.variant == "split":
        from gapless.exact.induction.splits import optimal_split

        return [Solver(each.name, partial(optimal_split, each.prove)) for each in solvers]
    return solvers


def made_the_claim(engine: str, claimed: ExactRun | None, proof: str | None = None) -> bool:
    """`proof` is the engine's, once it has one. Two solvers may have used the same method."""
    if claimed is None:
        return False
    if engine == claimed.solver or {engine, claimed.solver} <= _ONE_ENGINE:
        return True
    # 'SAT: no coloring with 6 colors' is a proof by SAT.
    method, claimed_method = ((text or "").partition(":")[0] for text in (proof, claimed.proof))
    return method == claimed_method and method in _SHARED_METHODS


def hopeless(engine: str, problem: Any, count: int | None, seconds: float) -> bool:
    """Whether an engine that visits every candidate is sure to need more than `seconds`."""
    if engine == "exhaustive" and problem.variant == "table":
        from gapless.exact.grouping.partitions import partition_counts
        from gapless.heuristics.grouping.shared.posing import axes_of

        sides = (partition_counts(axis)[axis.fewest : axis.most + 1] for axis in axes_of(problem))
        speed = _GROUPINGS_A_SECOND if problem.measure.compiled else _CALLS_A_SECOND
        return bool(math.prod(side.sum() for side in sides) > speed * seconds)
    return engine in ("levelwise", "sat") and (count or 0) > _PATTERNS_A_SECOND * seconds
