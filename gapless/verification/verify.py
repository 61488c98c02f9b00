"""Poses a result's problem again, examines the result, and has its claims proven again."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from gapless import registry
from gapless.commands.base import Command, spelled
from gapless.commands.derived import Solve
from gapless.commands.reading_options import ReadingOptions
from gapless.core.budget import Budget
from gapless.core.errors import InputError, listed
from gapless.core.result import Result
from gapless.core.supervise import supervised_reading
from gapless.solving.solvers import Choice
from gapless.study.validation import load_result
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit, Claim, Repetition
from gapless.verification.findings import check_findings
from gapless.verification.verdict import Verdict


def verify(
    result: Result | str | Path,
    data: Any,
    *,
    quick: bool = False,
    exact: Choice | None = None,
    time_limit: float | None = None,
    memory_limit: int | str | None = None,
    workers: int | None = None,
) -> Verdict:
    """Establish a result from its input `data`. With `quick`, no solver runs.

    For a result of `gapless.solve`, `data` is the problem. `exact` is a solver to try first.

    >>> gapless.verify(gapless.group("hair_eye"), "hair_eye").ok
    True
    """
    if not isinstance(result, Result):
        result = load_result(result)
    limits = {"time_limit": time_limit, "memory_limit": memory_limit, "workers": workers}
    command = command_of(result, limits)
    with command.budget() as budget:
        return verify_within(budget, result, command, data, quick, exact)


def command_of(result: Result, limits: dict[str, Any]) -> Command:
    """The command that made a result, with our limits. A result cannot have files written."""
    name = result.provenance.get("command")
    if not isinstance(name, str):
        raise InputError("the result does not name the command that made it")
    if name != Solve.name() and name not in registry.commands:
        raise InputError(f"there is no command {name!r}; install its package, or add --plugin")
    kind: type[Command] = Solve if name == Solve.name() else registry.commands[name]
    outputs = {field.name: None for field in fields(kind) if field.metadata["option"].output}
    unstored = getattr(result, "unstored", {})
    implied = kind.format_1_options if result.format == 1 else {}
    return kind.from_options(implied | result.options | unstored | outputs | limits)


def verify_within(
    budget: Budget, result: Result, command: Command, data: Any, quick: bool, exact: Choice | None
) -> Verdict:
    if _claims_nothing(result):
        return Verdict(checked=["the run was stopped before it had read its input"])
    if (problem := supervised_reading(lambda: command.pose(data), budget)) is None:
        return Verdict(unchecked=["everything: the input could not be read within the limits"])
    audit = Audit(result, problem)
    audit.checked(f"the problem is: {problem.title}{_posing_options(command)}")
    audit.attempt("the result", lambda: _examine(audit, command))
    audits = [audit, *audit.parts]
    for each in audits:
        each.expect(len(each.parts) == len(each.result.parts), "its parts are not those asked for")
        if each.unexamined:
            each.unchecked(f"the details {listed(each.unexamined)}")
    if quick or audit.verdict.mismatches:
        for each in audits:
            claims: list[Claim | Repetition] = [*each.claims, *each.repetitions]
            for claim in claims:
                each.unchecked(f"{claim.statement}: this takes a solver")
    else:
        from gapless.verification.reproof import prove_again

        budget.activity = lambda: "proving again"
        prove_again(audits, budget, exact, getattr(result, "unstored", {}).get("exact"))
    return audit.verdict


def _examine(audit: Audit, command: Command) -> None:
    size = audit.result.provenance.get("size", audit.problem.size)
    audit.expect(size == audit.problem.size, f"the size is {audit.problem.size}, not {size}")
    check_agreement(audit)
    check_findings(audit, command)
    if command.name() in registry.examiners.loaded():
        registry.examiners[command.name()](audit, command)
        return
    claim_bound(audit)
    if audit.result.count is not None or audit.problem.ranks > 1:
        audit.unchecked("the listing: its command has no examiner")


def _posing_options(command: Command) -> str:
    """The options that differ from the defaults, so that the reader sees what is established."""
    of_the_run = Command.__dataclass_fields__.keys() - ReadingOptions.__dataclass_fields__.keys()
    stored = command.stored_options()
    return "".join(
        f"; {spelled(field.name)} {stored[field.name]}"
        for field in fields(command)
        if field.name in stored.keys() - of_the_run
        and getattr(command, field.name) != field.default
    )


def _claims_nothing(result: Result) -> bool:
    sides = [side for side in (result.heuristic, result.exact) if side]
    figures: list[object] = [result.gap, result.count, result.complete]
    figures += [result.exact and result.exact.bound]
    figures += [figure for side in sides for figure in (side.value, side.solution)]
    empty = all(figure is None for figure in figures) and not (result.parts or result.details)
    return empty and result.status == "unknown" and "size" not in result.provenance
