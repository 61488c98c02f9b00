"""Column generation, then a listing of the sets within the gap, then the choice among those.

docs/summary-proof.md has the argument. One round is a `Generate` task, a `Price` task for each part
of the listing, and a `Conclude` task.
"""

import math
from collections.abc import Hashable, Iterable, Mapping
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
from gapless.problems.summary.problem import Summary
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Search, Task
from gapless.search.turn import Turn

PROOF = "column generation"

# The beam's widths. The next is taken once one finds no set that saves more than its prices.
_WIDTHS = (8, 64)
# Generation hands over to exact pricing after this many sweeps, even if it still finds sets.
_MOST_SWEEPS = 60
# The relaxation keeps this many sets, and as many more in each further round. With fewer, sets
# come and go for many sweeps.
_LEAST_SETS, _SETS_AN_ATTRIBUTE = 2000, 10
# A set that the relaxation takes this much of is a seed for the beam.
_LEAST_TAKEN = 0.01
# A reduced gain up to this share of the prices' sum counts as none.
_SLIGHT = 1e-7
# The listing reaches this many gaps down, so that it still suffices if the prices rise a little.
_REACH = 1.05
# Each time that this many sets are listed, the threshold rises.
_MOST_LISTED = 100_000
# What CP-SAT may spend on a better solution before the listing, which that shortens.
_TRIAL_EFFORT = 1000 * MILLISECOND
# A listing that takes longer than the delay shares its effort with listings at safer prices.
_TIGHTENING_DELAY, _TIGHTENING_SHARE = 500 * MILLISECOND, 0.5
# Each of those aims to close this share of the distance between the bound and the relaxation.
_TIGHTENING_STEP = 0.1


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


class Tighten(NamedTuple):
    """Prove a bound from prices between the safe ones and the relaxation's, `relaxed`."""

    relaxed: Listing
    finished: Listing | None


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
        steps = {Generate: _generate, Price: _price, Conclude: _conclude, Tighten: _tighten}
        return steps[type(node)](node, instance, turn)  # type: ignore[no-any-return, operator]


def _generate(node: Generate, instance: Instance, turn: Turn) -> Expansion:
    """Solve the relaxation as far as heuristic pricing can, and start the listing."""
    turn.prove(_safe_prices(instance, turn).sum() + instance.noise, "the chain rule")
    yield float(instance.costs.efforts.sum())
    beam, widths = Beam(instance, turn.budget), list(_WIDTHS)
    pool = node.pool | instance.pool_of(turn.solution)
    capacity = _capacity(instance, node.round)
    for _ in range(_MOST_SWEEPS):
        prices, taken, effort = relax(pool, instance.size, turn.budget)
        yield effort
        sets = list(pool)
        by_taken = [sets[index] for index in np.argsort(-taken, kind="stable")]
        _offer(first_fit(by_taken), pool, instance, turn)
        seeds = by_taken[: np.count_nonzero(taken > _LEAST_TAKEN)]
        found = yield from beam.sweep(prices, seeds, widths[0])
        excess = reduced_gains(found, prices).max(initial=0)
        pool = _best_of(pool | found, prices, capacity) | {seed: pool[seed] for seed in seeds}
        if excess <= _SLIGHT * prices.sum():
            if len(widths) == 1:
                break
            del widths[0]
    prices, _, effort = relax(pool, instance.size, turn.budget)
    yield effort
    prices = raised(prices, pool)
    yield _pack(pool, prices, instance, turn, _TRIAL_EFFORT).effort
    gap = max(prices.sum() - (turn.cutoff or 0), 0)
    threshold = -float(_REACH * gap + _SLIGHT * prices.sum() + 2 * instance.noise)
    listing = Listing((node.round,), prices, threshold)
    tightening = Method(
        [Task(Tighten(listing, None))], _TIGHTENING_SHARE, _TIGHTENING_DELAY, proves=False
    )
    yield Race([_lister(listing, instance), tightening], then=[Task(Conclude(listing, pool))])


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
        capacity = _capacity(instance, next_round)
        yield Task(Generate(next_round, node.pool | _best_of(found, node.listing.prices, capacity)))
        return
    packing = _pack(found, prices, instance, turn, math.inf)
    if turn.wants(bound := max(packing.bound, with_unlisted)):
        turn.prove(bound + instance.noise, PROOF)
        turn.commit()
        yield Task(None, stuck=True)


def _tighten(node: Tighten, instance: Instance, turn: Turn) -> Expansion:
    if node.finished:
        _outcome(node.finished, instance, turn)
    relaxed, safe = node.relaxed.prices, _safe_prices(instance, turn)
    distance = min(safe.sum(), turn.bound or math.inf) - relaxed.sum()
    if distance <= _SLIGHT * safe.sum():
        return
    safety = (1 - _TIGHTENING_STEP) * distance / (safe - relaxed).sum()
    name = (*(node.finished or node.relaxed).name, 0)
    listing = Listing(name, relaxed + safety * (safe - relaxed), 0.0)
    yield Race([_lister(listing, instance)], then=[Task(Tighten(node.relaxed, listing))])


def _safe_prices(instance: Instance, turn: Turn) -> Floats:
    return turn.shared("safe", None, lambda: instance.safe_prices(new_partition(instance.data)))


def _capacity(instance: Instance, rounds: int) -> int:
    return (_LEAST_SETS + _SETS_AN_ATTRIBUTE * instance.size) * (rounds + 1)


def _best_of(pool: Pool, prices: Floats, count: int) -> Pool:
    """The sets of the highest reduced gain."""
    entries = list(pool.items())
    return dict(entries[i] for i in np.argsort(-reduced_gains(pool, prices), kind="stable")[:count])


def _pack(pool: Pool, prices: Floats, instance: Instance, turn: Turn, effort: float) -> Packing:
    start = instance.pool_of(turn.solution)
    packing = best_packing(pool, raised(prices, start), start, turn.budget, effort)
    turn.offer(instance.restored(packing.sets))
    return packing


def _offer(sets: list[Members], pool: Pool, instance: Instance, turn: Turn) -> None:
    if turn.wants(math.fsum(pool[members] for members in sets)):
        turn.offer(instance.restored(sets))
