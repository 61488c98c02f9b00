"""The table by instance: the optimum or its bounds, and each solver's values, gap and time."""

import math

from gapless.render.blocks import Bold, Grid
from gapless.study.optimum import Optimum
from gapless.study.reporting.findings import Findings
from gapless.study.reporting.samples import Repeats, Sample
from gapless.study.trial import Trial

_DIGITS = 5
_ABSENT = "\N{EN DASH}"

LEGEND = (
    "By instance, the best values are bold, or starred in plain text. "
    "[a, b] bounds an unproven optimum, and ≥ marks a gap that is then only a lower "
    "end. † marks a figure from a file of known values. Gap, time, and mean ± standard deviation "
    "are over the repeats; (2/3) says that two of three found a solution."
)


def instance_table(findings: Findings) -> Grid:
    rows = findings.rows
    with_setting = any(trial.setting for trial, _ in rows)
    lead = ["instance", "options", "optimum"] if with_setting else ["instance", "optimum"]
    columns = {sample: _columns(sample) for sample in findings.samples}
    lines = []
    for trial, cells in rows:
        numbers = _Numbers(trial.optimum, cells)
        line = [trial.place.instance, *[trial.setting] * with_setting, numbers.optimum_text()]
        for sample, names in columns.items():
            texts = numbers.texts(sample) if sample in cells else {}
            line += [texts.get(name, "") for name in names]
        lines.append(line)
    title = f"{findings.name}: by instance"
    for result in findings.results[:1]:
        objectives = ", ".join(dict.fromkeys(result.objective for result in findings.results))
        title += f" ({objectives}; {'higher' if result.sense == 'max' else 'lower'} is better)"
    return Grid(
        title,
        [*lead, *(name for names in columns.values() for name in names)],
        lines,
        labels=len(lead) - 1,
        groups=[""] * len(lead) + [sample.name for sample in columns for _ in columns[sample]],
    )


def _columns(sample: Sample) -> list[str]:
    repeated = len({(trial.unit, trial.setting) for trial in sample.trials}) < len(sample.trials)
    if sample.side == "heuristic":
        return [*(["best", "mean ± sd"] if repeated else ["value"]), "gap (%)", "time (s)"]
    if all(map(_gives_the_optimum_column, sample.trials)):
        return ["time (s)"]
    return ["value", "bound", "time (s)"]


def _gives_the_optimum_column(trial: Trial) -> bool:
    ends = trial.optimum.best, trial.optimum.bound
    return trial.solved or (not trial.failed and (trial.value, trial.bound) == ends)


class _Numbers:
    """One row's figures as text, with the same decimals throughout, and the best in bold."""

    def __init__(self, optimum: Optimum, cells: dict[Sample, Repeats]) -> None:
        self.optimum, self.cells = optimum, cells
        values = [value for cell in cells.values() for value in cell.values]
        values += [] if optimum.best is None else [optimum.best]
        self.decimals = 0
        if any(value % 1 for value in values):
            leading_digit = math.floor(math.log10(max(map(abs, values))))
            self.decimals = min(max(_DIGITS - 1 - leading_digit, 1), 9)

    def optimum_text(self) -> str:
        optimum = self.optimum
        if optimum.infeasible:
            return "infeasible"
        if optimum.best is None and optimum.bound is None:
            return _ABSENT
        ends = [self._value(optimum.bound), self._value(optimum.best)]
        low, high = ends if optimum.sense == "min" else reversed(ends)
        return (ends[1] if optimum.closed else f"[{low}, {high}]") + "†" * optimum.known

    def texts(self, sample: Sample) -> dict[str, str]:
        cell = self.cells[sample]
        rivals = [other for each, other in self.cells.items() if each.side == sample.side]
        # The best of its side is bold. One that is alone there must reach the best known value.
        alone = [self.optimum.best] if len(rivals) == 1 else []
        best = self._value(cell.best) if cell.values else "failed" if cell.failed else "none"
        if self._is_best(cell.best, alone or [rival.best for rival in rivals]):
            best = Bold(best)
        mean = self._mean(cell)
        means = alone or [rival.mean for rival in rivals if rival.complete]
        if cell.complete and self._is_best(cell.mean, means):
            mean = Bold(mean)
        return {
            "value": best,
            "best": best,
            "mean ± sd": mean,
            "bound": self._bound(cell) if sample.side == "exact" else "",
            "gap (%)": self._gap(cell),
            "time (s)": _seconds(cell.seconds) if cell.failed < len(cell.trials) else _ABSENT,
        }

    def _is_best(self, value: float | None, rivals: list[float | None]) -> bool:
        return value is not None and not any(self.optimum.beats(rival, value) for rival in rivals)

    def _value(self, value: float | None, least_decimals: int = 0) -> str:
        if value is None:
            return _ABSENT
        decimals = max(self.decimals, least_decimals, 2 * (not self.decimals and value % 1 != 0))
        return f"{value:z.{decimals}f}" if decimals else str(round(value))

    def _mean(self, cell: Repeats) -> str:
        text = self._value(cell.mean, 2)
        if cell.deviation is not None:
            text += f" ± {self._value(cell.deviation, 2)}"
        partial = cell.values and not cell.complete
        return f"{text} ({len(cell.values)}/{len(cell.trials)})" if partial else text

    def _bound(self, cell: Repeats) -> str:
        trial = cell.trials[0]
        return "refuted" if trial.contradicted else self._value(trial.bound)

    def _gap(self, cell: Repeats) -> str:
        if cell.least_gap is None or not cell.values:
            return _ABSENT
        tiny = 0 < cell.least_gap < 0.00005 and self.optimum.closed
        return (
            "< 0.01" if tiny else f"{'' if self.optimum.closed else '≥ '}{100 * cell.least_gap:.2f}"
        )


def _seconds(seconds: float) -> str:
    return f"{seconds:.3f}" if seconds >= 0.0005 else "< 0.001"
