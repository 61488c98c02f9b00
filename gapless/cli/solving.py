"""Builds the command line of a solving command from its options."""

import inspect
import sys
from contextlib import redirect_stdout
from dataclasses import MISSING, Field
from typing import Any

import click

from gapless.cli.output import output_diverted, print_result
from gapless.commands.base import Command, spelled
from gapless.commands.options import flag
from gapless.commands.reading_options import LAYOUT_OPTIONS
from gapless.core.signals import signals_caught

json_option = click.Option(["--json", "as_json"], is_flag=True, help="Print the result as JSON.")


def solving_command(command: type[Command]) -> click.Command:
    def run(source: str, as_json: bool, **typed: Any) -> None:
        from gapless.cli.progress import solver_progress

        chosen = command.from_options({k: v for k, v in typed.items() if v not in (None, ())})
        stdout = sys.stdout
        # What a plug-in prints is no part of the result.
        with signals_caught(), redirect_stdout(sys.stderr):
            with output_diverted():
                result = chosen.run(source, solver_progress, keep_patterns=False, on_notice=_tell)
            # Printing comes first, so that a file that cannot be written does not cost the result.
            try:
                print_result(result.to_json() if as_json else str(result), stdout)
            finally:
                chosen.deliver(result)

    options = [_option(field, text) for field, text in command.explained_options()]
    return click.Command(
        command.name(),
        callback=run,
        params=[click.Argument(["source"], metavar="INPUT"), *options, json_option],
        help=inspect.cleandoc(command.__doc__ or "").partition(">>>")[0],
        epilog="INPUT is a file, - for standard input, or a name from `gapless instances`.",
    )


def _tell(notice: str) -> None:
    from gapless.render.blocks import printable

    click.echo(printable(notice), err=True)


def reading_options() -> list[click.Parameter]:
    """The options that say how a file is laid out, for commands that solve nothing."""
    chosen = (Command.__dataclass_fields__[n] for n in LAYOUT_OPTIONS)
    return [_option(field, field.metadata["option"].help) for field in chosen]


def _option(field: Field[Any], text: str) -> click.Option:
    option, name = field.metadata["option"], spelled(field.name)
    if option.kind is flag:
        spelling = name if field.default is False else f"{name}/--no-{name[2:]}"
        return click.Option([spelling], is_flag=True, default=None, help=text)
    if field.default is MISSING:
        text += "  [required]"
    elif field.default not in (None, ()):
        text += f"  [default: {field.default}]"
    return click.Option(
        [name], metavar=option.metavar or None, multiple=option.repeatable, help=text
    )
