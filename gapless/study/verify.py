"""Checks a stored result against its input, without any solver."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from gapless.commands import NAMES, command_class
from gapless.instances.text import decode, read_bytes
from gapless.problems.errors import InputError, InvalidSolutionError
from gapless.problems.problem import TOLERANCE, Problem
from gapless.problems.result import ExactRun, Gap, HeuristicRun, Result
from gapless.render.blocks import printable
from gapless.study.validation import stored_object, validated


@dataclass(repr=False)
class Verdict:
    """What holds, what does not, and what would take a solver to check."""

    checked: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.mismatches

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        kinds = {
            "checked": self.checked,
            "not checked": self.unchecked,
            "MISMATCH": self.mismatches,
        }
        return "\n".join(printable(f"{kind}: {line}") for kind in kinds for line in kinds[kind])

    def expect(self, holds: bool, fault: str) -> None:
        if not holds:
            self.mismatches.append(fault)

    def absorb(self, other: "Verdict", prefix: str) -> None:
        for name, lines in vars(other).items():
            getattr(self, name).extend(f"{prefix}: {line}" for line in lines)


def load_result(path: str | Path) -> Result:
    """Read a result's JSON, or one line of a study's `runs.jsonl` saved on its own."""
    data = read_bytes(None if path == "-" else Path(path))
    content = stored_object(decode(data, None, []), str(path))
    result: Result = validated(Result, content.get("result", content), str(path))
    return result


def verify(result: Result | str | Path, data: Any) -> Verdict:
    """Pose the problem again from `data` and the stored options, and re-score every solution."""
    if not isinstance(result, Result):
        result = load_result(result)
    name = result.provenance.get("command")
    if name not in NAMES:
        raise InputError("the result does not name the command that made it")
    kind = command_class(name)
    command = kind.from_options(
        (kind.format_1_options if result.format == 1 else {}) | result.options
    )
    problem = command.pose(data)
    verdict = Verdict()
    _attempt(verdict, "the result", lambda: _check(verdict, result, problem))
    if result.parts:
        posed = _attempt(verdict, "the parts", lambda: command.pose_parts(problem, result))
        if posed is not None:
            verdict.expect(len(posed) == len(result.parts), "the number of parts is wrong")
            for number, (part, each) in enumerate(zip(result.parts, posed, strict=False), start=1):
                own = Verdict()
                _attempt(own, "the result", partial(_check, own, part, each))
                verdict.absorb(own, f"part {number}")
    return verdict


def _check(verdict: Verdict, result: Result, problem: Problem[Any]) -> None:
    if (result.problem, result.sense) != (problem.name, problem.sense):
        raise InvalidSolutionError(f"the problem is {problem.name}, with sense {problem.sense}")
    for name, side in (("heuristic", result.heuristic), ("exact", result.exact)):
        if side is not None:
            _check_solution(verdict, f"the {name} solution", side, problem)
    _check_figures(verdict, result)
    verdict.expect(problem.provable or result.exact is None, "this problem has no exact side")
    if result.exact is not None and result.exact.bound is not None:
        _check_bound(verdict, result.exact, result.exact.bound, problem)
    if result.status == "infeasible":
        verdict.unchecked.append("that no solution exists")
    if result.count is not None:
        verdict.unchecked.append(f"the count of {result.count:,} patterns")
    if result.details:
        verdict.unchecked.append(f"the details ({', '.join(result.details)})")


def _check_solution(verdict: Verdict, name: str, side: HeuristicRun, problem: Problem[Any]) -> None:
    described: Mapping[str, Any] | None = side.solution
    if described is None or side.value is None:
        verdict.expect(described is None and side.value is None, f"{name} or its value is missing")
        return
    value = _attempt(verdict, name, lambda: problem.score(problem.parse(described)))
    if value is not None and abs(value - side.value) > TOLERANCE:
        verdict.mismatches.append(f"{name} scores {value:.12g}, not {side.value:.12g}")
    elif value is not None:
        verdict.checked.append(f"{name} meets the constraints and scores {value:.12g}")


def _check_figures(verdict: Verdict, result: Result) -> None:
    """Value, bound, status and gap must agree with one another."""
    quick, exact, status = result.heuristic, result.exact, result.status
    sign = 1 if result.sense == "max" else -1
    figures = [quick and quick.value, exact and exact.value, exact and exact.bound]
    rising = [sign * figure for figure in figures if isinstance(figure, int | float)]
    verdict.expect(
        all(later >= earlier - TOLERANCE for earlier, later in pairwise(rising)),
        "the heuristic's value, the best value and the bound are out of order",
    )
    found = result.value is not None
    verdict.expect(found == (status in ("optimal", "feasible")), f"the status cannot be {status}")
    if status == "optimal":
        rest = Gap.between(result.value, result.value, exact.bound if exact else None)
        closed = rest is not None and not rest.absolute[1] and result.complete is not False
        verdict.expect(closed, "the status is optimal, but the proof is not complete")
    gap = Gap.between(quick.value, exact.value, exact.bound) if quick and exact else None
    ends = [[*each.absolute, *each.relative] if each else [] for each in (gap, result.gap)]
    verdict.expect(
        len(ends[0]) == len(ends[1])
        and all(abs(due - stated) <= TOLERANCE for due, stated in zip(*ends, strict=True)),
        "the gap does not follow from the values and the bound",
    )


def _check_bound(verdict: Verdict, exact: ExactRun, bound: float, problem: Problem[Any]) -> None:
    sign = 1 if problem.sense == "max" else -1
    shown = {"the objective's range": problem.plain_bound()}
    if (witness := exact.witness) is not None:
        shown["its witness"] = _attempt(
            verdict, "the witness", lambda: problem.witnessed_bound(witness)
        )
    for source, other in shown.items():
        if other is not None and sign * (bound - other) >= -TOLERANCE:
            verdict.checked.append(f"the bound {bound:.12g} follows from {source}")
            return
    if (witnessed := shown.get("its witness")) is not None:
        verdict.mismatches.append(f"the witness proves {witnessed:.12g}, not {bound:.12g}")
    else:
        verdict.unchecked.append(
            f"the bound {bound:.12g}, which rests on {exact.proof or 'a solver'}"
        )


def _attempt(verdict: Verdict, name: str, check: Callable[[], Any]) -> Any:
    """Stored solutions can have any shape, so every way of failing to read one is a mismatch."""
    try:
        return check()
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        cause = error if isinstance(error, InvalidSolutionError | InputError) else "it is malformed"
        verdict.mismatches.append(f"{name} is invalid: {cause}")
        return None
