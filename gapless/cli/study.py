"""`gapless bench` and `report`."""

from pathlib import Path
from typing import Any

import click

from gapless.core.errors import SolverError

_RESUMES = "Finished runs are kept, and the same command resumes"


@click.command()
@click.argument("suite")
@click.option("--out", required=True, metavar="DIR", help="The study's folder.")
@click.option(
    "--heuristic", multiple=True, metavar="NAME", help="Add one, such as FILE.py:FUNCTION."
)
@click.option("--workers", type=int, metavar="N", help="Runs at once. Default: one a core.")
@click.option("--scheduler", metavar="ADDRESS", help="Send the runs to a Dask cluster.")
@click.option("--time-limit", metavar="SECONDS", help="For each run, in place of the suite's.")
@click.option("--memory-limit", metavar="SIZE", help="For each run, in place of the suite's.")
@click.option("--retry-failed", is_flag=True, help="Repeat runs that crashed, hung or were wrong.")
def bench(suite: str, out: str, **options: Any) -> int:
    """Run a suite of heuristics and exact solvers; run it again to resume.

    SUITE is a TOML file, or a registered one such as classic, grouping-simulation, coloring-gaps,
    hierarchy-gaps and entropy-gaps.
    """
    from gapless.cli.progress import progress_bar
    from gapless.render.blocks import printable
    from gapless.study.bench import bench

    try:
        with progress_bar("{task.completed:,} of {task.total:,} runs") as bar:
            task = bar.add_task(suite, total=0)
            tally = bench(
                suite,
                out,
                on_progress=lambda done, total: bar.update(task, completed=done, total=total),
                on_wait=lambda: click.echo("Waiting for another command on this folder.", err=True),
                on_notice=lambda notice: click.echo(printable(notice), err=True),
                on_failure=lambda failure: click.echo(printable(failure), err=True),
                **options,
            )
    except KeyboardInterrupt:
        click.echo(f"Stopped. {_RESUMES}.", err=True)
        return 130
    except (OSError, SolverError) as error:
        raise SolverError(f"{error}. {_RESUMES} once that is mended.") from None
    click.echo(f"Runs: {tally.ran:,} made, {tally.reused:,} reused, {tally.failed:,} failed.")
    click.echo(f"Next: gapless report {out}", err=True)
    return 0


@click.command()
@click.argument("folder", metavar="DIR")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "csv", "markdown", "latex", "html"], case_sensitive=False),
    help="Print this format, and write no files without --out.",
)
@click.option("--out", metavar="DIR", help="Where the files go.  [default: DIR/report]")
@click.option(
    "--target", default=0.0, metavar="GAP", help="For the time to target, such as 0.01. Default: 0."
)
def report(folder: str, form: str | None, out: str | Path | None, target: float) -> None:
    """Summarize a study: values, gaps, proofs, times and paired tests.

    It prints tables, and writes them as CSV, Markdown, LaTeX and an HTML page, and the figures
    as PDF and PNG.
    """
    from gapless.render.blocks import printable
    from gapless.study.report import Report

    findings = Report(folder, target)
    if form is None:
        out = out or Path(folder, "report")
    text = str(findings) if form in (None, "text") else getattr(findings, f"to_{form}")()
    click.echo(text.rstrip("\n"))
    if form == "csv":  # The other formats have room for these.
        for conflict in findings.conflicts:
            click.echo(f"CONFLICT: {conflict!r}", err=True)
        for damage in findings.evidence.damage:
            click.echo(f"note: {printable(damage)}", err=True)
    if out is not None:
        try:
            findings.save(out)
        except OSError as error:
            remedy = "The runs are untouched: report again once that is mended, or with --out"
            raise SolverError(f"{error}. {remedy}.") from None
        click.echo(f"Wrote {Path(out, 'report.html')} and the files beside it.", err=True)
