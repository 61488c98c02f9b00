"""A listing as tasks of the search, and the series of listings that bounds a long run."""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.data import Floats
from gapless.exact.entropy.counting.bitsets import pack_columns
from gapless.exact.entropy.counting.partition import new_partition
from gapless.exact.summary.costs import Instance, Pool
from gapless.exact.summary.pricing import Branch, Pricer
from gapless.exact.summary.relaxation import SLIGHT, raised, reduced_gains
from gapless.search.tasks import MILLISECOND, Expansion, Method, Race, Task
from gapless.search.turn import Turn

PROOF = "column generation"

# Each time that this many sets are listed, the threshold rises.
_MOST_LISTED = 100_000
# A listing at safer prices closes a share of the distance between the bound and the
# relaxation. The share doubles after one that took less than twice the effort of the one before,
# or next to none, and halves after one that took four times as much.
_FIRST_STEP, _LONGEST_STEP, _SLIGHT_EFFORT = 0.01, 0.3, 20 * MILLISECOND


class PricingPass(NamedTuple):
    """A search for all sets with a reduced gain above `threshold`. Its facts go by its `name`."""

    name: tuple[int, ...]
    prices: Floats
    threshold: float


class Price(NamedTuple):
    listing: PricingPass
    branch: Branch


class Tighten(NamedTuple):
    """Prove a bound from prices between the safe ones and the relaxation's, `relaxed`."""

    relaxed: PricingPass
    # The last such listing, its step, and the effort of the one before it.
    finished: PricingPass | None = None
    step: float = _FIRST_STEP
    earlier_effort: float = 0.0


def lister(listing: PricingPass, instance: Instance) -> Method:
    return Method([Task(Price(listing, Branch((), tuple(reversed(range(instance.size))))))])


def price(node: Price, instance: Instance, turn: Turn) -> Expansion:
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
        turn.learn(("found", name, tuple(node.branch)), instance.precise(found))
        turn.tally(("listed", name, threshold), len(found))
        if turn.known["listed", name, threshold] > _MOST_LISTED:
            median = float(np.median(reduced_gains(found, listing.prices)))
            turn.learn(("threshold", name), max(median, threshold))
    return [Task(Price(listing, branch)) for branch in left]


def outcome(listing: PricingPass, instance: Instance, turn: Turn) -> tuple[Pool, Floats, float]:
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


def tighten(node: Tighten, instance: Instance, turn: Turn) -> Expansion:
    step, effort = node.step, 0.0
    if node.finished:
        outcome(node.finished, instance, turn)
        effort = turn.known["effort", node.finished.name]
        if effort < max(2 * node.earlier_effort, _SLIGHT_EFFORT):
            step = min(2 * step, _LONGEST_STEP)
        elif effort > 4 * node.earlier_effort:
            step /= 2
    relaxed, safe = node.relaxed.prices, safe_prices(instance, turn)
    distance = min(safe.sum(), turn.bound or math.inf) - relaxed.sum()
    if distance <= SLIGHT * safe.sum():
        return
    safety = (1 - step) * distance / (safe - relaxed).sum()
    name = (*(node.finished or node.relaxed).name, 0)
    listing = PricingPass(name, relaxed + safety * (safe - relaxed), 0.0)
    sequel = Task(Tighten(node.relaxed, listing, step, effort))
    yield Race([lister(listing, instance)], then=[sequel])


def safe_prices(instance: Instance, turn: Turn) -> Floats:
    return turn.shared("safe", None, lambda: instance.safe_prices(new_partition(instance.data)))
