"""Branch and bound for two ordinal sides: branch on the columns' cuts, and solve for the rows'.

At a node, the columns up to some cut are grouped. Each row interval is credited with its blocks
so far, plus the most it could get by cutting the remaining columns in its own way. The best cut of
the rows over those credits is a bound, and it is exact once no columns remain.
"""

from typing import NamedTuple

import numpy as np

from gapless.core.budget import Budget
from gapless.core.compiled import lean_kernel
from gapless.core.data import Floats, Ints
from gapless.core.problem import TOLERANCE
from gapless.exact.grouping.by_blocks.blocks import Blocks, Form, forms_of, refined
from gapless.exact.grouping.dinkelbach import MARGIN, Cutoff
from gapless.exact.grouping.families import (
    Hosts,
    Intervals,
    both_pinned,
    family_size,
    next_hosts_of_both,
)
from gapless.exact.grouping.splitting import allowance, pieces, poll, spend
from gapless.exact.grouping.two_way import TwoWay
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import objective_of
from gapless.heuristics.grouping.shared.shape_bounds import allowed_shapes, shape_divisors
from gapless.problems.grouping.solution import Grouping
from gapless.problems.grouping.traits import SYMMETRIC
from gapless.search.tasks import Expansion, Method, Race, Task
from gapless.search.turn import Turn

# What the credits for remaining columns may be off by.
_ROUNDING = 1e-13
# The effort of one block in a table, and of starting on a table or a search.
_BLOCK_EFFORT = 20
_START_EFFORT = 60_000
_NO_CUTS = np.zeros(1, dtype=np.int64)


class _Grid(NamedTuple):
    """`excess[J, I]` is a block's, and `ahead[m, j, I]` the credit for m groups from column j on.

    `gain_cutoffs[k]` is what k row groups must exceed; if `open_ended`, its last entry holds
    for more groups too. A `width` of 0 allows any number of column groups.
    """

    excess: Floats
    ahead: Floats
    row_first: Ints
    col_first: Ints
    gain_cutoffs: Floats
    open_ended: bool
    width: int


class _CutStack(NamedTuple):
    """For each depth: its cut, the row intervals' excesses so far, and the row counts still open.

    `best[k, end]` is the most credit for k groups of the rows before `end`. The best solution so
    far starts its groups where `row_cuts` and `col_cuts` say, and has the excess `lead`.
    """

    cuts: Ints
    sums: Floats
    fewest: Ints
    most: Ints
    credit: Floats
    best: Floats
    row_cuts: Ints
    col_cuts: Ints
    lead: Floats
    depth: Ints


class Pinning(NamedTuple):
    """The groupings in which the first floating atoms have these hosts."""

    at_least: float
    hosts: Hosts = ()

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        core = _upright(table)
        if further := next_hosts_of_both(core, self.hosts):
            yield from (Task(Pinning(self.at_least, hosts)) for hosts in further)
        elif not both_pinned(core, self.hosts).contradictory:
            # Filling the tables cannot pause, so the local search gets its share of that first.
            yield _START_EFFORT + _BLOCK_EFFORT * family_size(core.rows) * family_size(core.cols)
            blocks = _blocks(table, self.hosts, turn)
            forms = tuple((form, 0) for form in forms_of(blocks))
            yield from Forms(self.at_least, self.hosts, forms).expand(table, turn)


class Question(NamedTuple):
    """Whether a grouping of this `width` passes a form's test for the value `level`.

    One that does is learned as a fact. That ends the question, as the test must then be made anew.
    """

    at_least: float
    hosts: Hosts
    form: Form
    level: float
    width: int = 0


