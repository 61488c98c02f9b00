"""`gapless instances`."""

import json

import click


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print the list as JSON.")
def instances(as_json: bool) -> None:
    """List the built-in instances, with their credit."""
    from gapless.instances.builtin import list_instances
    from gapless.render.blocks import Grid
    from gapless.render.terminal import to_text

    listing = list_instances()
    if as_json:
        click.echo(json.dumps([instance._asdict() for instance in listing]))
    else:
        click.echo(to_text([Grid("", listing[0]._fields, listing)]))
