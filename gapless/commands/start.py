"""A stored result as the first solution of another run."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gapless.core.errors import MALFORMED, InputError
from gapless.core.problem import Json, Problem, value_of
from gapless.core.result import Result
from gapless.core.stored import stored_object
from gapless.instances.text import decode, read_bytes


def first_solutions(
    start: Path | Result, problem: Problem[Any]
) -> Callable[[Problem[Any]], Iterator[Any]]:
    """Check that the result solves the problem, and say which of its solutions suit another one.

    A command may solve others on its way, such as a tree's nodes, which the result's parts solve.
    """
    if isinstance(start, Result):
        name, content = "the result", start.to_dict()
    else:
        name, content = str(start), stored_object(decode(read_bytes(start), None, []), str(start))
    try:
        result = content if "status" in content else content["result"]  # A line of a study.
        own, parts = _solution_of(result), [*map(_solution_of, result.get("parts", ()))]
    except MALFORMED:
        raise InputError(f"--start needs a result, as --json prints it; {name} is none") from None
    if own is None:
        raise InputError(f"--start: {name} holds no solution")
    try:
        value_of(problem, problem.parse(own))
    except MALFORMED as error:
        cause = error if isinstance(error, ValueError) else "it is of another problem"
        raise InputError(f"--start: the solution in {name} does not fit: {cause}") from None

    def suiting(posed: Problem[Any]) -> Iterator[Any]:
        for described in [own] if posed is problem else filter(None, [own, *parts]):
            with suppress(*MALFORMED):
                value_of(posed, solution := posed.parse(described))
                yield solution

    return suiting


def _solution_of(result: Json) -> Json | None:
    solution: Json | None = (result["exact"] or result["heuristic"] or {}).get("solution")
    return solution