class Forms(NamedTuple):
    """A stack of forms to rule out, each with the least width that is still open.

    They go one at a time, as each takes large tables. `asked` is the latest question, and
    `is_raced` says that other tasks have answered it.
    """

    at_least: float
    hosts: Hosts
    stack: tuple[tuple[Form, int], ...]
    asked: Question | None = None
    is_raced: bool = False

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        cutoff, stack, asked = Cutoff(table.problem, turn, self.at_least), [*self.stack], self.asked
        if asked and self.is_raced:
            stack[-1:] = _sequel(table, cutoff, asked, stack[-1][1], turn.known.get(asked))
        while stack:
            form, least_width = stack[-1]
            test = Question(self.at_least, self.hosts, form, cutoff.value + form.margin)
            credits = _credits(table, test, turn)
            if not asked or (asked.form, asked.level) != (form, test.level):
                spend(turn, credits.effort)
            if widths := [width for width in credits.widths if width >= least_width]:
                asked = test._replace(width=0 if credits.any_width else widths[0])
                found, left = CutsAfter(asked, _NO_CUTS, 0).search(table, credits, turn)
                if left:
                    sequel = Forms(self.at_least, self.hosts, tuple(stack), asked, is_raced=True)
                    yield Race([Method(left)], then=[Task(sequel)])
                    return
                stack[-1:] = _sequel(table, cutoff, asked, least_width, found)
            else:
                stack.pop()
                if form.margin + MARGIN > TOLERANCE:
                    yield Task(self, test.level, stuck=True)
            if stack and turn.effort <= 0:
                yield Task(Forms(self.at_least, self.hosts, tuple(stack), asked))
                return


def _sequel(
    table: TwoWay, cutoff: Cutoff, asked: Question, least_width: int, found: Grouping | None
) -> list[tuple[Form, int]]:
    """What is left of a form once a question is answered."""
    if found is None:
        return [(asked.form, asked.width + 1 if asked.width else table.core.p.size)]
    if cutoff.value + asked.form.margin > asked.level:
        return [(asked.form, least_width)]
    forms = refined(asked.form, table.problem, _upright(table).flipped, found)
    return [(form, least_width) for form in forms]


class CutsAfter(NamedTuple):
    """The cuts of the columns after a path."""

    question: Question
    path: Ints
    fixed: int

    def expand(self, table: TwoWay, turn: Turn) -> Expansion:
        if self.question in turn.known:
            return []
        found, left = self.search(table, _credits(table, self.question, turn), turn)
        if found:
            turn.learn(self.question, found)
        return left

    def search(
        self, table: TwoWay, credits: "_Credits", turn: Turn
    ) -> tuple[Grouping | None, list[Task]]:
        """The solution that passes the test best within the turn, or else the tasks left."""
        core, grid = credits.core, credits.grid(self.question.width)
        stack = _stack_after(core, grid, self.path)
        effort = _branch(grid, stack, self.fixed, allowance(turn))
        found = None
        if stack.lead[0]:
            found = core.solution(stack.row_cuts.cumsum() - 1, stack.col_cuts.cumsum() - 1)
            table.offer(found, turn)
        spend(turn, _START_EFFORT + effort)
        if found or stack.depth[0] <= self.fixed:
            return found, []
        path = stack.cuts[1 : stack.depth[0] + 1].copy()
        rest = pieces(path < core.p.shape[1], self.fixed, turn.pieces)
        return None, [Task(CutsAfter(self.question, path[:end], fixed)) for end, fixed in rest]


