"""The partitions of one side into a given number of sets whose weights exceed a cutoff.

Give each atom a multiplier, and one more to the number of sets. A set's reduced cost is what its
multipliers exceed its weight by. Every partition then weighs all the multipliers less its sets'
reduced costs. That holds for any multipliers, so the linear relaxation, which finds good ones, need
not be trusted. It leaves few sets, among which CP-SAT searches.
"""

import numpy as np
from ortools.linear_solver import pywraplp
from ortools.sat.python import cp_model

from gapless.core.budget import Budget
from gapless.core.data import Bools, Floats, Ints
from gapless.core.errors import SolverError
from gapless.exact.cpsat import run_cpsat
from gapless.exact.grouping.families import Family
from gapless.exact.grouping.splitting import poll

# The relaxation starts without sets, and takes this many of the most promising in each round.
_SETS_A_ROUND = 24
_MOST_ROUNDS = 60
# Multipliers stay within this many times the largest weight, so the relaxation is always feasible.
_MULTIPLIER_RANGE = 100
# A sum of weights and multipliers may be off by this part of their magnitudes.
_ROUNDING = 1e-14
# The slack is cut into this many whole steps. Reduced costs are rounded down, which loses nothing.
_STEPS = 2**40
_SETTINGS = {
    "num_workers": 1,
    "interleave_search": False,
    # The reduced costs hold all that a relaxation or a presolve would find.
    "linearization_level": 0,
    "cp_model_presolve": False,
    "cp_model_probing_level": 0,
    "symmetry_level": 0,
}


class SetPartitioning:
    """A weight of minus infinity rules a set out. Its methods raise `StoppedError` at a stop."""

    def __init__(
        self, family: Family, members: Bools, weights: Floats, count: int, budget: Budget
    ) -> None:
        self._family, self._members, self._count, self._budget = family, members, count, budget
        self._weights = weights
        self._costs = np.full(len(weights), np.inf)
        # No partition weighs more than this.
        self.bound = np.inf

    def relax(self, enough: float) -> None:
        """Lower the bound by column generation, until it is down to `enough` or can go no lower."""
        weights, atoms = self._weights, self._members.shape[1]
        finite = np.isfinite(weights)
        if not finite.any():
            self.bound = -np.inf
            return
        scale = float(np.abs(weights[finite]).max()) or 1.0
        relaxation = _Relaxation(atoms, self._count)
        multipliers, is_taken = np.zeros(atoms + 1), ~finite
        for _ in range(_MOST_ROUNDS):
            costs = self._family.sums(multipliers[:-1]) + multipliers[-1] - weights
            self._note(multipliers, costs, scale)
            costs[is_taken] = np.inf
            wanted = np.argpartition(costs, min(_SETS_A_ROUND, len(costs) - 1))[:_SETS_A_ROUND]
            wanted = wanted[
                costs[wanted] < (-_ROUNDING * scale if relaxation.is_solved else np.inf)
            ]
            if self.bound <= enough or not len(wanted):
                return
            is_taken[wanted] = True
            multipliers = scale * relaxation.with_sets(
                self._members[wanted], weights[wanted] / scale
            )

    def cutoff_leaving(self, sets: int) -> float:
        """A cutoff at which about so many sets are left."""
        if sets >= len(self._costs) or self.bound == -np.inf:
            return -np.inf
        return self.bound - float(np.partition(self._costs, sets)[sets])

    def above(self, cutoff: float) -> list[Ints]:
        """Every partition that weighs more, the heaviest first, and any within rounding of it."""
        if self.bound <= cutoff:
            return []
        sets, model, *_ = self._model(cutoff)
        listing = _Listing()
        self._solve(model, listing, enumerate_all_solutions=True)
        found = [sets[places] for places in listing.found]
        return sorted(found, key=lambda partition: -self._weights[partition].sum())

    def heaviest(self, cutoff: float, other_than: list[Ints]) -> Ints | None:
        """A partition as in `above`, and about the heaviest, or None if there is no further one."""
        if self.bound <= cutoff:
            return None
        sets, model, chosen, cost = self._model(cutoff)
        for partition in other_than:
            if np.isin(partition, sets).all():
                model.add_bool_or([~chosen[place] for place in sets.searchsorted(partition)])
        model.minimize(cost)
        listing = _Listing()
        self._solve(model, listing)
        return sets[listing.found[-1]] if listing.found else None

    def _note(self, multipliers: Floats, costs: Floats, scale: float) -> None:
        """Keep multipliers that prove a lower bound, once raised to make no cost negative."""
        least = float(costs.min())
        magnitude = self._count * (np.abs(multipliers).sum() + abs(least) + scale)
        bound = multipliers[:-1].sum() + self._count * (multipliers[-1] - least)
        if (bound := float(bound + _ROUNDING * magnitude)) < self.bound:
            self.bound, self._costs = bound, costs - least

    def _model(
        self, cutoff: float
    ) -> tuple[Ints, cp_model.CpModel, list[cp_model.IntVar], cp_model.LinearExpr]:
        slack = self.bound - cutoff
        sets = np.flatnonzero(self._costs <= slack)
        model = cp_model.CpModel()
        chosen = [model.new_bool_var("") for _ in sets]
        for holders in self._members[sets].T:
            model.add_exactly_one([chosen[place] for place in np.flatnonzero(holders).tolist()])
        model.add(cp_model.LinearExpr.sum(chosen) == self._count)
        steps = (self._costs[sets] / slack * _STEPS).astype(np.int64)
        cost = cp_model.LinearExpr.weighted_sum(chosen, steps.tolist())
        model.add(cost <= _STEPS)
        return sets, model, chosen, cost

    def _solve(self, model: cp_model.CpModel, listing: "_Listing", **settings: bool) -> None:
        run = run_cpsat(model, self._budget, listing, **_SETTINGS, **settings)
        poll(self._budget)
        if not run.finished:
            raise SolverError("CP-SAT ended without an answer")


class _Relaxation:
    """The linear program over the sets taken so far. Its duals are the multipliers."""

    def __init__(self, atoms: int, count: int) -> None:
        self._solver = pywraplp.Solver.CreateSolver("GLOP")
        self._rows = [self._solver.Constraint(total, total) for total in [1] * atoms + [count]]
        self._solver.Objective().SetMaximization()
        for row in range(atoms + 1):
            for sign in (1, -1):
                self._add_column([row], sign, -_MULTIPLIER_RANGE)
        self.is_solved = False

    def with_sets(self, members: Bools, weights: Floats) -> Floats:
        for its_members, weight in zip(members, weights.tolist(), strict=True):
            self._add_column([*np.flatnonzero(its_members).tolist(), -1], 1, weight)
        self.is_solved = self._solver.Solve() == pywraplp.Solver.OPTIMAL
        return np.array([row.dual_value() if self.is_solved else 0.0 for row in self._rows])

    def _add_column(self, rows: list[int], coefficient: int, weight: float) -> None:
        variable = self._solver.NumVar(0, np.inf, "")
        self._solver.Objective().SetCoefficient(variable, weight)
        for row in rows:
            self._rows[row].SetCoefficient(variable, coefficient)


class _Listing(cp_model.CpSolverSolutionCallback):
    """Keeps each solution's variables that are true."""

    def __init__(self) -> None:
        super().__init__()
        self.found: list[Ints] = []

    def on_solution_callback(self) -> None:
        self.found.append(np.flatnonzero(self.response_proto.solution))
