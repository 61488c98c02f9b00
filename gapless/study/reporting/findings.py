"""One experiment's trials, with what is worked out from them once for all tables and figures."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from gapless.core.result import Result
from gapless.study.reporting.anytime import Anytime
from gapless.study.reporting.comparisons import Comparison, compare
from gapless.study.reporting.samples import Repeats, Sample, by_solver, grouped
from gapless.study.reporting.statistics import Summary, summarize
from gapless.study.trial import Trial

_MOST_FAMILIES = 40


class Findings:
    """What an experiment found."""

    def __init__(self, name: str, trials: Sequence[Trial], target: float) -> None:
        self.name, self.trials = name, trials
        self.samples = by_solver(trials)
        self.heuristics = [sample for sample in self.samples if sample.side == "heuristic"]
        self.exact = [sample for sample in self.samples if sample.side == "exact"]
        self.anytime = Anytime(trials, target)
        self.results: list[Result] = [t.record.result for t in trials if t.record.result]

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return compare(self.heuristics) + compare(self.exact)

    @cached_property
    def summaries(self) -> dict[Sample, Summary]:
        return {sample: summarize(sample) for sample in self.samples}

    @cached_property
    def by_row(self) -> list[list[Trial]]:
        """The trials of each instance and setting."""
        return list(grouped(self.trials, lambda trial: (trial.unit, trial.setting)).values())

    @cached_property
    def rows(self) -> list[tuple[Trial, dict[Sample, Repeats]]]:
        """For each instance and setting, one of its trials, and the repeats of each solver."""
        samples = {(sample.side, sample.solver): sample for sample in self.samples}
        rows = []
        for trials in self.by_row:
            solvers = grouped(trials, lambda trial: samples[trial.record.side, trial.solver])
            rows.append((trials[0], {sample: Repeats(some) for sample, some in solvers.items()}))
        return rows

    def breakdown(self, sample: Sample, brief: bool = False) -> Iterator[tuple[str, Summary]]:
        """A solver by family, by setting, and over all. `brief` skips splits that tell little."""
        families = grouped(sample.trials, lambda trial: trial.place.family)
        settings = grouped(sample.trials, lambda trial: trial.setting or "default options")
        inputs = {instance for instance, _ in sample.instances}
        for split, members in ((families, inputs), (settings, sample.instances)):
            # Parts of one member each only repeat the table by instance.
            tells_much = len(split) < len(members) and len(split) <= _MOST_FAMILIES
            if len(split) > 1 and (tells_much or not brief):
                yield from ((name, summarize(Sample(some))) for name, some in split.items())
        is_whole = len(families) == len(settings) == 1
        yield next(iter(families)) if is_whole else "all", self.summaries[sample]
