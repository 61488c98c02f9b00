"""Proves a result's claims again: first by the quickest engine, then by a different one."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from gapless.core.budget import Budget
from gapless.core.errors import InputError, SolverError
from gapless.core.incumbent import Incumbent
from gapless.core.supervise import supervised
from gapless.solving.solvers import Choice, Solver
from gapless.verification.audit import Audit, Claim, FalseClaimError, Repetition
from gapless.verification.engines import engines, hopeless, made_the_claim

# The share of the time limit for second opinions on claims that are already proven again. Without
# a cap, every hard proof would keep a weaker engine busy up to the limit.
SECOND_OPINION_SHARE = 0.25


def prove_again(
    audits: Sequence[Audit], budget: Budget, first: Choice | None, claimant: Choice | None
) -> None:
    """Enter every claim of these audits in the verdict. The first false one ends the work."""
    reproofs = [
        _Reproof(audit, engines(audit.question, first, claimant))
        for audit in audits
        if audit.claims
    ]
    verdict = audits[0].verdict

    def share_time(steps: Sequence[Callable[[Budget], None]], seconds: float, rounds: int) -> None:
        """Each step gets an even part of what is left. A further round hands out what was saved."""
        with budget.part(seconds) as stage:
            for _ in range(rounds):
                for done, step in enumerate(steps):
                    if not (verdict.mismatches or stage.expired()):
                        with stage.part(stage.remaining / (len(steps) - done)) as part:
                            step(part)

    repetitions = {each: audit for audit in audits for each in audit.repetitions}
    steps = [each.by_default_engine for each in reproofs]
    steps += [partial(_repeat, repetitions, each) for each in repetitions]
    share_time(steps, budget.remaining, rounds=2)
    second = [each.by_other_engines for each in reproofs]
    share_time(second, SECOND_OPINION_SHARE * budget.time_limit, rounds=1)
    for each in reproofs:
        each.conclude(budget)
    for repetition, audit in repetitions.items():
        differs = not (audit.repeatable or budget.stopped or verdict.mismatches)
        cause = "a stopped run, or another release, need not repeat"
        audit.unchecked(f"{repetition.statement}: {cause if differs else _obstacle(audit, budget)}")


class _Reproof:
    def __init__(self, audit: Audit, solvers: list[Solver]) -> None:
        self.audit, self.claimed = audit, audit.result.exact
        self.solvers = solvers
        self.false: set[Claim] = set()
        # The engine that has proven each claim again, and whether that is a second opinion.
        self.proven: dict[Claim, tuple[str, bool]] = {}

    def by_default_engine(self, budget: Budget) -> None:
        for engine in self.solvers[:1]:
            self._run(engine, [c for c in self.audit.claims if c not in self.proven], budget)

    def by_other_engines(self, budget: Budget) -> None:
        audit = self.audit
        others = [
            engine
            for engine in self.solvers[1:]
            if not made_the_claim(engine.name, self.claimed)
            and not hopeless(engine.name, audit.question, audit.result.count, budget.remaining)
        ]
        for done, engine in enumerate(others):
            claims = [c for c in audit.claims if not self.proven.get(c, ("", False))[1]]
            with budget.part(budget.remaining / (len(others) - done)) as part:
                self._run(engine, claims, part)

    def conclude(self, budget: Budget) -> None:
        for claim in (claim for claim in self.audit.claims if claim not in self.false):
            if claim in self.proven:
                engine, second_opinion = self.proven[claim]
                which = "another engine" if second_opinion else "the engine that claimed it"
                self.audit.checked(f"{claim.statement}: proven again by {engine}, {which}")
            elif not self.solvers:
                self.audit.unchecked(f"{claim.statement}: name an exact solver with --exact")
            else:
                self.audit.unchecked(f"{claim.statement}: {_obstacle(self.audit, budget)}")

    def _run(self, engine: Solver, claims: list[Claim], budget: Budget) -> None:
        if not claims or self.false:
            return
        best = _Deciding(self.audit.question, claims, budget)
        try:
            if self.audit.solution is not None:
                best.offer(self.audit.solution)
            if not best.closed:
                supervised(lambda: engine.prove(best.problem, best, budget), budget)
        except InputError:
            return  # The engine does not take this problem, or not at this size.
        except SolverError as error:
            self.audit.unchecked(f"{engine.name} failed: {error}")
            return
        with best.lock:
            for claim in claims:
                self._judge(claim, engine.name, best)

    def _judge(self, claim: Claim, engine: str, best: Incumbent[Any]) -> None:
        try:
            if claim.follows(best):
                self.proven[claim] = engine, not made_the_claim(engine, self.claimed, best.proof)
        except FalseClaimError as finding:
            self.false.add(claim)
            self.audit.mismatch(f"it says that {claim.statement}, but {engine} finds {finding}")


class _Deciding(Incumbent[Any]):
    """Stops its solver once the claims are decided, which may be long before the optimum is."""

    def __init__(self, problem: Any, claims: list[Claim], budget: Budget) -> None:
        self._claims, self._budget = claims, budget
        super().__init__(problem)

    def offer(self, solution: Any) -> bool:
        better = super().offer(solution)
        if better:
            self._stop_if_decided()
        return better

    def prove(self, *arguments: Any, **keywords: Any) -> None:
        super().prove(*arguments, **keywords)
        self._stop_if_decided()

    def _stop_if_decided(self) -> None:
        try:
            decided = all([claim.follows(self) for claim in self._claims])  # noqa: C419
        except FalseClaimError:
            decided = True
        if decided:
            self._budget.stop("time")


def _repeat(waiting: dict[Repetition, Audit], repetition: Repetition, budget: Budget) -> None:
    if (audit := waiting.get(repetition)) is None:
        return
    try:
        if not repetition.repeats(budget):
            return
        audit.checked(f"{repetition.statement}: found again")
    except FalseClaimError as finding:
        audit.mismatch(f"it says that {repetition.statement}, but a new run finds {finding}")
    del waiting[repetition]


def _obstacle(audit: Audit, budget: Budget) -> str:
    if audit.verdict.mismatches:
        return "not tried further, as the result is false"
    if budget.stopped == "interrupt":
        return "stopped by Ctrl-C or a signal"
    return f"no engine settled it within the --{budget.stopped or 'time'}-limit"
