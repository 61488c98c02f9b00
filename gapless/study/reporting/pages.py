"""A whole report as one document: a page for a browser, or an article for pdflatex."""

import base64
from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple

from gapless.render.blocks import Block, Grid, printable
from gapless.render.html import to_html
from gapless.render.latex import PACKAGES, escaped, to_latex

# A longer table by instance starts folded.
_MOST_OPEN_ROWS = 60
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1500px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 2px solid #444 }
nav a { margin-right: 1em }
p { max-width: 60em }
.table { overflow-x: auto; margin: 1.5em 0 }
summary { cursor: pointer; font-weight: 600 }
table { border-collapse: collapse; font-size: 13px; font-variant-numeric: tabular-nums }
caption { text-align: left; font-size: 15px; font-weight: 600; white-space: nowrap }
th, td { padding: .2em .6em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th[colspan] { text-align: center; border: solid white; border-width: 0 .6em; background: #eee }
th.label, td.label { text-align: left }
td:first-child { position: sticky; left: 0; background: white }
figure { display: inline-block; vertical-align: top; width: 370px; max-width: 100%; margin: .6em }
figcaption { font-size: 13px; color: #444 }
img { width: 100% }
aside p { background: #fdf0e3; border-left: 4px solid #d9822b; padding: .1em .8em; margin: 2px 0 }
"""


class Picture(NamedTuple):
    """A figure that is saved as `stem`, with the endings .png and .pdf."""

    stem: str
    caption: str
    png: bytes


class Section(NamedTuple):
    """An experiment."""

    name: str
    summaries: Sequence[Grid]
    by_instance: Grid
    pictures: Sequence[Picture]


class Document(NamedTuple):
    title: str
    legend: Sequence[str]
    warnings: Sequence[Block]
    sections: Sequence[Section]
    setup: Sequence[Grid]

    def to_html(self) -> str:
        title = _text(self.title)
        names = [*(section.name for section in self.sections), "Setup"]
        bodies = [*map(_html_section, self.sections), _html_tables(self.setup)]
        links = (f'<a href="#{number}">{_text(name)}</a>' for number, name in enumerate(names))
        sections = (
            f'<section id="{number}"><h2>{_text(name)}</h2>\n{body}</section>\n'
            for number, (name, body) in enumerate(zip(names, bodies, strict=True))
        )
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>"
            f"<nav>{' '.join(links)}</nav>{to_html(self.legend)}"
            f"<aside>{to_html(self.warnings)}</aside>\n{''.join(sections)}</body></html>\n"
        )

    def to_latex(self) -> str:
        parts = [
            r"\documentclass[a4paper]{article}",
            r"\usepackage[margin=2cm]{geometry}",
            PACKAGES,
            r"\begin{document}",
            rf"\section*{{{escaped(self.title)}}}",
            to_latex([*self.legend, *self.warnings, *self.setup]),
        ]
        for section in self.sections:
            parts.append(rf"\clearpage\section{{{escaped(section.name)}}}")
            parts.append(to_latex([*section.summaries, section.by_instance]))
            parts += _latex_figures(section)
        return "\n".join([*parts, r"\end{document}", ""])


def _html_section(section: Section) -> str:
    rows = len(section.by_instance.rows)
    table = _html_tables([section.by_instance])
    if rows > _MOST_OPEN_ROWS:
        table = f"<details><summary>By instance ({rows:,} rows)</summary>{table}</details>"
    figures = (
        f'<figure><img alt="{_text(picture.caption)}" '
        f'src="data:image/png;base64,{base64.b64encode(picture.png).decode()}">'
        f"<figcaption>{_text(picture.caption)}</figcaption></figure>"
        for picture in section.pictures
    )
    return f"{_html_tables(section.summaries)}{table}<div>{''.join(figures)}</div>"


def _html_tables(tables: Iterable[Grid]) -> str:
    """Each scrolls on its own if it is too wide."""
    return "".join(f'<div class="table">{to_html([table])}</div>' for table in tables)


def _latex_figures(section: Section) -> Iterable[str]:
    """Two side by side."""
    for start in range(0, len(section.pictures), 2):
        yield r"\begin{figure}[!htbp]"
        for picture in section.pictures[start : start + 2]:
            yield r"\begin{minipage}[t]{.48\linewidth}\vspace{0pt}"
            yield rf"\includegraphics[width=\linewidth]{{{picture.stem}.pdf}}"
            yield rf"\caption{{{escaped(picture.caption)}}}\end{{minipage}}\hfill"
        yield r"\end{figure}"


def _text(text: str) -> str:
    return escape(printable(text))
