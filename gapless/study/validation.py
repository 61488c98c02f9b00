"""Checks what was read from a suite or a result against its type."""

from contextlib import suppress
from functools import cache
from itertools import zip_longest
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError
from pydantic_core import from_json

from gapless.core.errors import InputError
from gapless.core.gap import Gap, distance
from gapless.core.result import KNOWN_FORMATS, Result
from gapless.core.stored import stored_object
from gapless.instances.text import decode, read_bytes

_adapter = cache(TypeAdapter)


def load_result(path: str | Path) -> Result:
    """Read a result's JSON, or one line of a study's `runs.jsonl` saved on its own."""
    data = read_bytes(None if path == "-" else Path(path))
    content = stored_object(decode(data, None, []), str(path))
    if "status" not in content and (content := content.get("result", content)) is None:
        raise InputError(f"{path} is a run that failed, and has no result")
    result: Result = validated(Result, content, str(path))
    if result.format == 1:
        _convert_gaps(result)
    return result


def _convert_gaps(result: Result) -> None:
    """Format 1 divided a gap by the larger of the two values, and not by the optimum.

    A gap that does not follow from the values that way is left for `verify` to judge.
    """
    for part in result.parts:
        _convert_gaps(part)
    if not (result.gap and result.heuristic and result.exact):
        return
    value, best, bound = result.heuristic.value, result.exact.value, result.exact.bound
    if value is None or best is None or bound is None:
        return
    for stored, end in zip_longest(result.gap.relative, (best, bound)):
        if stored is None or end is None:
            return
        apart = distance(value, end)
        if distance(stored, apart and apart / max(abs(value), abs(end))):
            return
    if gap := Gap.between(value, best, bound):
        result.gap.relative = gap.relative


def quickly_validated(kind: Any, text: bytes) -> Any:
    """What a stored text holds, in a third of the time of `stored_object` and `validated`.

    With None they must judge it: pydantic's parser also refuses some valid JSON, such as the
    escapes for a file's name that is not UTF-8.
    """
    with suppress(ValueError, LookupError, TypeError):
        content = from_json(text, allow_inf_nan=False)
        if content["format"] in KNOWN_FORMATS:
            return _finite_adapter(kind).validate_python(content)
    return None


@cache
def _finite_adapter(kind: Any) -> TypeAdapter[Any]:
    # A dataclass takes a configuration only as part of another type.
    return TypeAdapter(kind | None, config=ConfigDict(allow_inf_nan=False))


def validated(kind: Any, content: Any, where: str) -> Any:
    try:
        return _adapter(kind).validate_python(content)
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(str(part) for part in fault["loc"])
        raise InputError(f"{where}: {field + ': ' if field else ''}{fault['msg']}") from None
