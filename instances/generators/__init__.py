"""Seeded generators. Any command takes one as its input, as in `noise:rows=9,cols=9,seed=1`."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable
from functools import cache
from typing import Any

from gapless.problems.data import Baskets, Graph, Records, Table
from gapless.problems.errors import InputError, listed


@cache
def generators() -> dict[str, Callable[..., Table | Records | Graph | Baskets]]:
    """The `GENERATORS` of every module in this package."""
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    tables = (getattr(importlib.import_module(module), "GENERATORS", {}) for module in modules)
    return {name: function for table in tables for name, function in table.items()}


def is_generator(spec: str) -> bool:
    return spec.partition(":")[0] in generators()


def generate(spec: str, **arguments: Any) -> Table | Records | Graph | Baskets:
    """Run a generator, with arguments given after a colon in its name or as keywords."""
    name, _, typed = spec.partition(":")
    if name not in generators():
        raise InputError(f"there is no generator {name!r}; choose from {listed(generators())}")
    function = generators()[name]
    for pair in filter(None, typed.split(",")):
        key, _, value = pair.partition("=")
        arguments[key.strip().replace("-", "_")] = _typed(value.strip())
    try:
        return function(**arguments)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError) as error:
        known = listed(inspect.signature(function).parameters)
        raise InputError(f"the generator {name} takes {known}: {error}") from None


def _typed(text: str) -> Any:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return {"true": True, "false": False}.get(text.lower(), text)
