"""Makes a program into a heuristic or an exact solver."""

import math
import shutil
import signal
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gapless.core.budget import Budget
from gapless.core.errors import (
    MALFORMED,
    InputError,
    InvalidSolutionError,
    SolverError,
    WrongAnswerError,
)
from gapless.core.incumbent import Incumbent
from gapless.core.problem import Json, Problem, solution_in, value_of
from gapless.study.clock import off_the_clock
from gapless.study.programs import forms
from gapless.study.programs.process import ProgramProcess
from gapless.study.programs.template import Program

_BOUND, _STATUS = "bound:", "status:"
_QUOTED_CHARACTERS = 200
# A program's limit in place of none. It fits a 32-bit integer.
_UNLIMITED_SECONDS = 10**9
# Starting a run takes less than this, which must not cost a program a whole second.
_START_SECONDS = 0.1


@dataclass(frozen=True)
class ProgramSolver:
    """`read` gives the command's data again, and `input` is its file, unless it was generated."""

    program: Program
    options: Json
    input: Path | None
    read: Callable[[], Any]

    def heuristic(self, problem: Problem[Any], budget: Budget) -> Iterator[Any]:
        """Yield each better solution. After a stop only one more is taken: the best of the rest."""
        sign = 1 if problem.sense == "max" else -1
        record, held = -math.inf, None
        with closing(self._reports(problem, budget, ())) as lines:
            for line in lines:
                solution, value = self._checked(problem, line)
                if value is not None and sign * value > record:
                    record, held = sign * value, solution
                    if not budget.expired():
                        yield held
                        held = None
        yield held

    def exact(self, problem: Problem[Any], best: Incumbent[Any], budget: Budget) -> None:
        """Solutions are checked. For bounds there is only the program's word."""
        proof = "the program's own claim"
        with closing(self._reports(problem, budget, (_BOUND, _STATUS))) as lines:
            claim = None
            for line in lines:
                if line.startswith(_BOUND):
                    best.prove(_number(line), proof)
                elif line.startswith(_STATUS):
                    claim = line.removeprefix(_STATUS).strip().lower()
                elif (solution := self._checked(problem, line)[0]) is not None:
                    best.offer(solution)
        if claim not in (None, "optimal", "infeasible", "feasible", "unknown"):
            raise WrongAnswerError(f"it printed the unknown status {_quoted(claim)}")
        if claim in ("optimal", "infeasible"):
            if (claim == "optimal") != (best.value is not None):
                found = "no" if best.value is None else "a"
                raise WrongAnswerError(f"it says {claim}, but printed {found} solution")
            best.prove_exhausted(proof)

    def _reports(
        self, problem: Problem[Any], budget: Budget, prefixes: tuple[str, ...]
    ) -> Generator[str, None, None]:
        """Run the program. Yield the lines with a solution, or with another of these prefixes."""
        with ExitStack() as cleanup:
            with off_the_clock():
                home = Path(tempfile.mkdtemp())
                cleanup.callback(shutil.rmtree, home, ignore_errors=True)
                values = self._placeholders(problem, budget, home)
                folder = home / "run"
                folder.mkdir()
                command = self.program.command_line(folder, values)
            stdin = values[self.program.stdin] if self.program.stdin else None
            process = ProgramProcess(command, folder, stdin, cleanup)
            reported = False
            prefixes = (self.program.prefix, *prefixes)
            for line in process.lines(prefixes, budget, knows_limit="time_limit" in values):
                reported = True
                yield line
        if process.was_stopped:
            return
        if process.status:
            raise SolverError(_ending(process))
        if not reported:
            last = process.last_line
            raise WrongAnswerError(
                f"it printed no line that starts with {self.program.prefix!r}"
                + (f"; its last was {_quoted(last)}" if last else ", nor any other")
            )

    def _placeholders(self, problem: Problem[Any], budget: Budget, home: Path) -> Json:
        """The values of those that the command has. It writes the instance's files."""
        wanted = self.program.placeholders
        values: Json = {"seed": budget.seed, "workers": budget.workers}
        if "instance" in wanted:
            file = values["instance"] = home / "instance.json"
            file.write_text(forms.instance_json(problem, self.options, self.read), "utf-8")
        if "dimacs" in wanted:
            file = values["dimacs"] = home / "instance.col"
            file.write_text(forms.instance_dimacs(problem, self.read), "utf-8")
        if "input" in wanted:
            if self.input is None:
                raise InputError("a generated instance has no file for {input}; use {instance}")
            # It arrived unpacked, and the next run needs it as it is.
            (home / "input").mkdir()
            name = self.input.name.removesuffix(".gz")
            values["input"] = shutil.copy(self.input, home / "input" / name)
        if "time_limit" in wanted:
            # Many programs take only whole seconds.
            whole = math.floor(min(budget.remaining + _START_SECONDS, _UNLIMITED_SECONDS))
            values["time_limit"] = whole or round(budget.remaining, 3)
        return values

    def _checked(self, problem: Problem[Any], line: str) -> tuple[Any, float | None]:
        """The solution in a line, and its value."""
        text = line.removeprefix(self.program.prefix).strip()
        if text.lower() in ("none", "null"):
            return None, None
        try:
            solution = solution_in(problem, forms.printed_solution(problem, text))
            return solution, value_of(problem, solution)
        except (*MALFORMED, RecursionError, OverflowError) as error:
            cause = error if isinstance(error, InvalidSolutionError) else repr(error)
            raise WrongAnswerError(
                f"it printed an invalid solution: {cause}, in {_quoted(line)}"
            ) from error


def _ending(process: ProgramProcess) -> str:
    status, said = process.status, process.last_error or process.last_line
    cause = f" ({signal.strsignal(-status)})" if status < 0 else ""
    ending = f"it ended with status {status}{cause}" + (f": {_quoted(said)}" if said else "")
    if any(words in said for words in ("No such file", "No module named")):
        return f"{ending}. It runs in a folder of its own: list what it reads under `files`"
    return ending


def _number(line: str) -> float:
    number = math.nan
    with suppress(ValueError):
        number = float(line.removeprefix(_BOUND))
    if math.isnan(number):
        raise WrongAnswerError(f"it printed a bound that is no number: {_quoted(line)}")
    return int(number) if number.is_integer() else number


def _quoted(text: str) -> str:
    return repr(text if len(text) <= _QUOTED_CHARACTERS else f"{text[:_QUOTED_CHARACTERS]}...")
