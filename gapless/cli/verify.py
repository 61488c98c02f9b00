"""`gapless verify`."""

import json
import sys
from typing import Any

import click

from gapless.cli.output import print_result


@click.command()
@click.argument("result", metavar="RESULT.json")
@click.argument("source", metavar="INPUT")
@click.option("--quick", is_flag=True, help="Run no solver, and name the claims that need one.")
@click.option("--exact", metavar="NAME", help="A solver to try first, such as FILE.py:FUNCTION.")
@click.option("--time-limit", metavar="SECONDS", help="For the whole check.  [default: 60]")
@click.option("--memory-limit", metavar="SIZE", help="Default: 80% of what is available.")
@click.option("--workers", metavar="N", help="Threads. Default: all cores.")
@click.option("--json", "as_json", is_flag=True, help="Print the verdict as JSON.")
def verify(
    result: str, source: str, quick: bool, exact: str | None, as_json: bool, **limits: Any
) -> int:
    """Establish a result from its input.

    It checks solutions and witnesses, and proves bounds, counts and infeasibility again, by
    another engine where one can finish. The exit status is 0 if every claim is established, 1 if
    one is false, and 3 if it could do neither.
    """
    from gapless.cli.progress import solver_progress
    from gapless.study.validation import load_result
    from gapless.verification.verify import command_of, verify_within

    stored = load_result(result)
    command = command_of(stored, limits)
    with command.budget() as budget, solver_progress(budget):
        verdict = verify_within(budget, stored, command, source, quick, exact)
    summary = {"ok": verdict.ok, "status": verdict.status, **vars(verdict)}
    print_result(json.dumps(summary) if as_json else str(verdict), sys.stdout)
    return verdict.status
