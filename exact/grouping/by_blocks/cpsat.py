"""One CP-SAT model, with a Boolean for each possible row group, column group and block.

It takes any sum over blocks, but is weak. So it serves only where the decomposition cannot: for
ordinal measures, for users' measures, and for export.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from ortools.sat.python import cp_model

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.errors import InputError, SolverError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import TOLERANCE
from gapless.exact.cpsat import name_outcome, run_cpsat
from gapless.exact.grouping.by_blocks.blocks import Blocks, forms_of, refined
from gapless.exact.grouping.by_blocks.own_measure import (
    SumCutoff,
    block_sums,
    pinned_within,
    widths_by_bound,
)
from gapless.exact.grouping.dinkelbach import MARGIN, Cutoff
from gapless.exact.grouping.exhaustive.one_by_one import bound_by_monotony, prove_objective
from gapless.exact.grouping.families import Family, family_size, with_both_pinned
from gapless.exact.grouping.splitting import Pausing, StoppedError, poll, without_pause
from gapless.heuristics.grouping.shared.atoms import Core
from gapless.heuristics.grouping.shared.objective import objective_of
from gapless.heuristics.grouping.shared.posing import core_of
from gapless.heuristics.grouping.shared.shape_bounds import allowed_shapes, shape_divisors
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.solution import Grouping

MOST_BLOCKS = 300_000
_SETTINGS = {
    "num_workers": 1,
    "interleave_search": False,
    "linearization_level": 2,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
}


def by_blocks(
    problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget
) -> Callable[[int, int], float]:
    """How to rule out a shape. A table that is too large is refused."""
    if not (core := core_of(problem)).contradictory:
        _check_size(core)
    return partial(_rule_out, problem, best, budget)


def _rule_out(
    problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget, rows: int, cols: int
) -> float:
    cutoff, margin = Cutoff(problem, best), 0.0
    for core in with_both_pinned(core_of(problem)):
        if rows > len(core.p) or cols > core.p.shape[1]:
            continue
        blocks, divisors = Blocks(core), shape_divisors(core)
        forms = forms_of(blocks)
        while forms:
            form, before = forms.pop(), cutoff.value
            margin = max(margin, form.margin)
            objective = objective_of(core.traits, before + form.margin)
            excess, gain_cutoff = blocks.excess(objective, form), objective * divisors[rows, cols]
            if found := _best_above(gain_cutoff, (rows, cols), blocks, excess, budget):
                best.offer(found)
                forms += [form] if cutoff.value > before else refined(form, problem, False, found)
    return objective_of(problem.measure.traits, cutoff.value + margin)


def _prove_block_sum(
    problem: GroupingProblem, cores: list[Core], best: Incumbent[Grouping], budget: Budget
) -> None:
    """Each number of column groups in turn, the one with the highest upper bound first."""
    cutoff = SumCutoff(problem)
    if best.solution is not None:
        cutoff.raise_to(best.solution)
    parts = block_sums(problem, cores, budget)
    for bound, number, width in widths_by_bound(parts):
        if best.closed or bound <= cutoff.objective:
            break
        prove_objective(problem.measure, bound, best, "the best groups for each set")
        part = parts[number]
        largest = np.abs(part.terms[part.blocks.allowed]).max()
        for height in np.argsort(-part.upper_bounds[:, width], kind="stable").tolist():
            while not best.closed and part.upper_bounds[height, width] > cutoff.objective:
                # Every table of this shape has a sum above the second of these.
                gain_cutoff = max(
                    cutoff.objective * part.divisors[height, width],
                    -2 * height * width * largest - 1,
                )
                found = _best_above(gain_cutoff, (height, width), part.blocks, part.terms, budget)
                if found is None:
                    break
                best.offer(found)
                cutoff.raise_to(found)
    best.prove_exhausted("CP-SAT")


def prove_uncompiled(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    core = core_of(problem)
    if not problem.measure.block:
        raise InputError(
            f"cpsat needs a sum over blocks, which {problem.measure.name} is not; "
            "use --exact search or exhaustive"
        )
    if core.contradictory:
        best.prove_exhausted("the constraints")
    elif cores := pinned_within(core, MOST_BLOCKS):
        bound_by_monotony(problem, best)
        with suppress(StoppedError):
            _prove_block_sum(problem, cores, best, budget)
    elif next(with_both_pinned(core), None):
        raise InputError(
            f"the table is too large for cpsat with {problem.measure.name}; use --exact search"
        )
    else:
        best.prove_exhausted("the constraints")


def export(problem: GroupingProblem, value: float | None) -> cp_model.CpModel:
    """One model for all shapes, which is feasible if a grouping reaches `value`.

    Its objective is positive for every grouping that beats `value`. Rounding is upward, so either
    may also hold for a grouping that falls short by the last digits.
    """
    core = core_of(problem)
    if problem.trend or problem.measure.group:
        cause = "--trend" if problem.trend else problem.measure.name
        raise InputError(f"{cause} has no single CP-SAT model, so there is none to export")
    _check_size(core)
    if not problem.measure.compiled:
        raise InputError(f"--export takes only the built-in measures, not {problem.measure.name}")
    if problem.measure.ordinal or problem.rows.floating or problem.cols.floating:
        cause = problem.measure.name if problem.measure.ordinal else "a floating category"
        raise InputError(f"{cause} takes several CP-SAT models, so there is none to export")
    blocks, shapes = Blocks(core), allowed_shapes(core)

    def terms_for(cutoff: float) -> tuple[Floats, Floats]:
        objective = objective_of(core.traits, cutoff)
        return blocks.excess(objective, forms_of(blocks)[0]), objective * shape_divisors(core)

    built = _Model.of(blocks, shapes)
    for _ in built.constrain(*terms_for(max((value or 0) - MARGIN, 0)), least=0):
        pass
    built.model.maximize(built.surplus(*terms_for((value or 0) + TOLERANCE)))
    name_outcome(built.model, value, "0 or less", "It is positive for any better grouping.")
    return built.model


def _check_size(core: Core) -> None:
    if family_size(core.rows) * family_size(core.cols) > MOST_BLOCKS:
        raise InputError(
            f"one CP-SAT model takes at most {MOST_BLOCKS:,} blocks, as in a nominal 9x9 table or "
            "an ordinal 32x32 one; use --exact search, without --export"
        )


def _best_above(
    gain_cutoff: float, shape: tuple[int, int], blocks: Blocks, excess: Floats, budget: Budget
) -> Grouping | None:
    """The grouping of this shape with the highest sum of excesses, if that is above the cutoff."""
    shapes = np.zeros(np.add(shape, 1), dtype=np.bool_)
    shapes[shape] = True
    built = _Model.of(blocks, shapes)
    without_pause(built.constrain(excess, np.full(shapes.shape, gain_cutoff), least=1), budget)
    while (run := run_cpsat(built.model, budget, **_SETTINGS)).found:
        rows, cols = (side.taken(run.solver) for side in (built.rows, built.cols))
        terms = excess[np.ix_(built.cols.sets[cols], built.rows.sets[rows])]
        if math.fsum(terms.flat) > gain_cutoff:
            return blocks.core.solution(built.rows.groups(rows), built.cols.groups(cols))
        # Rounding up let it through, as it does any grouping whose terms are all tiny.
        built.model.add_bool_or(built.rows.other_than(rows) + built.cols.other_than(cols))
        poll(budget)
    poll(budget)
    if not run.finished:
        raise SolverError("CP-SAT ended without an answer")
    return None


@dataclass
class _GroupVariables:
    """The sets that may be groups: their indices in the family, their atoms and their Booleans."""

    sets: Ints
    members: Bools
    chosen: list[cp_model.IntVar]

    @classmethod
    def of(
        cls, model: cp_model.CpModel, family: Family, usable: Bools, name: str
    ) -> "_GroupVariables":
        sets = np.flatnonzero(usable)
        members = family.sums(np.eye(len(family.axis.mass)))[sets] > 0
        chosen = [model.new_bool_var(f"{name}{np.flatnonzero(row).tolist()}") for row in members]
        for holders in members.T:
            model.add_exactly_one(chosen[index] for index in np.flatnonzero(holders))
        return cls(sets, members, chosen)

    def taken(self, solver: cp_model.CpSolver) -> Ints:
        """The places in `sets` of a solution's groups."""
        return np.flatnonzero([solver.boolean_value(each) for each in self.chosen])

    def groups(self, taken: Ints) -> Ints:
        groups: Ints = self.members[taken].argmax(0)
        return groups

    def other_than(self, taken: Ints) -> list[cp_model.LiteralT]:
        return [~self.chosen[place] for place in taken]


