"""The contract that every solver keeps, as a test that any package can run on its own."""

import json
import math
import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle
from typing import Any, NamedTuple

from gapless import registry
from gapless.core.budget import Budget
from gapless.core.errors import counted
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Json, Problem
from gapless.core.result import Result
from gapless.search.checkpoint import Checkpoint
from gapless.search.cluster import Cluster, connected
from gapless.solving.solve import solve
from gapless.solving.solvers import Choice, Solver, find_solver
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit

# A run is stopped at each of these polls of its budget: at once, early, and well into its work.
STOPS = (0, 1, 3, 10, 40, 200)
# Far more than a small instance needs. It ends a solver that would never return.
_SECONDS = 120
# A search is cut into about so many turns: enough to split it everywhere, and few for a cluster.
_TURNS = 25


def solvers_of(problem: Problem[Any]) -> list[tuple[registry.SolverSide, str]]:
    """The side and name of every solver that is registered for this kind of problem."""
    return [(side, name) for side, by in registry.solvers.items() for name in by[problem.key()]]


def check_solvers(
    problem: Problem[Any], optimum: float | None, scheduler: str | None = None
) -> None:
    """Check every registered solver on a small instance."""
    assert solvers_of(problem), f"no solver is registered for {problem.key()}"
    for side, name in solvers_of(problem):
        check_solver(problem, side, name, optimum, scheduler=scheduler)


def check_solver(
    problem: Problem[Any],
    side: registry.SolverSide,
    solver: Choice,
    optimum: float | None,
    stops: Sequence[int] = STOPS,
    scheduler: str | None = None,
) -> Result:
    """Raise `AssertionError` unless the solver keeps the contract, on one worker and on two.

    `optimum` should come from brute force, and is None if there is no solution. A solver that uses
    `run_search` is also split into short turns, run on the Dask cluster at `scheduler`, and resumed
    from checkpoints. It returns a finished run.
    """
    found = find_solver(side, problem, solver)
    assert found is not None
    contract = _Contract(problem, side, found, optimum, stops)
    best = Incumbent(problem)
    whole = contract.run(_Setting(1), best=best)
    settings = [_Setting(1), _Setting(2)]
    with ExitStack() as cleanup:
        if best.tasks:
            effort = math.ceil(best.effort / _TURNS)
            settings += [_Setting(1, effort), _Setting(2, effort)]
            if scheduler:
                cluster = cleanup.enter_context(connected(scheduler, warnings.warn))
                settings.append(_Setting(1, effort, cluster))
            contract.check_slices(settings[2:], whole)
        for setting in settings:
            contract.check(setting, whole)
    return whole


class _Setting(NamedTuple):
    workers: int
    effort: int | None = None
    cluster: Cluster | None = None

    def __str__(self) -> str:
        where = "a cluster" if self.cluster else counted(self.workers, "worker")
        return where + (" in short turns" if self.effort else "")


@dataclass
class _Contract:
    problem: Problem[Any]
    side: registry.SolverSide
    solver: Solver
    optimum: float | None
    stops: Sequence[int]

    def run(
        self,
        setting: _Setting,
        polls: int | None = None,
        checkpoint: Checkpoint | None = None,
        best: Incumbent[Any] | None = None,
    ) -> Result:
        sides: Json = {"heuristic": "none", "exact": "none", self.side: self.solver}
        budget = Budget(_SECONDS, workers=setting.workers, max_polls=polls, effort=setting.effort)
        budget.cluster, budget.checkpoint = setting.cluster, checkpoint
        with budget:
            result = solve(self.problem, budget, **sides, best=best)
        where = f"{self.solver.name}, on {setting}, with a stop at poll {polls}"
        _check_claims(self.problem, result, self.optimum, where)
        return result

    def check(self, setting: _Setting, whole: Result) -> None:
        who = f"{self.solver.name}, on {setting},"
        first, again = self.run(setting), self.run(setting)
        self._check_finished(first, whole, who)
        assert first.solution == again.solution, f"{who} does not repeat its solution"
        assert first.details == again.details, f"{who} does not repeat its details"
        for polls in self.stops:
            stopped = self.run(setting, polls)
            assert (stopped.count or 0) <= (whole.count or 0), f"{who} counts too many"

    def check_slices(self, settings: Sequence[_Setting], whole: Result) -> None:
        """Stop at ever later polls, and go on from the checkpoint with other workers."""
        who, text = f"{self.solver.name}, resumed from checkpoints,", ""
        for setting, polls in zip(cycle(settings), [*self.stops, None]):
            checkpoint = Checkpoint(text)
            result = self.run(setting, polls, checkpoint)
            assert not text or (result.exact and result.exact.earlier), f"{who} starts anew"
            text = checkpoint.text()
        self._check_finished(result, whole, who)

    def _check_finished(self, result: Result, whole: Result, who: str) -> None:
        assert not result.stopped, f"{who} does not finish"
        proven = result.status in ("optimal", "infeasible")
        assert proven or self.side == "heuristic", f"{who} ends without a proof"
        assert result.count == whole.count, f"{who} counts {result.count}, not {whole.count}"


def _check_claims(problem: Problem[Any], result: Result, optimum: float | None, where: str) -> None:
    """The result must survive JSON, agree with itself, and have the optimum within its bounds."""
    for side in filter(None, (result.heuristic, result.exact)):
        side.solution = json.loads(json.dumps(side.solution, default=lambda each: each.tolist()))
    audit = Audit(result, problem)
    check_agreement(audit)
    claim_bound(audit)
    assert not audit.verdict.mismatches, f"{where}: {audit.verdict.mismatches[0]}"
    if optimum is None:
        assert result.value is None, f"{where}: it solves a problem that has no solution"
        return
    bound = result.exact.bound if result.exact else None
    assert result.status != "infeasible", f"{where}: it denies that there is a solution"
    assert not audit.beats(result.value, optimum), f"{where}: {result.value} beats the optimum"
    assert not audit.beats(optimum, bound), (
        f"{where}: the optimum {optimum} beats its bound {bound}"
    )
