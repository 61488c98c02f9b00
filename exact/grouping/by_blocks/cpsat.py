"""Grouping in CP-SAT: a Boolean for each possible row group, column group and block."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from ortools.sat.python import cp_model

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.errors import InputError, SolverError
from gapless.core.incumbent import Incumbent
from gapless.exact.cpsat import run_cpsat
from gapless.exact.grouping.by_blocks.blocks import Blocks, forms_of, search_by_blocks
from gapless.exact.grouping.by_blocks.own_measure import (
    BlockSum,
    SumCutoff,
    above_rounding,
    pinned_within,
    prove_block_sum,
)
from gapless.exact.grouping.dinkelbach import MARGIN, Cutoff, follow, free_bounds, offer_a_start
from gapless.exact.grouping.families import Family, family_size, with_both_pinned
from gapless.exact.grouping.steps import Step, Steps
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


def cpsat(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    """One solve for each shape that the singular values leave open."""
    if not problem.measure.compiled:
        _prove_uncompiled(problem, best, budget)
        return
    core, cutoff = core_of(problem), Cutoff(problem, best)
    if not core.contradictory:
        _check_size(core)
    upper_bounds = free_bounds(cutoff, budget)

    def test_shapes() -> Steps:
        for rows, cols in sorted(np.argwhere(upper_bounds > -1).tolist(), key=np.prod):
            if upper_bounds[rows, cols] > cutoff.objective:
                shape = np.zeros(upper_bounds.shape, dtype=np.bool_)
                shape[rows, cols] = True
                yield from search_by_blocks(core, shape, cutoff, partial(_decide, budget))
                upper_bounds[rows, cols] = cutoff.objective

    follow(test_shapes(), upper_bounds, cutoff, budget, "CP-SAT")
    offer_a_start(problem, best, budget)


def _prove_uncompiled(problem: GroupingProblem, best: Incumbent[Grouping], budget: Budget) -> None:
    def search_width(part: BlockSum, width: int, to_beat: SumCutoff) -> Steps:
        largest = np.abs(part.terms[part.blocks.allowed]).max()
        for height in np.argsort(-part.upper_bounds[:, width], kind="stable"):
            shape = np.zeros(part.divisors.shape, dtype=np.bool_)
            shape[height, width] = True
            # Every table of this shape has a sum above the second of these.
            gain_cutoffs = np.maximum(
                to_beat.objective * part.divisors, -2 * height * width * largest - 1
            )
            found = part.upper_bounds[height, width] > to_beat.objective
            while found:
                for step in _decide(budget, part.blocks, part.terms, gain_cutoffs, shape):
                    yield step
                    found = step.found is not None

    core = core_of(problem)
    if not problem.measure.block:
        raise InputError(
            f"cpsat needs a sum over blocks, which {problem.measure.name} is not; "
            "use --exact search or exhaustive"
        )
    if core.contradictory:
        best.prove_exhausted("the constraints")
    elif cores := pinned_within(core, MOST_BLOCKS):
        prove_block_sum(problem, cores, best, budget, search_width, "CP-SAT")
    elif next(with_both_pinned(core), None):
        raise InputError(
            f"the table is too large for cpsat with {problem.measure.name}; use --exact search"
        )
    else:
        best.prove_exhausted("the constraints")


def export(problem: GroupingProblem, value: float | None) -> cp_model.CpModel:
    """One model for all shapes, which is feasible if a grouping reaches `value`.

    Rounding is upward, so it may admit a grouping that falls short by the last digits.
    """
    core = core_of(problem)
    _check_size(core)
    if not problem.measure.compiled:
        raise InputError(f"--export takes only the built-in measures, not {problem.measure.name}")
    if problem.measure.ordinal or problem.rows.floating or problem.cols.floating:
        cause = problem.measure.name if problem.measure.ordinal else "a floating category"
        raise InputError(f"{cause} takes several CP-SAT models, so there is none to export")
    blocks, objective = Blocks(core), objective_of(core.traits, max((value or 0) - MARGIN, 0))
    excess = blocks.excess(objective, forms_of(blocks)[0])
    built = _Model.of(blocks)
    for _ in built.constrain(excess, objective * shape_divisors(core), allowed_shapes(core), 0):
        pass
    return built.model


def _check_size(core: Core) -> None:
    if family_size(core.rows) * family_size(core.cols) > MOST_BLOCKS:
        raise InputError(
            f"cpsat takes at most {MOST_BLOCKS:,} blocks, as in a nominal 9x9 table; "
            "use --exact search"
        )


def _decide(
    budget: Budget, blocks: Blocks, excess: Floats, gain_cutoffs: Floats, shapes: Bools
) -> Steps:
    if not shapes.any():
        return
    built = _Model.of(blocks)
    yield from built.constrain(excess, gain_cutoffs, shapes, 1)
    yield Step(1e7)
    while (run := run_cpsat(built.model, budget, **_SETTINGS)).found:
        rows, cols = (side.taken(run.solver) for side in (built.rows, built.cols))
        terms = excess[np.ix_(built.cols.sets[cols], built.rows.sets[rows])]
        if math.fsum(terms.flat) > gain_cutoffs[len(rows), len(cols)]:
            gain_cutoffs[len(rows), len(cols)] = above_rounding(
                terms
            )  # for a caller that asks again
            yield Step(1e7, blocks.core.solution(built.rows.groups(rows), built.cols.groups(cols)))
            return
        # Rounding up let it through, as it does any grouping whose terms are all tiny.
        built.model.add_bool_or(built.rows.other_than(rows) + built.cols.other_than(cols))
        yield Step(1e7)
    yield Step(1e7)
    if not run.finished:
        raise SolverError("CP-SAT ended without an answer")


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

    @classmethod
    def of(cls, blocks: Blocks) -> "_Model":
        model = cp_model.CpModel()
        rows = _GroupVariables.of(model, blocks.rows, blocks.allowed.max(0), "rows")
        cols = _GroupVariables.of(model, blocks.cols, blocks.allowed.max(1), "cols")
        return cls(model, rows, cols, blocks.allowed[np.ix_(cols.sets, rows.sets)])

    def constrain(self, excess: Floats, gain_cutoffs: Floats, shapes: Bools, least: int) -> Steps:
        """Maximize the excess beyond the shape's need, which must come to `least` or more.

        A large model takes seconds to build, so it is built in steps.
        """
        model, rows, cols, allowed = self.model, self.rows, self.cols, self.allowed
        block = np.full(allowed.shape, None)
        for line, exists in zip(block, allowed, strict=True):
            line[exists] = [model.new_bool_var("") for _ in range(np.count_nonzero(exists))]
            yield Step(0)
        counts = np.argwhere(shapes)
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
                yield Step(0)
        # Rounding up loses no solution. The sum of all weights must fit in 63 bits.
        terms = np.concatenate(
            [excess[np.ix_(cols.sets, rows.sets)][allowed], -gain_cutoffs[shapes]]
        )
        scaling = 2.0**60 / max(np.abs(terms).sum(), 2.0**12 * np.abs(terms).max(), 1e-200)
        surplus = _dot([*block[allowed], *is_shape], np.ceil(terms * scaling).astype(np.int64))
        yield Step(0)
        model.add(surplus >= least)
        yield Step(0)
        model.maximize(surplus)


def _dot(booleans: list[cp_model.IntVar], weights: Ints) -> cp_model.LinearExpr:
    return cp_model.LinearExpr.weighted_sum(booleans, weights.tolist())
