"""The compiled exact search, with what keeps a long run useful: better solutions and bounds."""

from collections.abc import Hashable, Iterable
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

from gapless.core.budget import Budget
from gapless.core.incumbent import Incumbent
from gapless.core.problem import TOLERANCE
from gapless.exact.grouping.by_blocks.ordinal_sides import Pinning
from gapless.exact.grouping.by_blocks.own_measure import search_uncompiled
from gapless.exact.grouping.by_shape.group_scores import Shapes
from gapless.exact.grouping.by_shape.sweep import Sweep
from gapless.exact.grouping.dinkelbach import Cutoff, free_bounds, offer_a_start
from gapless.exact.grouping.families import family_size
from gapless.exact.grouping.information.tasks import information_test
from gapless.exact.grouping.splitting import Pausing, StoppedError, left_by
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.local import LocalSearch
from gapless.heuristics.grouping.shared.one_side import adds_up_along_a_side
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import INFORMATION
from gapless.search.coordinator import run_search
from gapless.search.tasks import MILLISECOND, Expansion, Method, Race, Search, Task
from gapless.search.turn import Turn

MOST_GRID_BLOCKS = 12_000_000
# Smaller tables are solved in less time than a local search takes to start.
_FEW_CELLS, _FEW_ATOMS = 120, 4
# Larger ones begin with so many climbs, or so much effort in them.
_FIRST_CLIMBS, _FIRST_CLIMBS_EFFORT = 32, 100 * MILLISECOND
_BATCHES_PER_TASK = 4
# Past this size the proof's first step may be long, so it shares its effort from the start.
_MANY_CELLS = 1000
# The effort of starting a climb, beside the cells that it visits.
_CLIMB_EFFORT = 25_000
# The effort that better solutions get, and better bounds, for each unit that the proof gets.
_CLIMBING_SHARE = _TIGHTENING_SHARE = 0.15
# They start once the proof has had this much. Sooner, one turn would be more than their share.
_CLIMBING_DELAY, _TIGHTENING_DELAY = 60 * MILLISECOND, 2000 * MILLISECOND
# The part of the gap that each better bound closes. Larger steps soon cost as much as the proof.
_TIGHTENING = 1 / 8


def search(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    if adds_up_along_a_side(problem):
        from gapless.exact.grouping.one_side.search import search_one_side

        search_one_side(problem, best, budget)
        return
    if not problem.measure.compiled:
        search_uncompiled(problem, best, budget)
        return
    offer_a_start(problem, best, budget)
    table = TwoWay(problem, budget.seed)
    table.upper_bounds = free_bounds(problem, best, budget)
    if not (best.closed or budget.stopped):
        run_search(TwoWaySearch(table, Start(tightens=True)), best, budget)


def exceeds(problem: GroupingProblem, value: float, budget: Budget, seconds: float) -> bool | None:
    """Whether some grouping scores above `value`, or None if time runs out first.

    That is often far quicker to tell than the optimum is to find.
    """
    if problem.measure.compiled and not problem.trend_binds:
        table = TwoWay(problem, budget.seed, enough=value)
        if table.highest <= value:
            return False
        # A bound within the tolerance of the incumbent's cutoff would count as a tie.
        best = Incumbent(problem, cutoff=value - 2 * TOLERANCE)
        with budget.part(seconds) as part:
            run_search(TwoWaySearch(table, Start(at_least=value)), best, part)
    else:
        best = Incumbent(problem)
        with budget.part(seconds) as part:
            search(problem, best, part)
    if best.value is not None and best.value > value:
        return True
    return False if best.closed else None


class TwoWaySearch(Search[GroupingProblem]):
    """Each kind of node has its own `expand`."""

    frees_gil = True
    pauses = True

    def __init__(self, table: TwoWay, start: "Start") -> None:
        super().__init__(table.problem)
        self.table, self.start = table, start

    def roots(self) -> list[Task]:
        return [Task(self.start, self.table.highest)]

    def expand(self, node: Any, turn: Turn) -> Expansion:
        with suppress(StoppedError):
            if not self.table.has_enough(turn):
                yield from node.expand(self.table, turn)

    def merged(self, key: Hashable, old: Any, new: Any) -> Any:
        return merged_fact(key, old, new)


def merged_fact(key: Hashable, old: Any, new: Any) -> Any:
    return min(old, new) if isinstance(key, Shapes) else old


class Start(NamedTuple):
    """The whole search, for values above `at_least`. An easy one ends within this task."""

    at_least: float = -1.0
    tightens: bool = False

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        if table.highest <= Cutoff(table.problem, turn, self.at_least).value:
            return
        is_small = min(table.core.p.shape) <= _FEW_ATOMS or table.problem.size <= _FEW_CELLS
        if not is_small:
            yield from _first_climbs(table, turn)
        test = DinkelbachTest(self.at_least)
        is_large = table.problem.size > _MANY_CELLS
        if left := [Task(test)] if is_large else (yield from left_by(test.expand(table, turn))):
            climbing = Method([Task(Climbs(1))], _CLIMBING_SHARE, _CLIMBING_DELAY, proves=False)
            methods = [Method(left), climbing]
            if self.tightens:
                tightening = [Task(Tightening())]
                methods.append(
                    Method(tightening, _TIGHTENING_SHARE, _TIGHTENING_DELAY, proves=False)
                )
            yield Race(methods)


class DinkelbachTest(NamedTuple):
    """The groupings that beat both the cutoff and `at_least`."""

    at_least: float

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        core, is_ordinal_measure = table.core, table.problem.measure.ordinal
        if table.highest <= Cutoff(table.problem, turn, self.at_least).value:
            return []
        fits = family_size(core.rows) * family_size(core.cols) <= MOST_GRID_BLOCKS
        if is_ordinal_measure and not fits:
            return [Task(self, stuck=True)]
        if is_ordinal_measure or (
            fits and (core.rows.ordinals, core.cols.ordinals) == core.p.shape
        ):
            return Pinning(self.at_least).expand(table, turn)
        if core.traits & INFORMATION:
            return information_test(table, turn, self.at_least)
        return Sweep(self.at_least).expand(table, turn)


class Tightening(NamedTuple):
    """Rules out ever lower values above the best. Each is a bound, far cheaper than the proof."""

    ruled_out: float | None = None

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        best = turn.cutoff or 0
        if self.ruled_out is not None:
            turn.prove(max(self.ruled_out, best), "branch and bound")
        assert turn.bound is not None
        lower = turn.bound - (turn.bound - best) * _TIGHTENING
        yield Race([Method([Task(DinkelbachTest(lower))])], then=[Task(Tightening(lower))])


class Climbs(NamedTuple):
    """The local search from this batch of climbs on."""

    batch: int

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        batches = range(self.batch, self.batch + _BATCHES_PER_TASK)
        yield from _climb(table, turn, batches)
        yield Task(Climbs(batches.stop))


def _first_climbs(table: TwoWay, turn: Turn) -> Iterable[float]:
    spent = 0.0
    for effort in islice(_climb(table, turn, range(1)), _FIRST_CLIMBS):
        yield effort
        if (spent := spent + effort) > _FIRST_CLIMBS_EFFORT or not turn.wants(table.highest):
            return


def _climb(table: TwoWay, turn: Turn, batches: range) -> Pausing[None]:
    seed = (table.seed, batches.start) if batches.start else table.seed
    local, known = LocalSearch(table.problem, seed, table.upper_bounds), turn.solution
    for cells in local.climbs(known, batches):
        if local.best is not None and local.best is not known:
            table.offer(known := local.best, turn)
        yield _CLIMB_EFFORT + cells
