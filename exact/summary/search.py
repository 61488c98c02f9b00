"""Column generation, then a listing of the sets within the gap, then the choice among those.

docs/methods/summary.md has the argument. One round is a `Generate` task, a `Price` task for each part
of the listing, and a `Conclude` task.
"""

import math
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.entropy.counting.bitsets import pack_columns
from gapless.exact.entropy.counting.partition import new_partition
from gapless.exact.summary.beam import Beam
from gapless.exact.summary.costs import Instance, Members, Pool
from gapless.exact.summary.packing import Packing, best_packing, first_fit
from gapless.exact.summary.pricing import Branch, Pricer
from gapless.exact.summary.relaxation import raised, reduced_gains, relax
from gapless.heuristics.summary.local import improvements
from gapless.problems.summary.problem import Summary
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Search, Task
from gapless.search.turn import Turn

PROOF = "column generation"
SECOND = 1000 * MILLISECOND

# The beam's first width, its last, and the factor by which it widens once it finds nothing.
_NARROWEST, _WIDEST, _WIDENING = 8, 512, 8
# A wider sweep may take this share of a listing's effort, up to a limit.
_SWEEP_SHARE, _MOST_SWEEP_EFFORT = 0.05, SECOND
# Generation hands over to exact pricing after this many sweeps or this effort, whatever it finds.
_MOST_SWEEPS, _MOST_GENERATION_EFFORT = 60, 5 * SECOND
# The pool takes in this many sets from a sweep, and five times as many from a listing.
_LEAST_INTAKE, _INTAKE_AN_ATTRIBUTE = 200, 2
# Where counting all pairs takes this long, sweeps are slow, and the local search goes first.
_SLOW_PAIRS = 10 * MILLISECOND
# The local search's rounds without a gain, and its counted seconds then and beside a long listing.
_PATIENCE, _QUICK_SECONDS, _THOROUGH_SECONDS = 3, 0.5, 2
# A set that the relaxation takes this much of is a seed for the beam.
_LEAST_TAKEN = 0.01
# A reduced gain up to this share of the prices' sum counts as none.
_SLIGHT = 1e-7
# The listing reaches this many gaps down, so that it still suffices if the prices rise a little.
_REACH = 1.05
# Each time that this many sets are listed, the threshold rises.
_MOST_LISTED = 100_000
# CP-SAT's first trial has this many sets, or one an attribute, and this effort.
_TRIAL_SETS, _TRIAL_EFFORT = 3000, SECOND
# A listing that takes longer than the delay shares its effort with listings at safer prices.
_DELAY = 200 * MILLISECOND
# They get little if it is short enough to end within the default limit.
_SHORT_LISTING, _SHARE_BESIDE_SHORT, _SHARE_BESIDE_LONG = 100 * SECOND, 0.1, 1.0
# Each of those closes a share of the distance between the bound and the relaxation. The share
# doubles after a listing that took less than twice the effort of the one before, or next to none.
# It halves after one that took four times that.
_FIRST_STEP, _LONGEST_STEP, _SLIGHT_EFFORT = 0.01, 0.3, 20 * MILLISECOND


class Listing(NamedTuple):
    """A search for all sets with a reduced gain above `threshold`. Its facts go by its `name`."""

    name: tuple[int, ...]
    prices: Floats
    threshold: float


class Generate(NamedTuple):
    round: int
    pool: Pool


class Price(NamedTuple):
    listing: Listing
    branch: Branch


class Conclude(NamedTuple):
    listing: Listing
    pool: Pool


class Improve(NamedTuple):
    """Look for a better solution, with the widest beam and the local search."""

    pool: Pool


class Tighten(NamedTuple):
    """Prove a bound from prices between the safe ones and the relaxation's, `relaxed`."""

    relaxed: Listing
    # The last such listing, its step, and the effort of the one before it.
    finished: Listing | None
    step: float
    earlier_effort: float


class ColumnGeneration(Search[Summary]):
    frees_gil = True
    pauses = True

    def roots(self) -> Iterable[Open]:
        return [Task(Generate(0, {}))]

    def proof(self, known: Mapping[Hashable, Any]) -> str:
        return PROOF

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        return max(old, new) if isinstance(key, tuple) and key[0] == "threshold" else new

    def expand(self, node: Any, turn: Turn) -> Expansion:
        instance = turn.shared("instance", None, lambda: Instance(self.problem))
        return _STEPS[type(node)](node, instance, turn)


