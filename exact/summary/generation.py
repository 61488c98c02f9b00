"""The heuristic part of a round: it grows the pool, and finds prices and solutions."""

import math
from collections.abc import Generator, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.summary.beam import Beam
from gapless.exact.summary.costs import Instance, Members, Pool
from gapless.exact.summary.packing import Packing, best_packing, first_fit
from gapless.exact.summary.relaxation import SLIGHT, raised, reduced_gains, relax
from gapless.heuristics.summary.local import improvements
from gapless.search.tasks import MILLISECOND, Expansion
from gapless.search.turn import Turn

SECOND = 1000 * MILLISECOND

# The beam's first width, its last, and the factor by which it widens once it finds nothing.
_NARROWEST, _WIDEST, _WIDENING = 8, 512, 8
# A wider sweep may take this share of a listing's effort, up to a limit.
_SWEEP_SHARE, _MOST_SWEEP_EFFORT = 0.05, SECOND
# Generation hands over to exact pricing after this many sweeps or this effort, whatever it finds.
_MOST_SWEEPS, _MOST_GENERATION_EFFORT = 60, 5 * SECOND
# The pool takes in this many sets from a sweep.
_LEAST_INTAKE, _INTAKE_AN_ATTRIBUTE = 200, 2
# Where counting all pairs takes this long, sweeps are slow, and the local search goes first.
_SLOW_PAIRS = 10 * MILLISECOND
# The local search's rounds without a gain, and its counted seconds then and beside a long listing.
_PATIENCE, _QUICK_SECONDS, _THOROUGH_SECONDS = 3, 0.5, 2
# A set that the relaxation takes this much of is a seed for the beam.
_LEAST_TAKEN = 0.01
# CP-SAT's first trial has this many sets, or one an attribute, and this effort.
_TRIAL_SETS, _TRIAL_EFFORT = 3000, SECOND


class Improve(NamedTuple):
    """Look for a better solution, with the widest beam and the local search."""

    pool: Pool


def generate(
    pool: Pool, listing_effort: float, instance: Instance, turn: Turn
) -> Generator[float, None, Floats]:
    """Add to the pool, with an effort that suits the listing to come. Returns its prices."""
    if not pool and instance.costs.efforts.sum() * instance.size > _SLOW_PAIRS:
        yield _local_search(_QUICK_SECONDS, instance, turn)
    allowance = min(_SWEEP_SHARE * listing_effort, _MOST_SWEEP_EFFORT)
    prices = yield from _sweeps(pool, allowance, _MOST_GENERATION_EFFORT, instance, turn)
    yield from _trials(pool, prices, instance, turn)
    return prices


def improve(node: Improve, instance: Instance, turn: Turn) -> Expansion:
    pool = dict(node.pool)
    for allowance in (_WIDENING * _MOST_SWEEP_EFFORT, math.inf):
        yield _local_search(_THOROUGH_SECONDS, instance, turn)
        prices = yield from _sweeps(pool, allowance, math.inf, instance, turn)
        yield from _trials(pool, prices, instance, turn)


def choose(
    pool: Pool, prices: Floats, instance: Instance, turn: Turn
) -> Generator[float, None, float]:
    """Offer the pool's best packing. Returns a bound on any that is better."""
    if len(pool) > 2 * _TRIAL_SETS:
        yield from _trials(pool, prices, instance, turn)
    return _pack(pool, prices, instance, turn, math.inf).bound


def intake(instance: Instance) -> int:
    return _LEAST_INTAKE + _INTAKE_AN_ATTRIBUTE * instance.size


def best_of(pool: Pool, prices: Floats, most: int) -> Pool:
    """The sets of the highest reduced gain a member. By the sum, the largest would crowd it."""
    entries = list(pool.items())
    gains = reduced_gains(pool, prices) / np.array([len(members) for members in pool])
    return dict(entries[index] for index in np.argsort(-gains, kind="stable")[:most])


def _sweeps(
    pool: Pool, allowance: float, most_effort: float, instance: Instance, turn: Turn
) -> Generator[float, None, Floats]:
    """Add to the pool until the beam finds no set that saves more than its prices. Returns those.

    The beam widens while a sweep stays within the `allowance`.
    No set ever leaves. At a degenerate optimum, the same ones would come and go without end.
    """
    beam, width, hardest_sweep = Beam(instance), _NARROWEST, 0.0
    incumbent = instance.pool_of(turn.solution)
    pool |= incumbent | beam.parts(incumbent)
    for sweeps in count():
        prices, taken, effort = relax(pool, instance.size, turn.budget)
        most_effort -= effort
        yield effort
        sets = list(pool)
        by_taken = [sets[index] for index in np.argsort(-taken, kind="stable")]
        _offer(first_fit(by_taken), pool, instance, turn)
        if sweeps == _MOST_SWEEPS or beam.effort > most_effort:
            break
        seeds, before = by_taken[: np.count_nonzero(taken > _LEAST_TAKEN)], beam.effort
        found = yield from beam.sweep(prices, seeds, width)
        hardest_sweep = max(hardest_sweep, beam.effort - before)
        if reduced_gains(found, prices).max(initial=0) <= SLIGHT * prices.sum():
            if width == _WIDEST or _WIDENING * hardest_sweep > allowance:
                break
            width *= _WIDENING
        new = {members: saved for members, saved in found.items() if members not in pool}
        pool |= best_of(new, prices, intake(instance))
    return raised(prices, pool)


def _local_search(seconds: float, instance: Instance, turn: Turn) -> float:
    for sets in improvements(instance.problem, turn.budget, turn.solution, _PATIENCE, seconds):
        turn.offer(sets)
    return seconds * SECOND


def _trials(pool: Pool, prices: Floats, instance: Instance, turn: Turn) -> Iterator[float]:
    """Pack the pool's most promising sets. A better solution shortens all that follows."""
    most = max(_TRIAL_SETS, instance.size)
    for factor in (1, 4) if len(pool) > 2 * most else (1,):
        some = best_of(pool, prices, factor * most)
        yield _pack(some, prices, instance, turn, factor * _TRIAL_EFFORT).effort


def _pack(pool: Pool, prices: Floats, instance: Instance, turn: Turn, effort: float) -> Packing:
    start = instance.pool_of(turn.solution)
    packing = best_packing(pool, raised(prices, start), start, turn.budget, effort)
    turn.offer(instance.restored(packing.sets))
    return packing


def _offer(sets: list[Members], pool: Pool, instance: Instance, turn: Turn) -> None:
    if turn.wants(math.fsum(pool[members] for members in sets)):
        turn.offer(instance.restored(sets))
