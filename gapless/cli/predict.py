"""`gapless predict`."""

import click


@click.command()
@click.argument("model")
@click.argument("source", metavar="INPUT")
def predict(model: str, source: str) -> None:
    """Print the class that a saved hierarchy gives each record, as CSV.

    MODEL comes from `decompose --save` or `decompose --json`.
    """
    from gapless.instances.load import load
    from gapless.instances.reading import Reading
    from gapless.instances.records import as_records
    from gapless.problems.hierarchy.model import Hierarchy
    from gapless.render.blocks import Grid, printable
    from gapless.render.documents import to_csv

    hierarchy, reading = Hierarchy.load(model), Reading(spelling="keep")
    names = [hierarchy.attributes[index].name for index in hierarchy.used]
    records = as_records(load(source, reading), reading, target=False, columns=names)
    rows = zip(records.lines.tolist(), hierarchy.predict(records).tolist(), strict=True)
    click.echo(to_csv(Grid("", ["row", hierarchy.target.name], list(rows))), nl=False)
    for note in records.notes:
        click.echo(f"note: {printable(note)}", err=True)
