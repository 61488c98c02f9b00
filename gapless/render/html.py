"""Blocks as HTML, for notebooks and reports."""

from collections.abc import Iterable, Sequence
from html import escape

from gapless.render.blocks import Block, Grid, printable
from gapless.render.terminal import to_text


def to_html(blocks: Iterable[Block]) -> str:
    # These classes keep a notebook from reading dollar signs in labels as mathematics.
    body = "\n".join(_element(block) for block in blocks)
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _element(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(printable(block))}</p>"
    if isinstance(block, Grid):
        rows = "".join(_row("td", row) for row in block.rows)
        return (
            f"<table><caption>{escape(printable(block.title))}</caption>"
            f"<thead>{_row('th', block.header)}</thead><tbody>{rows}</tbody></table>"
        )
    return f"<pre>{escape(to_text([block]))}</pre>"


def _row(tag: str, cells: Sequence[object]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(printable(cell))}</{tag}>' for cell in cells)}</tr>"
