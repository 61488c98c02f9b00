"""The `gapless` program: finds the command, and turns errors into exit statuses."""

import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress

import click

from gapless import __version__, registry
from gapless.cli.output import divert_output, output_diverted
from gapless.core.errors import InputError, SolverError
from gapless.core.files import discard_drafts
from gapless.core.signals import treat_termination_as_ctrl_c
from gapless.core.supervise import solver_left_running
from gapless.solving.plugins import load_plugin

_OTHER_COMMANDS = {
    "predict": "gapless.cli.predict:predict",
    "bench": "gapless.cli.study:bench",
    "report": "gapless.cli.study:report",
    "verify": "gapless.cli.verify:verify",
    "instances": "gapless.cli.instances:instances",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*registry.commands, *_OTHER_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from gapless.cli.solving import solving_command

        if cmd_name in _OTHER_COMMANDS:
            found: click.Command = pkgutil.resolve_name(_OTHER_COMMANDS[cmd_name])
            return found
        return (
            solving_command(registry.commands[cmd_name]) if cmd_name in registry.commands else None
        )


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="gapless")
@click.option(
    "--plugin",
    metavar="FILE.py",
    expose_value=False,
    help="First run a file that registers problems, solvers, generators or measures.",
)
def gapless() -> None:
    """Find the simplest structure in categorical data, and prove it."""


def run(arguments: Sequence[str] | None = None) -> int:
    """Run one command line: 0 with a result, 2 for bad input or usage, 1 for a failure."""
    try:
        return gapless.main(_after_plugins(arguments), "gapless", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        return _complain(error.format_message(), 2)
    except InputError as error:
        return _complain(error, 2)
    except (SolverError, OSError) as error:
        return _complain(error, 1)
    except MemoryError:
        return _complain("out of memory; a lower --memory-limit stops a run in time", 1)
    except click.Abort:
        return _complain("interrupted before there was a result", 130)


def _after_plugins(arguments: Sequence[str] | None) -> list[str]:
    """Load each `--plugin`, wherever it stands: it may define the command itself."""
    words, rest = iter(sys.argv[1:] if arguments is None else arguments), []
    for word in words:
        name, _, file = word.partition("=")
        if name != "--plugin":
            rest.append(word)
            continue
        with output_diverted(), redirect_stdout(sys.stderr):
            load_plugin(file or next(words, ""))
    return rest


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A label that the output's encoding lacks must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Starting numba makes many objects and little garbage, so frequent collections only cost time.
    gc.set_threshold(200_000)
    treat_termination_as_ctrl_c()
    status = run()
    with suppress(OSError, AttributeError):  # It has been reported, or there is no such stream.
        sys.stdout.flush()
    divert_output()
    gc.freeze()  # Spares the last collection, too.
    if solver_left_running():
        # Python's orderly shutdown would wait for that solver's threads, or crash under them.
        discard_drafts()
        _end_children()
        os._exit(status)
    sys.exit(status)


def _end_children() -> None:
    """A plug-in that was left behind cannot end the processes that it started."""
    import psutil

    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            child.kill()


def _complain(cause: object, status: int) -> int:
    from gapless.render.blocks import printable

    click.echo(f"gapless: {printable(cause)}", err=True)
    return status
