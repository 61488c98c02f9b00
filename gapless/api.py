"""The commands as Python functions, with the same names and options."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, cast

from gapless import registry
from gapless.commands.base import Command
from gapless.commands.color import Color
from gapless.commands.decompose import Decompose
from gapless.commands.derived import Solve
from gapless.commands.group import Group
from gapless.commands.induce import Induce
from gapless.commands.lowest import Lowest
from gapless.commands.sets import Sets
from gapless.commands.summarize import Summarize
from gapless.commands.trees import Trees
from gapless.core.signals import signals_caught
from gapless.render.shown import ShownResult

Options = ParamSpec("Options")


def run(command: str, data: Any, **options: Any) -> ShownResult:
    """Run any registered command, such as that of another package."""
    return _run(registry.commands[command], data, options)


def _run(command: type[Command], data: Any, options: dict[str, Any]) -> ShownResult:
    chosen = command.from_options(options)
    with signals_caught():
        result = chosen.run(data)
        chosen.deliver(result)
    return result


def _as_function(
    options: Callable[Options, Command],
) -> Callable[Concatenate[Any, Options], ShownResult]:
    command = cast(type[Command], options)

    def function(data: Any, **given: Any) -> ShownResult:
        return _run(command, data, given)

    data = inspect.Parameter("data", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [data, *inspect.signature(command).parameters.values()]
    function.__dict__["__signature__"] = inspect.Signature(parameters)
    function.__name__ = function.__qualname__ = command.name()
    function.__module__ = "gapless"
    lines = [f"{field.name}: {text}" for field, text in command.explained_options()]
    function.__doc__ = "\n    ".join([f"{inspect.getdoc(command)}\n\nOptions:", *lines])
    return cast(Callable[Concatenate[Any, Options], ShownResult], function)


solve = _as_function(Solve)
group = _as_function(Group)
induce = _as_function(Induce)
color = _as_function(Color)
decompose = _as_function(Decompose)
sets = _as_function(Sets)
trees = _as_function(Trees)
lowest = _as_function(Lowest)
summarize = _as_function(Summarize)