class _Credits:
    """The tables of one form's test. With `any_width`, one search covers all open `widths`."""

    def __init__(
        self, table: TwoWay, blocks: Blocks, form: Form, level: float, budget: Budget
    ) -> None:
        self.core = core = blocks.core
        objective, (height, width) = objective_of(core.traits, level), core.p.shape
        shapes = (
            table.upper_bounds > objective
            if core.traits & SYMMETRIC
            else allowed_shapes(table.core)
        )
        shapes = (shapes.T if core.flipped else shapes)[: height + 1, : width + 1]
        self.gain_cutoffs = np.where(shapes, objective * shape_divisors(core), np.inf)
        self.widths: list[int] = np.flatnonzero(shapes.any(0)).tolist()
        is_uniform = (self.gain_cutoffs[:, 2:] == self.gain_cutoffs[:, 2:3]).all()
        self.any_width = len(self.widths) > 1 and bool(is_uniform)
        self.effort = _START_EFFORT
        if self.widths:
            self.excess = blocks.excess(objective, form)
            self._look_ahead(blocks, budget)

    def grid(self, width: int) -> _Grid:
        cutoffs = _trimmed(self.gain_cutoffs[:, width or 2])
        return _Grid(self.excess, self.ahead, *self.firsts, *cutoffs, width)

    def _look_ahead(self, blocks: Blocks, budget: Budget) -> None:
        rows, cols, excess = blocks.rows, blocks.cols, self.excess
        assert isinstance(rows, Intervals)
        assert isinstance(cols, Intervals)
        self.firsts = rows.first, cols.first
        # Moving excess among the blocks of one column group changes no total. What the group has
        # with unmerged rows is spread evenly, so that the row intervals agree better on the cuts.
        unmerged = excess[:, rows.first[:-1]]
        moved = np.outer(rows.axis.mass, unmerged.sum(1)) - unmerged.T
        evened = excess + rows.sums(moved).T
        evened[~blocks.allowed] = excess[~blocks.allowed] = -np.inf
        atoms, any_width = self.core.p.shape[1], self.any_width
        layers = 1 if any_width else self.widths[-1]
        self.ahead = ahead = np.full((layers, atoms + 1, len(rows.mass)), -np.inf)
        ahead[0, atoms] = 0
        for start in reversed(range(1, atoms)):
            groups = evened[cols.first[start] : cols.first[start + 1]]
            for left in range(not any_width, min(len(ahead), atoms - start + 1)):
                ahead[left, start] = (groups + ahead[max(left - 1, 0), start + 1 :]).max(0)
                self.effort += groups.size + 3000
            poll(budget)
        self.effort += _BLOCK_EFFORT * excess.size // 2


def _upright(table: TwoWay) -> Core:
    """The side to branch on, which is the shorter one, as the columns."""
    rows, cols = table.core.p.shape
    return table.side(flipped=cols > rows)


def _blocks(table: TwoWay, hosts: Hosts, turn: Turn) -> Blocks:
    return turn.shared("blocks", hosts, lambda: Blocks(both_pinned(_upright(table), hosts)))


def _credits(table: TwoWay, question: Question, turn: Turn) -> _Credits:
    at_least, hosts, form, level, _ = question

    def build() -> _Credits:
        return _Credits(table, _blocks(table, hosts, turn), form, level, turn.budget)

    # The proof and the tightening take turns, and must not push each other's tables out.
    return turn.shared(f"credits {at_least < 0}", (hosts, form, level), build)


def _trimmed(gain_cutoffs: Floats) -> tuple[Floats, bool]:
    """The cutoffs up to where they stop changing, and whether more groups are possible."""
    last = int((gain_cutoffs != gain_cutoffs[-1]).nonzero()[0][-1])
    open_ended = bool(gain_cutoffs[-1] < np.inf)
    return gain_cutoffs[: last + 1 + open_ended].copy(), open_ended


def _stack_after(core: Core, grid: _Grid, path: Ints) -> _CutStack:
    (rows, cols), intervals = core.p.shape, grid.excess.shape[1]
    cuts, fewest, most = np.zeros((3, cols + 2), dtype=np.int64)
    cuts[1 : len(path) + 1] = path
    fewest[:], most[:] = np.isfinite(grid.gain_cutoffs).argmax(), len(grid.gain_cutoffs) - 1
    stack = _CutStack(
        cuts,
        np.zeros((cols + 1, intervals)),
        fewest,
        most,
        np.empty(intervals),
        np.empty((len(grid.gain_cutoffs), rows + 1)),
        np.zeros(rows, dtype=np.int64),
        np.zeros(cols, dtype=np.int64),
        np.zeros(1),
        np.array([len(path)]),
    )
    for depth in range(1, len(path)):
        start, end = cuts[depth - 1 : depth + 1]
        added = grid.excess[grid.col_first[start] + end - start - 1]
        stack.sums[depth] = stack.sums[depth - 1] + added
    return stack


