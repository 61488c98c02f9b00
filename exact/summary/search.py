"""Column generation, then a listing of the sets within the gap, then the choice among those.

docs/methods/summary.md has the argument. One round is a `Generate` task, a `Price` task for each
part of the listing, and a `Conclude` task.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any, NamedTuple

from gapless.exact.summary.costs import Instance, Pool
from gapless.exact.summary.generation import (
    SECOND,
    Improve,
    best_of,
    choose,
    generate,
    improve,
    intake,
)
from gapless.exact.summary.listing import (
    PROOF,
    Price,
    PricingPass,
    Tighten,
    lister,
    outcome,
    price,
    safe_prices,
    tighten,
)
from gapless.exact.summary.relaxation import SLIGHT
from gapless.problems.summary.problem import Summary
from gapless.search.tasks import MILLISECOND, Expansion, Method, Open, Race, Search, Task
from gapless.search.turn import Turn

# The pool takes in as many sets from a listing as from this many sweeps.
_SWEEPS_A_LISTING = 5
# The listing reaches this many gaps down, so that it still suffices if the prices rise a little.
_REACH = 1.05
# A listing that takes longer than the delay shares its effort with listings at safer prices.
_DELAY = 200 * MILLISECOND
# They get little if it is short enough to end within the default limit.
_SHORT_LISTING, _SHARE_BESIDE_SHORT, _SHARE_BESIDE_LONG = 100 * SECOND, 0.1, 1.0


class Generate(NamedTuple):
    round: int
    pool: Pool


class Conclude(NamedTuple):
    listing: PricingPass
    pool: Pool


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
    turn.prove(safe_prices(instance, turn).sum() + instance.noise, "the chain rule")
    yield float(instance.costs.efforts.sum())
    pool = dict(node.pool)
    listing_effort = turn.known.get(("effort", (node.round - 1,)), instance.unpruned_effort)
    prices = yield from generate(pool, listing_effort, instance, turn)
    gap = max(prices.sum() - (turn.cutoff or 0), 0)
    threshold = -float(_REACH * gap + SLIGHT * prices.sum() + 2 * instance.noise)
    listing = PricingPass((node.round,), prices, threshold)
    share = _SHARE_BESIDE_SHORT if listing_effort < _SHORT_LISTING else _SHARE_BESIDE_LONG
    methods = [
        lister(listing, instance),
        Method([Task(Tighten(listing))], share, _DELAY, proves=False),
    ]
    if listing_effort >= _SHORT_LISTING:
        methods.append(Method([Task(Improve(pool))], share, _DELAY, proves=False))
    yield Race(methods, then=[Task(Conclude(listing, pool))])


def _conclude(node: Conclude, instance: Instance, turn: Turn) -> Expansion:
    """Choose among the listed sets, or go into another round if the prices were too low."""
    found, prices, unlisted_loss = outcome(node.listing, instance, turn)
    yield 0
    with_unlisted = prices.sum() - unlisted_loss + instance.noise
    rise = (prices - node.listing.prices).sum()
    next_round = node.listing.name[0] + 1
    if turn.wants(with_unlisted) and rise > SLIGHT * prices.sum():
        new = best_of(found, node.listing.prices, _SWEEPS_A_LISTING * intake(instance))
        yield Task(Generate(next_round, node.pool | new))
        return
    all_listed = yield from choose(found, prices, instance, turn)
    if turn.wants(bound := max(all_listed, with_unlisted)):
        turn.prove(bound + instance.noise, PROOF)
        turn.commit()
        yield Task(None, stuck=True)


_STEPS: dict[type, Callable[[Any, Instance, Turn], Expansion]] = {
    Generate: _generate,
    Price: price,
    Conclude: _conclude,
    Tighten: tighten,
    Improve: improve,
}
