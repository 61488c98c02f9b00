"""`gapless lowest`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from gapless.commands.entropy_base import EntropyCommand
from gapless.commands.options import REQUIRED, Choice, Number, OutputFile, flag, option
from gapless.core.errors import InputError, counted
from gapless.core.problem import Sense

if TYPE_CHECKING:
    from gapless.commands.entropy_input import AttributeData
    from gapless.core.budget import Budget
    from gapless.core.incumbent import Incumbent
    from gapless.core.result import LiveResult, Result
    from gapless.problems.entropy.patterns import Kind, Pattern
    from gapless.problems.entropy.problem import LowestPatterns

MAX_TOP = 10_000


@dataclass(frozen=True, kw_only=True)
class Lowest(EntropyCommand):
    """Find the set, D-tree or U-tree of a given size with the lowest entropy, and prove it.

    >>> import gapless
    >>> xor = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> [gapless.lowest(xor, kind=kind, size=3).value for kind in ("set", "d-tree", "u-tree")]
    [2.0, 3.0, 2.0]
    """

    variants = ("lowest",)

    kind: str = option("set", Choice("set", "d-tree", "u-tree"), "The kind of pattern.")
    size: int = option(REQUIRED, Number(1, whole=True), "The number of attributes.", "K")
    top: int | None = option(None, Number(1, MAX_TOP, whole=True), "Give the N best.")
    highest: bool = option(False, flag, "Find the most informative set instead.")
    dot: str | Path | None = option(
        None, OutputFile(), "Write the lowest tree as DOT.", output=True
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.highest and self.kind != "set":
            raise InputError("--highest is for --kind set")
        if self.dot and self.kind == "set":
            raise InputError("--dot is for trees; --plot draws a set")
        if self.exact == "cpsat" and self.kind != "d-tree":
            raise InputError("--exact cpsat is for --kind d-tree")

    def state(self, data: "AttributeData") -> "LowestPatterns":
        from gapless.problems.entropy.problem import LowestPatterns

        problem = LowestPatterns(
            data=data.attributes,
            notes=data.notes,
            kind=cast("Kind", self.kind),
            sense=self.sense,
            length=self.size,
            top=self.top or 1,
        )
        if self.size > problem.size:
            raise InputError(
                f"--size is {self.size}, but the data has {counted(problem.size, 'attribute')}"
            )
        return problem

    @property
    def sense(self) -> Sense:
        return "max" if self.highest else "min"

    def solve(self, problem: "LowestPatterns", budget: "Budget") -> "LiveResult":
        from gapless.commands.entropy_input import saving_note
        from gapless.core.incumbent import Incumbent
        from gapless.solving.solve import solve

        best = Incumbent(problem)
        result = solve(problem, budget, self.heuristic, self.exact, best)
        if self.top and result.exact is None:
            result.notes.append("only an exact solver gives the ranks of --top")
        elif self.top:
            result.parts = [_part(result, place, rank) for place, rank in enumerate(best.by_rank())]
        answers = [each.solution for each in (result, *result.parts) if each.solution]
        result.notes += saving_note(problem, answers)
        return result


def _part(whole: "Result", place: int, rank: "Incumbent[Pattern]") -> "Result":
    """One rank. The first ones may be proven while later ones are open."""
    from gapless.solving.solve import conclude

    quick = None if place else whole.heuristic
    exact = whole.exact and replace(whole.exact, trace=[], earlier=None)
    part = conclude(rank, quick, exact)
    part.title, part.notes = f"Rank {place + 1}", []
    part.stopped = None if rank.closed else whole.stopped
    return part