@lean_kernel
def _branch(grid: _Grid, stack: _CutStack, fixed: int, limit: int) -> int:
    cuts, sums, credit, best = stack.cuts, stack.sums, stack.credit, stack.best
    cols, depth, effort = len(grid.col_first) - 1, stack.depth[0], 0
    while depth > fixed and effort < limit:
        cuts[depth] += 1
        start, end, left = cuts[depth - 1], cuts[depth], max(grid.width - depth, 0)
        if grid.width == depth:
            end = cuts[depth] = max(end, cols)
        if end + left > cols:
            depth -= 1
            continue
        added, ahead = grid.excess[grid.col_first[start] + end - start - 1], grid.ahead[left, end]
        for interval in range(len(credit)):
            sums[depth, interval] = sums[depth - 1, interval] + added[interval]
            credit[interval] = sums[depth, interval] + ahead[interval]
        effort += _cut_rows(grid, stack, stack.fewest[depth - 1], stack.most[depth - 1])
        fewest = most = 0
        for k in range(stack.fewest[depth - 1], stack.most[depth - 1] + 1):
            excess = best[k, -1] - grid.gain_cutoffs[k]
            if end == cols and excess > stack.lead[0]:
                stack.lead[0] = excess
                _keep(grid, stack, depth, k)
            elif end < cols and excess > stack.lead[0] - _ROUNDING:
                fewest, most = fewest or k, k
        if most:
            stack.fewest[depth], stack.most[depth] = fewest, most
            depth += 1
            cuts[depth] = end
    stack.depth[0] = depth
    return effort


@lean_kernel
def _cut_rows(grid: _Grid, stack: _CutStack, fewest: int, most: int) -> int:
    """Fill `stack.best` wherever that can lead to `fewest` to `most` groups. Returns the effort."""
    best, credit = stack.best, stack.credit
    top, rows = len(best) - 1, best.shape[1] - 1
    repeats = grid.open_ended and most == top
    for k in range(most + 1):
        for end in range(rows + 1):
            best[k, end] = -np.inf
    best[0, 0] = 0.0
    effort = 2 * len(credit)
    for k in range(most + repeats):
        after = min(k + 1, top)
        # Each of the groups that must follow needs a row.
        last = rows - max(fewest - after, 0)
        for start in range(k, last if k else 1):
            so_far = best[k, start]
            # Unsigned indices spare the loop a check that would keep it from being vectorized.
            source, place = np.uint64(grid.row_first[start]), np.uint64(start + 1)
            for step in range(np.uint64(last - start)):
                total = so_far + credit[source + step]
                best[after, place + step] = max(best[after, place + step], total)
            effort += 5 + (last - start) // 2
    return effort


@lean_kernel
def _keep(grid: _Grid, stack: _CutStack, depth: int, k: int) -> None:
    """Note the columns' cuts, and trace the rows' back through `stack.best`."""
    best = stack.best
    for col in range(len(stack.col_cuts)):
        stack.col_cuts[col] = 0
    for level in range(depth):
        stack.col_cuts[stack.cuts[level]] = 1
    end = len(stack.row_cuts)
    for start in range(end - 1, -1, -1):
        credit = stack.credit[grid.row_first[start] + end - start - 1]
        fewer = best[k - 1, start] + credit == best[k, end]
        same = grid.open_ended and k == len(best) - 1 and best[k, start] + credit == best[k, end]
        stack.row_cuts[start] = fewer or same
        if fewer or same:
            end, k = start, k - fewer
