"""The parameters of solvers, generators and problems, and their values as users type them."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary

from gapless.core.errors import InputError, listed

_TRUTH = {"true": True, "false": False}
_known: WeakKeyDictionary[object, tuple[inspect.Parameter, ...]] = WeakKeyDictionary()


def split_arguments(text: str) -> tuple[str, dict[str, str]]:
    """A name, and the arguments that follow its colon.

    >>> split_arguments("mine.py:anneal:temperature=0.5,most-steps=10")
    ('mine.py:anneal', {'temperature': '0.5', 'most_steps': '10'})
    """
    name, *typed = re.split(r":(?=\s*[\w-]+\s*=)", text.strip().removesuffix(":"), maxsplit=1)
    pairs = [pair.partition("=") for each in typed for pair in each.split(",") if pair.strip()]
    return name, {key.strip().replace("-", "_"): value.strip() for key, _, value in pairs}


def parameters_of(function: Callable[..., Any]) -> tuple[inspect.Parameter, ...]:
    """Reading a signature takes a noticeable part of a tiny run, so functions' are remembered."""
    if inspect.isfunction(function) and function in _known:
        return _known[function]
    parameters = tuple(inspect.signature(function).parameters.values())
    return _known.setdefault(function, parameters) if inspect.isfunction(function) else parameters


def keyword_parameters(
    function: Callable[..., Any], skipped: int = 0
) -> dict[str, inspect.Parameter]:
    """Those that can be given by name, after the first `skipped`."""
    parameters = parameters_of(function)[skipped:]
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def checked_arguments(
    owner: str, parameters: Mapping[str, inspect.Parameter], given: Mapping[str, Any]
) -> dict[str, Any]:
    arguments = {}
    for name, value in given.items():
        if name not in parameters:
            known = listed(parameters, 30) or "none"
            raise InputError(f"{owner} has no parameter {name!r}; it takes {known}")
        try:
            arguments[name] = converted(parameters[name], value)
        except ValueError as error:
            raise InputError(f"{name} of {owner} {error}, got {value!r}") from None
    return arguments


def converted(parameter: inspect.Parameter, value: Any) -> Any:
    """Text becomes a number or a truth value, unless the parameter's default is text."""
    if not isinstance(value, str) or isinstance(parameter.default, str):
        return value
    if parameter.annotation in (str, "str", str | None, "str | None"):
        return value
    if isinstance(parameter.default, bool):
        if value.lower() not in _TRUTH:
            raise ValueError("must be true or false")
        return _TRUTH[value.lower()]
    with suppress(ValueError):
        return int(value)
    with suppress(ValueError):
        number = float(value)
        return int(number) if type(parameter.default) is int and number.is_integer() else number
    if isinstance(parameter.default, int | float) or parameter.annotation in (int, float):
        raise ValueError("must be a number")
    return _TRUTH.get(value.lower(), value)
