"""`gapless predict`."""

from dataclasses import replace
from typing import Any

import click

from gapless.cli.solving import reading_options
from gapless.commands.decompose import Decompose


@click.command(params=reading_options())
@click.argument("model")
@click.argument("source", metavar="INPUT")
def predict(model: str, source: str, **typed: Any) -> None:
    """Print the class that a saved hierarchy gives each record, as CSV.

    MODEL comes from `decompose --save` or `decompose --json`.
    """
    from gapless.instances.load import load
    from gapless.instances.records import as_records
    from gapless.instances.spelling import spelled_like
    from gapless.problems.hierarchy.model import Hierarchy
    from gapless.render.blocks import Grid, printable
    from gapless.render.documents import to_csv

    hierarchy = Hierarchy.load(model)
    reading = Decompose.from_options(typed | {"spelling": "keep"}).reading()
    known = [hierarchy.attributes[index] for index in hierarchy.used]
    names = [variable.name for variable in known]
    records = as_records(load(source, reading), reading, target=False, columns=names)
    columns = zip(records.attributes, known, strict=True)
    records = replace(
        records, attributes=tuple(spelled_like(*pair, records.notes) for pair in columns)
    )
    rows = zip(records.lines.tolist(), hierarchy.predict(records).tolist(), strict=True)
    click.echo(to_csv(Grid("", ["row", hierarchy.target.name], list(rows))), nl=False)
    for note in records.notes:
        click.echo(f"note: {printable(note)}", err=True)
