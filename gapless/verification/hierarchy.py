"""The claims of `decompose`: errors, a distance, and what HINT found on its way."""

from dataclasses import replace

from gapless.commands.decompose import HINT_OPTIONS, Decompose
from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.verification.agreement import claim_bound
from gapless.verification.audit import Audit, FalseClaimError, Repetition, agrees


def examine_hierarchy(audit: Audit, command: Decompose) -> None:
    claim_bound(audit)
    if audit.solution is not None:
        audit.expect_detail("errors", audit.problem.errors(audit.solution))
        _examine_distance(audit, command)
    if (run := audit.result.heuristic) and run.solver == "hint":
        stored = {name: run.parameters[name] for name in HINT_OPTIONS if name in run.parameters}
        command = audit.attempt("HINT's parameters", lambda: replace(command, **stored)) or command
    if command.m is not None:
        audit.expect_detail("m", command.m)
    findings = {key: audit.take(key) for key in ("m", "candidates") if key in audit.unexamined}
    if not findings:
        return

    def repeats(budget: Budget) -> bool:
        budget.seed = command.seed
        heuristic = "hint" if "m" in findings else "none"
        again = replace(command, heuristic=heuristic, exact="none", compare=None)
        details = again.solve(audit.problem, budget).details
        found = {key: details.get(key) for key in findings}
        if agrees(findings, found):
            return True
        if audit.repeatable and not budget.stopped:
            raise FalseClaimError(str(found))
        return False

    audit.repetitions.append(Repetition(f"HINT gives these {' and '.join(findings)}", repeats))


def _examine_distance(audit: Audit, command: Decompose) -> None:
    if "distance" not in audit.unexamined:
        return
    try:
        known = command.known_structure(audit.problem)
    except InputError:
        return  # The file with the other tree is gone, so the distance stays unchecked.
    try:
        distance = None if known is None else audit.solution.distance(known)
    except InputError:
        distance = None  # The trees cannot be compared.
    audit.expect_detail("distance", distance)
