"""A solution of Python's and NumPy's containers as JSON, and back with the same types."""

from typing import Any

_CONTAINERS = {kind.__name__: kind for kind in (list, tuple, set, frozenset, dict)}


def to_plain(value: Any) -> tuple[Any, Any]:
    """The value as JSON, and its `types`: None for a number, text, or lists of those.

    Other types are a container's name, followed by the types of its items: once, if they agree.

    >>> to_plain({(0, 1), (0, 2)})
    ([[0, 1], [0, 2]], ['set', ['tuple', None]])
    """
    if hasattr(value, "dtype"):
        return value.tolist(), ["array", value.dtype.str] if value.ndim else None
    if value is None or isinstance(value, str | int | float):
        return value, None
    name = next((name for name, kind in _CONTAINERS.items() if isinstance(value, kind)), None)
    if name is None:
        return repr(value), None  # It can be shown, but not read back.
    pairs = [to_plain(item) for item in (value.items() if name == "dict" else value)]
    if name.endswith("set"):
        pairs.sort(key=lambda pair: (len(text := repr(pair[0])), text))
    items, types = [item for item, _ in pairs], [each for _, each in pairs] or [None]
    if all(each == types[0] for each in types):
        types = types[:1]
    return items, None if (name, types) == ("list", [None]) else [name, *types]


def from_plain(value: Any, types: Any) -> Any:
    if types is None:
        return value
    name, *inner = types
    if name == "array":
        import numpy as np

        return np.array(value, *inner)
    inner = inner * len(value) if len(inner) == 1 else inner
    return _CONTAINERS[name](from_plain(*pair) for pair in zip(value, inner, strict=True))


def json_default(value: Any) -> Any:
    """For `json.dumps`: NumPy's arrays and numbers as Python's, and sets as lists."""
    return value.tolist() if hasattr(value, "tolist") else to_plain(value)[0]
