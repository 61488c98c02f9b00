"""`gapless predict`."""

from dataclasses import replace
from typing import Any

import click

from gapless.cli.solving import reading_options
from gapless.commands.decompose import Decompose


@click.command(params=reading_options())
@click.option("--decimal", metavar="point|comma", help="The decimal mark. Default: as in training.")
@click.argument("model")
@click.argument("source", metavar="INPUT")
def predict(model: str, source: str, **typed: Any) -> None:
    """Print the class that a saved model gives each record, as CSV.

    MODEL comes from --save or --json, of `decompose` or `induce`.
    """
    from gapless.core.errors import counted
    from gapless.instances.load import load
    from gapless.instances.models import load_model
    from gapless.instances.records import as_records
    from gapless.instances.what_was_read import what_was_read
    from gapless.render.blocks import printable
    from gapless.render.documents import columns_to_csv

    loaded = load_model(model)
    reading = Decompose.from_options(typed | {"spelling": "keep"}).reading()
    names = [loaded.attributes[index].name for index in loaded.used]
    records = as_records(load(source, reading), reading, target=False, columns=names)
    # The file may spell a name in another letter case.
    columns = zip(records.attributes, names, strict=True)
    records = replace(records, attributes=tuple(replace(each, name=name) for each, name in columns))
    classes = loaded.predict(records, decimal=reading.decimal, notes=records.notes)
    printed = [records.lines.tolist(), classes.tolist()]
    click.echo(columns_to_csv(["row", loaded.target.name], printed), nl=False)
    read = what_was_read(records) if names else counted(len(records), "record")
    for line in (f"read: {read}", *(f"note: {note}" for note in records.notes)):
        click.echo(printable(line), err=True)