def _generate(node: Generate, instance: Instance, turn: Turn) -> Expansion:
    """Solve the relaxation as far as heuristic pricing can, and start the listing."""
    turn.prove(_safe_prices(instance, turn).sum() + instance.noise, "the chain rule")
    yield (all_attributes := float(instance.costs.efforts.sum()))
    pool = node.pool | instance.pool_of(turn.solution)
    if node.round == 0 and all_attributes * instance.size > _SLOW_PAIRS:
        yield _local_search(_QUICK_SECONDS, instance, turn)
        pool |= instance.pool_of(turn.solution)
    listing_effort = turn.known.get(("effort", (node.round - 1,)), instance.unpruned_effort)
    allowance = min(_SWEEP_SHARE * listing_effort, _MOST_SWEEP_EFFORT)
    prices = yield from _sweeps(pool, allowance, _MOST_GENERATION_EFFORT, instance, turn)
    yield from _trials(pool, prices, instance, turn)
    gap = max(prices.sum() - (turn.cutoff or 0), 0)
    threshold = -float(_REACH * gap + _SLIGHT * prices.sum() + 2 * instance.noise)
    listing = Listing((node.round,), prices, threshold)
    share = _SHARE_BESIDE_SHORT if listing_effort < _SHORT_LISTING else _SHARE_BESIDE_LONG
    methods = [
        _lister(listing, instance),
        Method([Task(Tighten(listing, None, _FIRST_STEP, 0.0))], share, _DELAY, proves=False),
    ]
    if listing_effort >= _SHORT_LISTING:
        methods.append(Method([Task(Improve(pool))], share, _DELAY, proves=False))
    yield Race(methods, then=[Task(Conclude(listing, pool))])


def _sweeps(
    pool: Pool, allowance: float, most_effort: float, instance: Instance, turn: Turn
) -> Generator[float, None, Floats]:
    """Add to the pool until the beam finds no set that saves more than its prices. Returns those.

    The beam widens while a sweep stays within the `allowance`.
    No set ever leaves. At a degenerate optimum, the same ones would come and go without end.
    """
    beam, width, hardest_sweep = Beam(instance), _NARROWEST, 0.0
    pool |= beam.parts(instance.pool_of(turn.solution))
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
        if reduced_gains(found, prices).max(initial=0) <= _SLIGHT * prices.sum():
            if width == _WIDEST or _WIDENING * hardest_sweep > allowance:
                break
            width *= _WIDENING
        new = {members: saved for members, saved in found.items() if members not in pool}
        pool |= _best_of(new, prices, _intake(instance))
    return raised(prices, pool)


def _lister(listing: Listing, instance: Instance) -> Method:
    return Method([Task(Price(listing, Branch((), tuple(reversed(range(instance.size))))))])


def _price(node: Price, instance: Instance, turn: Turn) -> Expansion:
    listing, name = node.listing, node.listing.name
    columns = turn.shared("columns", None, lambda: pack_columns(instance.data))
    pricer = turn.own("pricer", None, lambda: Pricer(instance, columns))
    threshold = turn.known.get(("threshold", name), listing.threshold)
    found, left, effort = pricer.search(
        node.branch, listing.prices, threshold, turn.effort, turn.budget.flag
    )
    turn.spend(effort)
    turn.tally(("effort", name), effort)
    if found:
        turn.learn(("found", name, tuple(node.branch)), found)
        turn.tally(("listed", name, threshold), len(found))
        if turn.known["listed", name, threshold] > _MOST_LISTED:
            median = float(np.median(reduced_gains(found, listing.prices)))
            turn.learn(("threshold", name), max(median, threshold))
    return [Task(Price(listing, branch)) for branch in left]


def _outcome(listing: Listing, instance: Instance, turn: Turn) -> tuple[Pool, Floats, float]:
    """The listed sets, prices that no set exceeds, and the least loss of a set that is unlisted."""
    found: Pool = {}
    for key in turn.known:
        if isinstance(key, tuple) and key[:2] == ("found", listing.name):
            found |= turn.known[key]
    threshold = turn.known.get(("threshold", listing.name), listing.threshold)
    # An unlisted set has two members or more to share its reduced gain.
    prices = raised(listing.prices + max(threshold, 0) / 2, found)
    turn.prove(prices.sum() + instance.noise, PROOF)
    return found, prices, max(-threshold, 0)


