"""The view of a problem that has none of its own: the solution as its JSON has it."""

import textwrap

from gapless.core.result import Result
from gapless.render.blocks import Block

_WIDTH = 100
_MOST_LINES = 20


def blocks(result: Result) -> list[Block]:
    lines: list[Block] = []
    for key, value in (result.solution or {}).items():
        if key != "types":
            lines += textwrap.wrap(f"{key}: {value}", _WIDTH, max_lines=_MOST_LINES)
    return ["", *lines] if lines else []