@dataclass
class _Model:
    model: cp_model.CpModel
    rows: _GroupVariables
    cols: _GroupVariables
    allowed: Bools
    shapes: Bools
    # The Booleans of the allowed blocks, and then those of the shapes.
    booleans: list[cp_model.IntVar] = field(default_factory=list)

    @classmethod
    def of(cls, blocks: Blocks, shapes: Bools) -> "_Model":
        model = cp_model.CpModel()
        rows = _GroupVariables.of(model, blocks.rows, blocks.allowed.max(0), "rows")
        cols = _GroupVariables.of(model, blocks.cols, blocks.allowed.max(1), "cols")
        return cls(model, rows, cols, blocks.allowed[np.ix_(cols.sets, rows.sets)], shapes)

    def constrain(self, excess: Floats, gain_cutoffs: Floats, least: int) -> Pausing[None]:
        """Maximize the surplus, which must come to `least` or more.

        A large model takes seconds to build, so it is built in steps.
        """
        model, rows, cols, allowed = self.model, self.rows, self.cols, self.allowed
        block = np.full(allowed.shape, None)
        for line, exists in zip(block, allowed, strict=True):
            line[exists] = [model.new_bool_var("") for _ in range(np.count_nonzero(exists))]
            yield 0
        counts = np.argwhere(self.shapes)
        is_shape = [model.new_bool_var(f"{height}x{width}") for height, width in counts]
        model.add_exactly_one(is_shape)
        for side, other, lines, present, across in (
            (cols, rows, block, allowed, counts[:, 0]),
            (rows, cols, block.T, allowed.T, counts[:, 1]),
        ):
            model.add(sum(other.chosen) == _dot(is_shape, across))
            for chosen, line, exists in zip(side.chosen, lines, present, strict=True):
                # A chosen group meets each atom of the other side in exactly one block.
                for holders in other.members.T:
                    model.add_exactly_one([~chosen, *line[holders & exists]])
                if len(counts) == 1:
                    model.add(cp_model.LinearExpr.sum(list(line[exists])) == across[0] * chosen)
                yield 0
        self.booleans = [*block[allowed], *is_shape]
        surplus = self.surplus(excess, gain_cutoffs)
        yield 0
        model.add(surplus >= least)
        yield 0
        model.maximize(surplus)

    def surplus(self, excess: Floats, gain_cutoffs: Floats) -> cp_model.LinearExpr:
        """The blocks' excesses less the shape's cutoff, scaled to integers."""
        of_blocks = excess[np.ix_(self.cols.sets, self.rows.sets)][self.allowed]
        terms = np.concatenate([of_blocks, -gain_cutoffs[self.shapes]])
        # Rounding up loses no solution. The sum of all weights must fit in 63 bits.
        scaling = 2.0**60 / max(np.abs(terms).sum(), 2.0**12 * np.abs(terms).max(), 1e-200)
        return _dot(self.booleans, np.ceil(terms * scaling).astype(np.int64))


def _dot(booleans: list[cp_model.IntVar], weights: Ints) -> cp_model.LinearExpr:
    return cp_model.LinearExpr.weighted_sum(booleans, weights.tolist())