def _conclude(node: Conclude, instance: Instance, turn: Turn) -> Expansion:
    """Choose among the listed sets, or go into another round if the prices were too low."""
    found, prices, unlisted_loss = _outcome(node.listing, instance, turn)
    yield 0
    with_unlisted = prices.sum() - unlisted_loss + instance.noise
    rise = (prices - node.listing.prices).sum()
    next_round = node.listing.name[0] + 1
    if turn.wants(with_unlisted) and rise > _SLIGHT * prices.sum():
        new = _best_of(found, node.listing.prices, 5 * _intake(instance))
        yield Task(Generate(next_round, node.pool | new))
        return
    if len(found) > 2 * _TRIAL_SETS:
        yield from _trials(found, prices, instance, turn)
    packing = _pack(found, prices, instance, turn, math.inf)
    if turn.wants(bound := max(packing.bound, with_unlisted)):
        turn.prove(bound + instance.noise, PROOF)
        turn.commit()
        yield Task(None, stuck=True)


def _tighten(node: Tighten, instance: Instance, turn: Turn) -> Expansion:
    step, effort = node.step, 0.0
    if node.finished:
        _outcome(node.finished, instance, turn)
        effort = turn.known["effort", node.finished.name]
        if effort < max(2 * node.earlier_effort, _SLIGHT_EFFORT):
            step = min(2 * step, _LONGEST_STEP)
        elif effort > 4 * node.earlier_effort:
            step /= 2
    relaxed, safe = node.relaxed.prices, _safe_prices(instance, turn)
    distance = min(safe.sum(), turn.bound or math.inf) - relaxed.sum()
    if distance <= _SLIGHT * safe.sum():
        return
    safety = (1 - step) * distance / (safe - relaxed).sum()
    name = (*(node.finished or node.relaxed).name, 0)
    listing = Listing(name, relaxed + safety * (safe - relaxed), 0.0)
    sequel = Task(Tighten(node.relaxed, listing, step, effort))
    yield Race([_lister(listing, instance)], then=[sequel])


def _improve(node: Improve, instance: Instance, turn: Turn) -> Expansion:
    pool = dict(node.pool)
    for allowance in (_WIDENING * _MOST_SWEEP_EFFORT, math.inf):
        yield _local_search(_THOROUGH_SECONDS, instance, turn)
        pool |= instance.pool_of(turn.solution)
        prices = yield from _sweeps(pool, allowance, math.inf, instance, turn)
        yield from _trials(pool, prices, instance, turn)


def _local_search(seconds: float, instance: Instance, turn: Turn) -> float:
    for sets in improvements(instance.problem, turn.budget, turn.solution, _PATIENCE, seconds):
        turn.offer(sets)
    return seconds * SECOND


def _safe_prices(instance: Instance, turn: Turn) -> Floats:
    return turn.shared("safe", None, lambda: instance.safe_prices(new_partition(instance.data)))


def _intake(instance: Instance) -> int:
    return _LEAST_INTAKE + _INTAKE_AN_ATTRIBUTE * instance.size


def _best_of(pool: Pool, prices: Floats, most: int) -> Pool:
    """The sets of the highest reduced gain a member. By the sum, the largest would crowd it."""
    entries = list(pool.items())
    gains = reduced_gains(pool, prices) / np.array([len(members) for members in pool])
    return dict(entries[index] for index in np.argsort(-gains, kind="stable")[:most])


def _trials(pool: Pool, prices: Floats, instance: Instance, turn: Turn) -> Iterator[float]:
    """Pack the pool's most promising sets. A better solution shortens all that follows."""
    most = max(_TRIAL_SETS, instance.size)
    for factor in (1, 4) if len(pool) > 2 * most else (1,):
        some = _best_of(pool, prices, factor * most)
        yield _pack(some, prices, instance, turn, factor * _TRIAL_EFFORT).effort


def _pack(pool: Pool, prices: Floats, instance: Instance, turn: Turn, effort: float) -> Packing:
    start = instance.pool_of(turn.solution)
    packing = best_packing(pool, raised(prices, start), start, turn.budget, effort)
    turn.offer(instance.restored(packing.sets))
    return packing


def _offer(sets: list[Members], pool: Pool, instance: Instance, turn: Turn) -> None:
    if turn.wants(math.fsum(pool[members] for members in sets)):
        turn.offer(instance.restored(sets))


_STEPS: dict[type, Callable[[Any, Instance, Turn], Expansion]] = {
    Generate: _generate,
    Price: _price,
    Conclude: _conclude,
    Tighten: _tighten,
    Improve: _improve,
}
