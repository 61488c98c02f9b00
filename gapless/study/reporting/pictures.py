"""An experiment's figures as files."""

import re
from collections.abc import Iterator, Sequence

from gapless.study.reporting.figures import experiment_plots
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.pages import Picture
from gapless.study.reporting.plots import draw, paper_style, pixels_of, side_by_side, to_pdf, to_png


class Pictures:
    """The PNGs are made at once, since the page needs them. The rest waits until it is saved."""

    def __init__(self, number: int, findings: Findings, solvers: Sequence[str]) -> None:
        self.stem = f"{number}-" + re.sub(r"\W+", "-", findings.name).strip("-")[:50]
        plots = experiment_plots(findings)
        self._names = [sample.name for sample in findings.samples]
        with paper_style(self._names):
            self._figures = [draw(plot, solvers) for plot in plots.values()]
            self._pixels = [pixels_of(figure) for figure in self._figures]
        self.pictures = [
            Picture(f"{self.stem}-{name}", plot.caption, to_png(pixels))
            for (name, plot), pixels in zip(plots.items(), self._pixels, strict=True)
        ]

    def files(self) -> Iterator[tuple[str, bytes]]:
        """Each figure in both forms, and then all of them in one picture."""
        for picture, figure in zip(self.pictures, self._figures, strict=True):
            with paper_style(self._names):
                pdf = to_pdf(figure)
            yield f"{picture.stem}.png", picture.png
            yield f"{picture.stem}.pdf", pdf
        if self._pixels:
            yield f"{self.stem}.png", to_png(side_by_side(self._pixels))
