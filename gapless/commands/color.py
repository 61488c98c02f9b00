"""`gapless color`: one step of function decomposition, or the coloring of a graph."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gapless.commands.base import Command
from gapless.commands.options import Names, Number, names, option, output_folder, picture_file, text
from gapless.core.errors import InputError, listed

if TYPE_CHECKING:
    from gapless.core.budget import Budget
    from gapless.core.data import Graph, Records
    from gapless.core.result import LiveResult
    from gapless.problems.coloring.problem import ColoringProblem


@dataclass(frozen=True, kw_only=True)
class Color(Command):
    """Color a partition matrix, or a graph, with the fewest colors.

    The colors are the values of a new concept H in y = G(free attributes, H(bound attributes)).

    >>> gapless.color("max_min", bound="x2,x3").value
    3
    """

    problem: ClassVar[str] = "coloring"
    variants: ClassVar[tuple[str, ...]] = ("colors", "errors")

    bound: Names | None = option(None, names, "The attributes that H replaces.", "A,B")
    target: str | None = option(None, text, "The class. Default: the last column.", "Y")
    colors: int | None = option(
        None, Number(1, whole=True), "Find the fewest errors with at most K colors instead.", "K"
    )
    proof: str | Path | None = option(
        None, output_folder, "Write a CNF and a DRUP proof of the bound.", "DIR", output=True
    )
    plot: str | Path | None = option(
        None, picture_file, "Draw the colored matrix or graph.", output=True
    )

    def read(self, source: Any) -> "Graph | Records":
        from gapless.core.data import Graph
        from gapless.instances.load import load

        # Without a bound set, only a graph can be colored.
        loaded = load(source, replace(self.reading(), wanted=None if self.bound else "graph"))
        if isinstance(loaded, Graph):
            if self.bound or self.target or self.columns or self.ignore:
                raise InputError("--bound, --target, --columns and --ignore are not for graphs")
            return loaded
        from gapless.instances.records import as_records

        return as_records(loaded, self.reading(), target=self.target)

    def state(self, data: "Graph | Records") -> "ColoringProblem":
        from gapless.core.data import Graph
        from gapless.problems.coloring.problem import FewestColors, FewestErrors
        from gapless.problems.coloring.step import DecompositionStep

        if self.proof and (self.colors or str(self.exact).lower() == "none"):
            raise InputError("--proof goes with neither --colors nor --exact none")
        if not isinstance(data, Graph) and not self.bound:
            raise InputError(
                f"color needs --bound, with some of {listed(data.names)}; or --format edges"
            )
        subject = (
            data if isinstance(data, Graph) else DecompositionStep(data, names(self.bound or ()))
        )
        return FewestErrors(subject, self.colors) if self.colors else FewestColors(subject)

    def solve(self, problem: Any, budget: "Budget") -> "LiveResult":
        if not self.proof:
            return super().solve(problem, budget)
        from gapless.core.supervise import supervised
        from gapless.exact.coloring.proof import ProofWriter

        with budget.part(budget.remaining / 2) as first_half:
            result = super().solve(problem, first_half)
        if result.exact:
            writer = ProofWriter(problem, result.exact, Path(self.proof))
            budget.activity = lambda: "proof"
            supervised(lambda: writer.run(budget), budget)
            result.notes.append(writer.note())
            result.details["proof_bound"] = writer.proven
            result.output_error = writer.error
        return result
