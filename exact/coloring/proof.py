"""Writes a lower bound as a formula with a DRUP proof, for an independent checker."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gapless.core.budget import Budget
from gapless.core.data import Ints
from gapless.core.errors import InputError, OutputError, SolverError, counted
from gapless.core.files import naming, written_whole
from gapless.core.result import ExactRun
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER
from gapless.exact.coloring.clique_search import Bitsets, CliqueSearch
from gapless.exact.coloring.cnf import Formula
from gapless.exact.sat import new_solver, run_sat, whole_proof
from gapless.heuristics.coloring.clique import greedy_clique
from gapless.problems.coloring.problem import FewestColors

FORMULA_FILE, PROOF_FILE = "lower_bound.cnf", "lower_bound.drup"
# About 0.2 s. A larger clique only makes the proof shorter.
_CLIQUE_STEPS = 200_000_000


class ProofWriter:
    """Proves ever higher bounds up to the run's, so that a stop leaves the best proof so far."""

    def __init__(self, problem: FewestColors, exact: ExactRun, folder: Path) -> None:
        self.problem, self.witness, self.folder = problem, exact.witness or {}, folder
        self.wanted = int(exact.bound or 0)
        self.proven: int | None = None
        self.error: OutputError | None = None
        self._obstacle = "the run was stopped first" if self.wanted else "there is nothing to prove"

    def run(self, budget: Budget) -> None:
        try:
            clique = self._clique(budget)
            for k in range(max(min(len(clique), self.wanted) - 1, 0), self.wanted):
                if not self._refute(Formula(self.problem.distinct_graph, k, clique), budget):
                    return
                self.proven = k + 1
        except InputError as too_large:
            self._obstacle = str(too_large)
        except OutputError as error:
            self.error, self._obstacle = error, f"{error.filename} could not be written"

    def note(self) -> str:
        if self.proven is None:
            return f"no proof was written: {self._obstacle}"
        short = f"; not {self.wanted}, as {self._obstacle}" if self.proven < self.wanted else ""
        colors = counted(self.proven, "color")
        return f"{self.folder / PROOF_FILE} proves the lower bound of {colors}{short}"

    def _clique(self, budget: Budget) -> Ints:
        vertex_of = self.problem.vertex_of.codes
        if set(self.witness) == {"clique"}:
            return vertex_of[self.problem.located(self.witness["clique"])].astype(int)
        graph = self.problem.distinct_graph
        clique = greedy_clique(graph)
        if not 0 < graph.order <= MAX_DENSE_ORDER:
            return clique
        search = CliqueSearch(Bitsets.of(graph.dense()), len(clique) + 1, rising=True)
        return max(clique, search.largest(_CLIQUE_STEPS, budget.flag)[0], key=len)

    def _refute(self, formula: Formula, budget: Budget) -> bool:
        formula.refuse_if_large()
        with new_solver(with_proof=True, clauses=formula.size) as solver:
            clauses = 0
            for batch in formula.batches():
                if budget.expired():
                    return False
                solver.append_formula(batch)
                clauses += len(batch)
            satisfiable = run_sat(solver, budget)
            if satisfiable:
                raise SolverError(f"{formula.k} colors are enough, against the bound {self.wanted}")
            if satisfiable is None:
                return False
            steps = whole_proof(solver)
        with naming(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        with (
            written_whole(self.folder / FORMULA_FILE) as formula_file,
            written_whole(self.folder / PROOF_FILE) as proof_file,
        ):
            with naming(self.folder / FORMULA_FILE):
                _write_lines(formula_file, self._dimacs(formula, clauses))
            # The empty clause, which the solver leaves out when loading the formula refutes it.
            _write_lines(proof_file, steps if steps[-1:] == ["0"] else [*steps, "0"])
        return True

    def _dimacs(self, formula: Formula, clauses: int) -> Iterator[str]:
        yield from formula.legend()
        for vertex, label in enumerate(self.problem.named(self.problem.representatives)):
            yield f"c vertex {vertex} is {json.dumps(label)}"
        yield f"p cnf {formula.variables} {clauses}"
        for clause in chain.from_iterable(formula.batches()):
            yield " ".join(map(str, [*clause, 0]))


def _write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="ascii") as file:
        file.writelines(f"{line}\n" for line in lines)
