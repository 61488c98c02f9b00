"""A result under examination: what has been found so far, and what is left to solvers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from gapless import __version__
from gapless.core.budget import Budget
from gapless.core.errors import MALFORMED, InputError, InvalidSolutionError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import TOLERANCE, Problem, tolerance
from gapless.core.result import FORMAT, Result
from gapless.verification.verdict import Verdict

Outcome = TypeVar("Outcome")


class FalseClaimError(ValueError):
    """The message says what holds instead."""


@dataclass(frozen=True, eq=False)
class Claim:
    """A statement that takes a solver.

    `follows(best)` says whether it follows from what a solver has reported so far. It raises
    `FalseClaimError` if the opposite follows.
    """

    statement: str
    follows: Callable[[Incumbent[Any]], bool]


@dataclass(frozen=True)
class Repetition:
    """A finding that is checked by making it again. `repeats` answers as `Claim.follows` does."""

    statement: str
    repeats: Callable[[Budget], bool]


@dataclass(eq=False)
class Audit:
    """One result or part, beside its problem. Its parts share its verdict."""

    result: Result
    problem: Any
    verdict: Verdict = field(default_factory=Verdict)
    prefix: str = ""
    # The result's best solution, if it is valid.
    solution: Any = None
    claims: list[Claim] = field(default_factory=list)
    repetitions: list[Repetition] = field(default_factory=list)
    parts: list["Audit"] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.unexamined = dict(self.result.details)
        # What solvers are given to settle the claims, if that is not the problem itself.
        self.question: Problem[Any] = self.problem

    def add_part(self, part: Result, problem: Problem[Any]) -> "Audit":
        self.parts.append(Audit(part, problem, self.verdict, f"part {len(self.parts) + 1}: "))
        return self.parts[-1]

    def checked(self, statement: str) -> None:
        self.verdict.checked.append(self.prefix + statement)

    def unchecked(self, statement: str) -> None:
        self.verdict.unchecked.append(self.prefix + statement)

    def mismatch(self, fault: str) -> None:
        self.verdict.mismatches.append(self.prefix + fault)

    def expect(self, holds: object, fault: str) -> bool:
        if not holds:
            self.mismatch(fault)
        return bool(holds)

    def take(self, key: str) -> Any:
        """One of the details, or None. The caller answers for it."""
        return self.unexamined.pop(key, None)

    def expect_detail(self, key: str, actual: Any) -> None:
        if key in self.unexamined:
            stated = self.take(key)
            if self.expect(agrees(stated, actual), f"'{key}' is {actual}, not {stated}"):
                self.checked(f"'{key}' is {actual}")

    def attempt(self, name: str, check: Callable[[], Outcome]) -> Outcome | None:
        """Stored data can have any shape, so every way of failing to read it is a mismatch."""
        try:
            return check()
        except (*MALFORMED, ArithmeticError) as error:
            known = isinstance(error, InvalidSolutionError | InputError)
            self.mismatch(
                f"{name} is invalid: {error if known else f'it is malformed ({error!r})'}"
            )
            return None

    @property
    def repeatable(self) -> bool:
        """Whether a new run must find the same: this release made the result, and finished."""
        made_by = self.result.format, self.result.provenance.get("gapless")
        return made_by == (FORMAT, __version__) and not self.result.stopped

    def beats(self, first: float | None, second: float | None) -> bool:
        """Whether both are known, and the first is better."""
        if first is None or second is None:
            return False
        return (first - second if self.problem.sense == "max" else second - first) > tolerance(
            first, second
        )


def agrees(stated: Any, actual: Any) -> bool:
    """Equality of JSON values, with the tolerance for numbers."""
    if isinstance(actual, dict):
        same_keys = isinstance(stated, dict) and stated.keys() == actual.keys()
        return same_keys and all(agrees(stated[key], actual[key]) for key in actual)
    if isinstance(actual, list):
        same_length = isinstance(stated, list) and len(stated) == len(actual)
        return same_length and all(map(agrees, stated, actual))
    if isinstance(actual, float) and type(stated) in (int, float):
        return bool(abs(stated - actual) <= TOLERANCE * max(1, abs(actual)))
    return bool(stated == actual) and isinstance(stated, bool) == isinstance(actual, bool)


def is_count(number: object) -> bool:
    return type(number) is int and number >= 0
