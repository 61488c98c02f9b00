"""A study's findings, for the terminal, a spreadsheet, a paper or a browser."""

import base64
import io
import re
from functools import cached_property
from html import escape
from pathlib import Path

from gapless.core.files import write_text, written_whole
from gapless.render.blocks import Block, printable
from gapless.render.documents import to_csv, to_latex, to_markdown
from gapless.render.html import to_html
from gapless.render.terminal import to_text
from gapless.study.evidence import gather
from gapless.study.tables import LEGEND, experiment_tables, summary_grid, trial_grid, warnings

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; max-width: 1060px; margin: 2em auto; padding: 0 1em }
section div { overflow-x: auto }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }
caption { text-align: left; font-weight: 600; white-space: nowrap }
th, td { padding: .2em .7em; border-bottom: 1px solid #ddd; text-align: right; white-space: nowrap }
th:first-child, td:first-child { text-align: left }
img { max-width: 100% }
aside p { background: #fdf0e3; border-left: 4px solid #d9822b; padding: .3em .8em }
"""


class Report:
    """Prints as tables. `conflicts` lists each claim of a proof that another run refutes."""

    def __init__(self, folder: str | Path) -> None:
        self.name = Path(folder).resolve().name
        self.evidence = gather(folder)
        self.conflicts = self.evidence.conflicts

    def __repr__(self) -> str:
        return to_text(self._blocks())

    def _repr_html_(self) -> str:
        return to_html(self._blocks())

    def to_csv(self) -> str:
        return to_csv(summary_grid(self.evidence))

    def to_markdown(self) -> str:
        return to_markdown(self._blocks())

    def to_latex(self) -> str:
        return to_latex(self._blocks())

    def to_html(self) -> str:
        """One page that needs no other file."""
        title = escape(printable(f"Optimality gaps: {self.name}"))
        sections = [
            f"<section><h2>{escape(printable(name))}</h2>{to_html(tables)}"
            '<img alt="Gap distribution, gap against size, cactus plot and performance profile" '
            f'src="data:image/png;base64,{base64.b64encode(self._pictures[name]).decode()}">'
            "</section>"
            for name, tables in self._tables.items()
        ]
        return (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>{title}</title><style>{_STYLE}</style></head><body><h1>{title}</h1>"
            f"{to_html([LEGEND])}<aside>{to_html(warnings(self.evidence))}</aside>\n"
            f"{''.join(sections)}</body></html>\n"
        )

    def save(self, folder: str | Path) -> None:
        """Write every format, each run's gap, and one picture an experiment."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        write_text(folder / "summary.csv", self.to_csv())
        write_text(folder / "gaps.csv", to_csv(trial_grid(self.evidence)))
        write_text(folder / "summary.md", self.to_markdown())
        write_text(folder / "summary.tex", self.to_latex())
        write_text(folder / "report.html", self.to_html())
        for number, (name, picture) in enumerate(self._pictures.items(), start=1):
            stem = re.sub(r"\W+", "-", name).strip("-")[:50]
            with written_whole(folder / f"{number}-{stem}.png") as draft:
                draft.write_bytes(picture)

    def _blocks(self) -> list[Block]:
        tables = [table for tables in self._tables.values() for table in tables]
        return [*tables, "", LEGEND, *warnings(self.evidence)]

    @cached_property
    def _tables(self) -> dict[str, list[Block]]:
        experiments = self.evidence.experiments
        return {name: experiment_tables(name, trials) for name, trials in experiments.items()}

    @cached_property
    def _pictures(self) -> dict[str, bytes]:
        from gapless.render.pictures import picture_style
        from gapless.study.figures import experiment_figure

        pictures = {}
        with picture_style():
            for name, trials in self.evidence.experiments.items():
                png = io.BytesIO()
                experiment_figure(name, trials).savefig(png, format="png", dpi=110)
                pictures[name] = png.getvalue()
        return pictures


def report(folder: str | Path, out: str | Path | None = None) -> Report:
    """Summarize the study in `folder`, and save the report's files in `out` if it is given."""
    findings = Report(folder)
    if out is not None:
        findings.save(out)
    return findings
