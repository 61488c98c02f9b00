"""Raises the lower bound with a SAT solver, one color at a time, until a coloring is found.

A formula that takes long is split into cubes (cube and conquer, by Heule, Kullmann, Wieringa and
Biere). A solver keeps its learned clauses from cube to cube, until it hands the rest back as tasks.
"""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from gapless.core.budget import Budget
from gapless.core.data import Codes, Ints
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.bracket import Bracket, Refuted
from gapless.exact.coloring.cnf import MAX_CLAUSES, Cube, Formula
from gapless.exact.coloring.colorers import solve_with
from gapless.exact.coloring.reductions import core
from gapless.problems.coloring.problem import FewestColors
from gapless.problems.coloring.witness import Witness
from gapless.search.tasks import MILLISECOND, Expansion

if TYPE_CHECKING:
    from pysat.solvers import Solver

# In nanoseconds.
_CLAUSE_COST, _STEP_COST = 600, 4
_CLAUSE_BYTES = 150
# How long a solver is kept, if the formula is small: some twenty times what it takes to load.
_SOLVER_LIFE, _SMALL_FORMULA = 800 * MILLISECOND, 70_000
# A cube is split once it has taken this part of a solver's life. The size made little difference.
_CUBE_SHARE = 1 / 40
# On proofs of seconds, cubes took up to 1.7 times the work of the whole formula. So while other
# methods keep the workers busy, that is kept for many lives, unless there is room for many pieces.
_MOST_LIVES, _MANY_PIECES = 64, 256
# Losing less than this part of a life to a stop is no reason to split, nor are idle workers.
_HARD_SHARE = 1 / 4


def sat(problem: FewestColors, best: Incumbent[Codes], budget: Budget) -> None:
    solve_with(BySat(has_rivals=False), problem, best, budget)
    if not best.closed and not budget.stopped:
        raise InputError("the formula is too large for --exact sat; use auto")


class BySat(NamedTuple):
    """Ask whether `lower` colors are enough, for as long as that raises `lower`."""

    solver_life: int = _SOLVER_LIFE
    has_rivals: bool = True

    def expand(self, bracket: Bracket) -> Expansion:
        bracket.prove_by(Witness("clique", bracket.clique))
        k = bracket.lower
        # Paying ahead lets quicker methods make the formula needless.
        yield len(bracket.graph.neighbors) // 2 * k * _CLAUSE_COST
        if bracket.is_settled(k):
            yield bracket.task(self)
            return
        reduced = core(bracket)
        if reduced.closed:
            return
        formula = Formula(reduced.graph, k, reduced.clique)
        if formula.size > min(MAX_CLAUSES, bracket.turn.budget.free_memory() // _CLAUSE_BYTES):
            return
        cubes = _Cubes(k, formula.clique, self.solver_life, self.has_rivals, [()])
        refuted = Refuted(k, f"SAT: no coloring with {k} colors", self)
        yield bracket.stage([reduced.task(cubes)], then=refuted)


class _Cubes(NamedTuple):
    """Parts of the formula for k colors with this clique. The last one goes first."""

    k: int
    clique: Ints
    solver_life: int
    has_rivals: bool
    cubes: list[Cube]

    def expand(self, bracket: Bracket) -> Expansion:
        from gapless.exact.sat import new_solver

        if bracket.is_settled(self.k):
            return
        formula, cubes = Formula(bracket.graph, self.k, self.clique), list(self.cubes)
        with new_solver(clauses=formula.size) as solver:
            for effort in self._conquer(solver, formula, cubes, bracket):
                yield effort
                if bracket.is_settled(self.k):
                    return
        size = max(1, math.ceil(len(cubes) / max(2, bracket.turn.pieces)))
        for first in reversed(range(0, len(cubes), size)):
            yield bracket.task(self._replace(cubes=cubes[first : first + size]))

    def _conquer(
        self, solver: "Solver", formula: Formula, cubes: list[Cube], bracket: Bracket
    ) -> Iterator[int]:
        """Work off the cubes for a solver's life, and leave the rest in the list."""
        from gapless.exact.sat import LARGE_FORMULA, sat_slices

        for batch in formula.batches():
            solver.append_formula(batch)
            yield len(batch) * _CLAUSE_COST
        turn, age = bracket.turn, 0
        life = self.solver_life * max(1, formula.size / _SMALL_FORMULA)
        # Colors that the clique does not fix are symmetric, which makes a proof less likely. So
        # does a large formula, whose steps also take longer.
        weight = max(1, self.k - len(self.clique) - 1, formula.size / LARGE_FORMULA)
        # Work on the whole formula that was lost to a stop once might well be lost again.
        was_lost = bracket.known("hard for SAT") == self.k
        while cubes and age < life:
            cube, started = cubes.pop(), age
            for answer, steps in sat_slices(solver, cube):
                age += _STEP_COST * steps
                turn.spend(_STEP_COST * steps, weight)
                if answer:
                    bracket.offer(formula.coloring(solver.get_model()))
                    return
                if answer is False:
                    break
                if not cube and age > _HARD_SHARE * life:
                    bracket.learn("hard for SAT", self.k)
                yield 0
                lives = self._lives_unsplit(turn.pieces)
                if age - started >= life * (_CUBE_SHARE if cube or was_lost else lives):
                    cubes += reversed(formula.split(cube))
                    # What it has learned on the whole formula is worth another life.
                    age = age if cube else 0
                    break

    def _lives_unsplit(self, pieces: int) -> float:
        """For how many lives the whole formula is kept."""
        if pieces > 1 and not self.has_rivals:
            return _HARD_SHARE  # The other workers have nothing to do meanwhile.
        return min(max(1, _MANY_PIECES / pieces), _MOST_LIVES)
