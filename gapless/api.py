"""The commands as Python functions, with the same names and options."""

import inspect
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, cast

from gapless.commands.base import Command
from gapless.render.shown import ShownResult

Options = ParamSpec("Options")


def as_function(
    options: Callable[Options, Command],
) -> Callable[Concatenate[Any, Options], ShownResult]:
    command = cast(type[Command], options)

    def function(data: Any, **given: Any) -> ShownResult:
        chosen = command.from_options(given)
        result = chosen.run(data)
        chosen.write(result)
        return result

    data = inspect.Parameter("data", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [data, *inspect.signature(command).parameters.values()]
    function.__dict__["__signature__"] = inspect.Signature(parameters)
    function.__name__ = function.__qualname__ = command.name()
    function.__module__ = "gapless"
    lines = [f"{field.name}: {text}" for field, text in command.explained_options()]
    function.__doc__ = "\n    ".join([f"{inspect.getdoc(command)}\n\nOptions:", *lines])
    return cast(Callable[Concatenate[Any, Options], ShownResult], function)
