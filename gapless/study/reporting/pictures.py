"""An experiment's figures as files."""

import re
from collections.abc import Sequence
from pathlib import Path

from gapless.core.files import written_whole
from gapless.study.reporting.figures import experiment_plots
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.pages import Picture
from gapless.study.reporting.plots import draw, paper_style, pixels_of, side_by_side, to_pdf, to_png


class Pictures:
    """The PNGs are made at once, since the page needs them. The rest waits until it is saved."""

    def __init__(self, number: int, findings: Findings, solvers: Sequence[str]) -> None:
        self.stem = f"{number}-" + re.sub(r"\W+", "-", findings.name).strip("-")[:50]
        wanted = {f"{self.stem}-{name}": plot for name, plot in experiment_plots(findings).items()}
        plots = {stem: plot for stem, plot in wanted.items() if plot}
        self._left_out = wanted.keys() - plots.keys()
        self._names = [sample.name for sample in findings.samples]
        with paper_style(self._names):
            self._figures = [draw(plot, solvers) for plot in plots.values()]
            self._pixels = [pixels_of(figure) for figure in self._figures]
        self.pictures = [
            Picture(stem, plot.caption, to_png(pixels))
            for (stem, plot), pixels in zip(plots.items(), self._pixels, strict=True)
        ]

    def save(self, folder: Path) -> None:
        """Each figure in both forms, and all of them in one picture."""
        files = {f"{picture.stem}.png": picture.png for picture in self.pictures}
        with paper_style(self._names):
            for picture, figure in zip(self.pictures, self._figures, strict=True):
                files[f"{picture.stem}.pdf"] = to_pdf(figure)
        if self._pixels:
            files[f"{self.stem}.png"] = to_png(side_by_side(self._pixels))
        for name, content in files.items():
            with written_whole(folder / name) as draft:
                draft.write_bytes(content)
        # A paper that includes such a figure would go on showing an earlier report's.
        for stem in self._left_out:
            (folder / f"{stem}.png").unlink(missing_ok=True)
            (folder / f"{stem}.pdf").unlink(missing_ok=True)
