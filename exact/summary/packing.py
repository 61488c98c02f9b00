"""Chooses disjoint sets from a pool: by a short search if that settles it, or else by CP-SAT.

A partition saves the sum of all prices, less its sets' losses. A set's loss is its members' prices
less what it saves. Losses are far smaller than savings, so CP-SAT can have them to many digits.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.problem import tolerance
from gapless.exact.summary.costs import Members, Pool, less_one
from gapless.exact.summary.relaxation import reduced_gains

# The sets that the short search may try, which takes a fraction of the time to import CP-SAT.
_MOST_TRIES = 200_000
# All whole losses together stay below this, as CP-SAT's sums must fit in 64 bits.
_LARGEST_SUM = 2.0**60
# The share of the tolerance that rounding a partition's losses may take.
_ROUNDING_SHARE = 0.1
# The linear relaxation does the work, and the losses have pruned what presolve would.
_SETTINGS = {"linearization_level": 2, "cp_model_presolve": False, "cp_model_probing_level": 0}
# Stacking a child takes as long as this many tries.
_TRIES_A_CHILD = 10
# In nanoseconds, about: a try, and one of CP-SAT's deterministic seconds.
_TRY_EFFORT, _SECOND = 100, 1e9


class Packing(NamedTuple):
    """The best sets found. No packing from the pool saves more than both these and `bound`."""

    sets: list[Members]
    bound: float
    effort: float


def first_fit(sets: Iterable[Members]) -> list[Members]:
    """Each set in turn that is disjoint from those taken."""
    taken: list[Members] = []
    covered: set[int] = set()
    for members in sets:
        if covered.isdisjoint(members):
            taken.append(members)
            covered.update(members)
    return taken


def best_packing(
    pool: Pool, prices: Floats, start: Pool, budget: Budget, effort: float = math.inf
) -> Packing:
    """Improve on the packing `start`. No set of the pool may save more than its prices."""
    total, value = math.fsum(prices), math.fsum(start.values())
    gap = total - value
    sets = pool | start | {(attribute,): 0.0 for attribute in range(len(prices))}
    first = first_fit([*start, *((attribute,) for attribute in range(len(prices)))])
    kept = set(first)
    losses = {
        members: loss
        for members, loss in zip(sets, (-reduced_gains(sets, prices)).tolist(), strict=True)
        if members in kept or (loss < gap and not _is_dominated(members, sets))
    }
    chosen, tries = _short_search(losses, first, len(prices))
    if tries <= _MOST_TRIES:
        return Packing(chosen, -math.inf, _TRY_EFFORT * tries)
    allowed_rounding = _ROUNDING_SHARE * tolerance(total, value)
    chosen, least_loss, spent = _cpsat(losses, chosen, allowed_rounding, budget, effort)
    return Packing(chosen, total - least_loss, spent)


def _is_dominated(members: Members, pool: Pool) -> bool:
    """Whether the set is known to save as much without one of its members."""
    return any(pool.get(each, -math.inf) >= pool[members] for each in less_one(members))


def _short_search(
    losses: dict[Members, float], first: list[Members], attributes: int
) -> tuple[list[Members], int]:
    """Depth first, covering the attribute with the fewest sets next. Also returns its tries."""
    holders = np.bincount([a for members in losses for a in members], minlength=attributes)
    rank = np.argsort(np.argsort(holders, kind="stable")).tolist()
    options: list[list[tuple[float, int, Members]]] = [[] for _ in range(attributes)]
    for members in sorted(losses, key=losses.__getitem__):
        ranks = [rank[attribute] for attribute in members]
        options[min(ranks)].append((losses[members], sum(1 << r for r in ranks), members))
    best, least, tries = first, math.fsum(losses[members] for members in first), 0
    stack: list[tuple[float, int, list[Members]]] = [(0.0, 0, [])]
    while stack and tries <= _MOST_TRIES:
        lost, covered, chosen = stack.pop()
        if lost >= least:
            continue
        uncovered = (~covered & (covered + 1)).bit_length() - 1
        if uncovered == attributes:
            best, least = chosen, lost
            continue
        children = [
            (lost + loss, covered | mask, [*chosen, members])
            for loss, mask, members in options[uncovered]
            if not mask & covered and lost + loss < least
        ]
        stack += reversed(children)
        tries += len(options[uncovered]) + _TRIES_A_CHILD * (len(children) + 1)
    return best, tries


def _cpsat(
    losses: dict[Members, float],
    first: list[Members],
    allowed_rounding: float,
    budget: Budget,
    effort: float,
) -> tuple[list[Members], float, float]:
    """The best partition found, a lower bound on the loss of any better one, and the effort."""
    from ortools.sat.python import cp_model

    from gapless.exact.cpsat import run_cpsat

    model, hinted = cp_model.CpModel(), set(first)
    taken = {members: model.new_bool_var("") for members in losses}
    holders: dict[int, list[cp_model.IntVar]] = {}
    for members, variable in taken.items():
        model.add_hint(variable, members in hinted)
        for attribute in members:
            holders.setdefault(attribute, []).append(variable)
    for variables in holders.values():
        model.add_exactly_one(variables)
    # Each loss is rounded down, by less than 1 / scale, and a partition has a set an attribute.
    fine = len(holders) / allowed_rounding
    scale = min(fine, _LARGEST_SUM / (1 + sum(map(abs, losses.values()))))
    whole = [math.floor(scale * loss) for loss in losses.values()]
    model.minimize(cp_model.LinearExpr.weighted_sum(list(taken.values()), whole))
    run = run_cpsat(model, budget, max_deterministic_time=effort / _SECOND, **_SETTINGS)
    if run.bound is None:
        return first, 0.0, 0.0
    chosen = [members for members, variable in taken.items() if run.solver.value(variable)]
    least_loss = math.inf if run.finished and scale == fine else run.bound / scale
    return chosen, least_loss, _SECOND * run.solver.deterministic_time
