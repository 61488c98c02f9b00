"""A study's findings, for the terminal, a spreadsheet, a paper or a browser."""

import gc
import math
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gapless.core.errors import InputError
from gapless.core.files import write_text
from gapless.render.blocks import Block, Bold, Grid, printable
from gapless.render.documents import to_csv, to_markdown
from gapless.render.html import to_html
from gapless.render.latex import to_latex
from gapless.render.terminal import to_text
from gapless.study.evidence import gather
from gapless.study.reporting import data_tables, instance_table, summary_tables
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.pages import Document, Section
from gapless.study.reporting.setup_tables import setup_tables

if TYPE_CHECKING:
    import pandas as pd

    from gapless.study.reporting.pictures import Pictures

# A longer table by instance is left to its own files.
_MOST_SUMMARY_ROWS = 60
_PIPED_WIDTH = 160


@contextmanager
def _without_collections() -> Iterator[None]:
    """A large study is many objects and little garbage, which each collection would go through."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Report:
    """Prints as tables. `conflicts` lists each claim of a proof that another run refutes."""

    def __init__(self, folder: str | Path, target: float = 0.0) -> None:
        if not (isinstance(target, int | float) and 0 <= target < math.inf):
            raise InputError(f"the target must be a gap such as 0.01, not {target!r}")
        self.name = Path(folder).resolve().name
        with _without_collections():
            self.evidence = gather(folder)
            experiments = self.evidence.experiments.items()
            self.experiments = [Findings(name, trials, target) for name, trials in experiments]
        self.conflicts = self.evidence.conflicts

    def __repr__(self) -> str:
        blocks: list[Block] = []
        for block in self._blocks:
            blocks += _for_terminal(block) if isinstance(block, Grid) else [block]
        return to_text(blocks)

    def _repr_html_(self) -> str:
        return to_html(self._blocks)

    def runs(self) -> "pd.DataFrame":
        """One run a row, with its gaps, and a column for each parameter of a solver."""
        return _frame(data_tables.run_grid(self.experiments))

    def comparisons(self) -> "pd.DataFrame":
        """One pair of solvers a row: wins, ties, losses, and Wilcoxon's test."""
        return _frame(data_tables.comparison_grid(self.experiments))

    def to_csv(self) -> str:
        return to_csv(data_tables.summary_grid(self.experiments))

    def to_markdown(self) -> str:
        return to_markdown(self._blocks)

    def to_latex(self) -> str:
        return to_latex(self._blocks)

    def to_html(self) -> str:
        """One page that needs no other file."""
        return self._document.to_html()

    def save(self, folder: str | Path) -> None:
        """Write every format, and every figure as PDF and PNG."""
        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        by_instance: list[Block] = [*self._by_instance, instance_table.LEGEND]
        texts = {
            "summary.csv": self.to_csv(),
            "summary.md": self.to_markdown(),
            "summary.tex": self.to_latex(),
            "instances.csv": to_csv(data_tables.instance_grid(self.experiments)),
            "instances.md": to_markdown(by_instance),
            "instances.tex": to_latex(by_instance),
            "comparisons.csv": to_csv(data_tables.comparison_grid(self.experiments)),
            "gaps.csv": to_csv(data_tables.run_grid(self.experiments)),
        }
        for name, text in texts.items():
            write_text(folder / name, text)
        write_text(folder / "report.html", self.to_html())
        write_text(folder / "report.tex", self._document.to_latex())
        for pictures in self._pictures:
            pictures.save(folder)

    @cached_property
    @_without_collections()
    def _blocks(self) -> list[Block]:
        tables: list[Block] = []
        legend = [summary_tables.LEGEND]
        for number, findings in enumerate(self.experiments):
            tables += self._summaries[number]
            if len(findings.by_row) <= _MOST_SUMMARY_ROWS:
                tables.append(instance_table.instance_table(findings))
                legend[1:] = [instance_table.LEGEND]
        return [*tables, "", *legend, *summary_tables.warnings(self.evidence)]

    @cached_property
    def _summaries(self) -> list[list[Grid]]:
        return [summary_tables.summary_tables(findings) for findings in self.experiments]

    @cached_property
    def _by_instance(self) -> list[Grid]:
        return [instance_table.instance_table(findings) for findings in self.experiments]

    @cached_property
    def _pictures(self) -> list["Pictures"]:
        from gapless.study.reporting.pictures import Pictures

        solvers = [sample.name for findings in self.experiments for sample in findings.samples]
        return [
            Pictures(number, findings, list(dict.fromkeys(solvers)))
            for number, findings in enumerate(self.experiments, start=1)
        ]

    @cached_property
    def _document(self) -> Document:
        names = [findings.name for findings in self.experiments]
        pictures = [each.pictures for each in self._pictures]
        return Document(
            f"Optimality gaps: {self.name}",
            [summary_tables.LEGEND, instance_table.LEGEND],
            summary_tables.warnings(self.evidence),
            list(map(Section, names, self._summaries, self._by_instance, pictures)),
            setup_tables(self.experiments),
        )


def _for_terminal(grid: Grid) -> list[Grid]:
    """Plain text has no bold, and one line of headings, in which a group is named once."""
    header = [printable(name) for name in grid.header]
    for name, columns in grid.spans()[1:]:
        header[columns.start] = f"{name}: {header[columns.start]}"
    rows = [[f"{c} *" if isinstance(c, Bold) else c for c in row] for row in grid.rows]
    width = shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns
    return replace(grid, header=header, rows=rows).panels(width)


def _frame(grid: Grid) -> "pd.DataFrame":
    import pandas as pd

    frame = pd.DataFrame(grid.rows, columns=grid.header)
    # A column of figures that no run has would not be one of numbers.
    return frame.astype({name: float for name in frame if frame[name].isna().all()})


def report(folder: str | Path, out: str | Path | None = None, *, target: float = 0.0) -> Report:
    """Summarize the study in `folder`, and save the report's files in `out` if it is given.

    The time to target is that to a relative gap of `target` from the best known value.
    """
    findings = Report(folder, target)
    if out is not None:
        findings.save(out)
    return findings
