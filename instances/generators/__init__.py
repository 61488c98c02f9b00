"""Seeded generators. Any command takes one as its input, as in `noise:rows=9,cols=9,seed=1`."""

from typing import Any

from gapless import registry
from gapless.core.errors import InputError, SolverError, listed
from gapless.core.parameters import checked_arguments, keyword_parameters, split_arguments


def is_generator(spec: str) -> bool:
    return spec.partition(":")[0] in registry.generators


def generate(spec: str, **arguments: Any) -> Any:
    """Run a generator, with arguments given after a colon in its name or as keywords."""
    name, typed = split_arguments(spec)
    function = registry.generators[name]
    known = keyword_parameters(function)
    arguments = checked_arguments(f"the generator {name}", known, arguments | typed)
    try:
        return function(**arguments)
    except (InputError, MemoryError):
        raise
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"the generator {name} takes {listed(known)}: {error}") from None
    except Exception as error:
        raise SolverError(f"the generator {name} raised {error!r}") from error
