"""Blocks as HTML, for notebooks and reports."""

from collections.abc import Iterable, Sequence
from html import escape

from gapless.render.blocks import Block, Bold, Grid, printable
from gapless.render.terminal import to_text


def to_html(blocks: Iterable[Block]) -> str:
    # These classes keep a notebook from reading dollar signs in labels as mathematics.
    body = "\n".join(_element(block) for block in blocks)
    return f'<div class="tex2jax_ignore mathjax_ignore">\n{body}\n</div>'


def _element(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(printable(block))}</p>"
    if isinstance(block, Grid):
        rows = "".join(_row("td", row, block.labels) for row in block.rows)
        groups = "".join(_group(name, len(columns)) for name, columns in block.spans())
        header = (groups and f"<tr>{groups}</tr>") + _row("th", block.header, block.labels)
        return (
            f"<table><caption>{escape(printable(block.title))}</caption>"
            f"<thead>{header}</thead><tbody>{rows}</tbody></table>"
        )
    return f"<pre>{escape(to_text([block]))}</pre>"


def _group(name: str, columns: int) -> str:
    return (
        f'<th colspan="{columns}">{escape(printable(name))}</th>' if name else "<th></th>" * columns
    )


def _row(tag: str, cells: Sequence[object], labels: int) -> str:
    elements = []
    for number, cell in enumerate(cells):
        text = escape(printable(cell))
        opening = f'{tag} class="label"' if number < labels else tag
        content = f"<strong>{text}</strong>" if isinstance(cell, Bold) else text
        elements.append(f"<{opening}>{content}</{tag}>")
    return f"<tr>{''.join(elements)}</tr>"
