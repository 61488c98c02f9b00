"""Opens the JSON files that Gapless has stored."""

import json
import math
from typing import Any

from gapless.core.errors import InputError
from gapless.core.result import FORMAT, KNOWN_FORMATS


def stored_object(text: str | bytes, where: str) -> dict[str, Any]:
    """The JSON object in a file that Gapless wrote, in a format that this release knows."""
    try:
        content = json.loads(text, parse_constant=_finite, parse_float=_finite)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{where} is not valid JSON: {error}") from None
    if not isinstance(content, dict) or "format" not in content:
        raise InputError(f"{where} was not written by Gapless: it has no format number")
    if content["format"] not in KNOWN_FORMATS:
        raise InputError(
            f"{where} has format {content['format']!r}; this release reads up to {FORMAT}"
        )
    return content


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text} is not a finite number")
    return number
