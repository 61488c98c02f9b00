"""What the low-entropy commands share: reading attributes, and listing patterns."""

from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapless.commands.base import Command, spelled
from gapless.commands.options import Number, OutputFile, flag, option, picture_file, text
from gapless.core.errors import InputError, counted
from gapless.core.problem import Sense

if TYPE_CHECKING:
    from gapless.commands.entropy_input import AttributeData
    from gapless.core.budget import Budget
    from gapless.core.result import LiveResult
    from gapless.problems.entropy.listing import Batch
    from gapless.problems.entropy.problem import Enumeration
    from gapless.render.shown import ShownResult


def _name_or_weights(value: Any) -> str | tuple[float, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        return text(value)
    return tuple(map(float, value))


@dataclass(frozen=True, kw_only=True)
class EntropyCommand(Command):
    problem = "entropy"

    weight: str | Iterable[float] | None = option(
        None, _name_or_weights, "The column of row weights; in Python also an array.", "NAME"
    )
    min_frequency: float = option(
        0,
        Number(0, 1),
        "Leave out attributes with less than this share of rows outside their commonest value.",
        "SHARE",
    )
    plot: str | Path | None = option(None, picture_file, "Draw the result.", output=True)

    def read(self, source: Any) -> "AttributeData":
        from gapless.commands.entropy_input import read_attributes

        return read_attributes(source, self.reading(), self.weight, self.min_frequency)


@dataclass(frozen=True, kw_only=True)
class ListingCommand(EntropyCommand):
    threshold: float | None = option(
        None,
        Number(0, 1e9),
        "The highest score, in bits. Default: show how the count grows with it, and suggest one.",
        "BITS",
    )
    max_size: int | None = option(None, Number(1, whole=True), "The most attributes.", "K")
    count: bool = option(False, flag, "Only count the patterns, which is faster.")
    out: str | Path | None = option(
        None,
        OutputFile(".jsonl", ".ndjson", ".json", ".csv"),
        "Stream all patterns to a JSON Lines or CSV file.",
        output=True,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.count and self.out:
            raise InputError("--count lists nothing, so it cannot go with --out")

    @property
    def sense(self) -> Sense:
        return "max"

    @abstractmethod
    def listing(self, data: "AttributeData") -> "Enumeration":
        """The problem, once there is a threshold."""

    def question(self, data: "AttributeData") -> dict[str, Any]:
        """The fields of an `Enumeration`."""
        limits = {"threshold": self.threshold, "max_size": self.max_size, "count_only": self.count}
        return {
            "data": data.attributes,
            "unfiltered": data.unfiltered,
            "notes": data.notes,
        } | limits

    def state(self, data: "AttributeData") -> "Enumeration":
        """Without a threshold, it is the problem of the options that a survey suggests."""
        if self.threshold is not None:
            return self.listing(data)
        from gapless.commands.entropy_survey import survey

        surveyed = survey(
            replace(self, threshold=0, exact="none").listing(data), self.min_frequency
        )
        suggested = surveyed["suggested"]
        if "min_frequency" in suggested:
            data = data.frequent(suggested["min_frequency"])
        problem = replace(self, **suggested).listing(data)
        problem.survey = surveyed
        return problem

    def run(self, *arguments: Any, **keywords: Any) -> "ShownResult":
        """The result holds the options that were used, so it needs no survey to be posed again."""
        result = super().run(*arguments, **keywords)
        if self.threshold is None and result.instance is not None:
            result.options |= result.instance.survey["suggested"]
        elif self.threshold is None:
            result.notes.append("choosing a threshold counts as reading; --threshold skips that")
        return result

    def solve(self, problem: "Enumeration", budget: "Budget") -> "LiveResult":
        from gapless.commands.entropy_input import SUMMARIZE, drowning_note, swamping_note

        if self.out is None:
            result = self.stream(problem, budget, None)
            wanted = problem.keep_patterns and not self.count
            if wanted and "counts" in result.details and result.patterns is None:
                result.notes.append(
                    f"the patterns were too many to keep; stream them with iter_{self.name()} "
                    "or out=, or allow more with memory_limit="
                )
        else:
            from gapless.render.entropy_file import PatternFile
            from gapless.render.entropy_journal import ResumableFile

            path, resumable = Path(self.out), budget.checkpoint is not None
            file = ResumableFile(path, problem, budget) if resumable else PatternFile(path, problem)
            with file:
                result = self.stream(problem, budget, file)
                if result.complete and isinstance(file, ResumableFile):
                    file.mark()  # An empty listing has a file too.
            result.output_error = file.error
            if file.count < (result.count or 0):
                result.notes.append(f"the solver streamed only {counted(file.count, 'pattern')}")
        if problem.survey is None:
            count = result.count or 0
            result.notes += drowning_note(count) + swamping_note(problem, count)
        else:
            result.details["survey"] = problem.survey
            suggested = problem.survey["suggested"].items()
            typed = " ".join(f"{spelled(name)} {value:g}" for name, value in suggested)
            result.notes += [f"no threshold was given; this is the suggested {typed}", SUMMARIZE]
        return result

    def stream(
        self, problem: "Enumeration", budget: "Budget", sink: Callable[["Batch"], object] | None
    ) -> "LiveResult":
        """Solve, and hand the patterns to `sink` as they are found."""
        if sink is not None and self.exact == "none":
            raise InputError("patterns can be streamed only from an exact solver")
        problem.sink = sink
        try:
            result = super().solve(problem, budget)
        finally:
            problem.sink = None
        # Where no solver has counted, a low solution shows one pattern: itself or a maximal one.
        uncounted = not (result.count or result.complete or "counts" in result.details)
        if uncounted and result.best is not None and problem.border != "minimal-high":
            result.count = 1
        return result
