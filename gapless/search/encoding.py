"""Tasks and facts as JSON, and back with the same types. Loading runs no code."""

import base64
import math
import sys
from functools import reduce
from typing import Any

import numpy as np

from gapless.core.errors import SolverError

_CONTAINERS = {kind.__name__: kind for kind in (tuple, set, frozenset)}


def encoded(value: Any) -> Any:
    """Whatever JSON lacks becomes an object with one key, which names the type.

    >>> encoded([(1, 2), {"a": math.inf}])
    [{'tuple': [1, 2]}, {'dict': [['a', {'float': 'inf'}]]}]
    """
    kind = type(value)
    if value is None or kind in (bool, str):
        return value
    if kind is int:  # Python refuses to write a long bit set in decimal.
        return value if value.bit_length() <= 64 else {"int": hex(value)}
    if kind is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if kind is list:
        return [encoded(item) for item in value]
    if kind in _CONTAINERS.values():
        return {kind.__name__: [encoded(item) for item in value]}
    if kind is dict:
        return {"dict": [[encoded(key), encoded(item)] for key, item in value.items()]}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if isinstance(value, tuple) and hasattr(kind, "_fields") and "<" not in kind.__qualname__:
        return {f"{kind.__module__}:{kind.__qualname__}": [encoded(item) for item in value]}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        content = base64.b64encode(value.tobytes()).decode()
        shape = list(value.shape) if isinstance(value, np.ndarray) else None
        return {"array": [value.dtype.str, shape, content]}
    raise SolverError(
        f"a checkpoint cannot hold a {kind.__qualname__}: a task's node must be made of numbers, "
        "text, arrays, containers, and named tuples that are defined at the top of a module"
    )


def decoded(value: Any) -> Any:
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((name, content),) = value.items()
    if name in _CONTAINERS:
        return _CONTAINERS[name](map(decoded, content))
    if name == "dict":
        return {decoded(key): decoded(item) for key, item in content}
    if name == "int":
        return int(content, 16)
    if name == "float":
        return float(content)
    if name == "bytes":
        return base64.b64decode(content)
    if name == "array":
        dtype, shape, text = content
        flat = np.frombuffer(base64.b64decode(text), dtype).copy()
        return flat[0] if shape is None else flat.reshape(shape)
    return tuple.__new__(_named_tuple(name), map(decoded, content))


def _named_tuple(name: str) -> Any:
    """Only among the modules that are imported, and only by looking into their namespaces."""
    module, _, path = name.partition(":")
    kind = reduce(lambda owner, part: vars(owner)[part], path.split("."), sys.modules[module])
    if not (isinstance(kind, type) and issubclass(kind, tuple) and hasattr(kind, "_fields")):
        raise ValueError(f"{name} is no named tuple")
    return kind
