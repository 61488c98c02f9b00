"""The parameters of solvers, generators and problems, and their values as users type them."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, get_origin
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
    """A value as the type that the parameter's default or annotation suggests."""
    default, annotation = parameter.default, parameter.annotation
    has_default = default is not None and default is not parameter.empty
    kind = type(default) if has_default else get_origin(annotation) or annotation
    if kind in (list, tuple, set, frozenset) and isinstance(value, str | list):
        items = (
            [_literal(each) for each in value.split(",") if each]
            if isinstance(value, str)
            else value
        )
        return kind(items)
    if not isinstance(value, str) or kind is str or annotation in ("str", str | None, "str | None"):
        return value
    value = _literal(value)
    if kind is bool and not isinstance(value, bool):
        raise ValueError("must be true or false")
    if kind in (int, float) and isinstance(value, str | bool):
        raise ValueError("must be a number")
    if annotation in (int, "int") and (isinstance(value, str) or value % 1):
        raise ValueError("must be a whole number")
    return int(value) if kind is int and not value % 1 else value


def _literal(text: str) -> Any:
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return _TRUTH.get(text.strip().lower(), text.strip())
