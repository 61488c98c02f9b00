"""`gapless decompose`: HINT's hierarchy of concepts beside the smallest one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gapless.commands.base import Command
from gapless.commands.options import (
    Choice,
    Names,
    Number,
    OutputFile,
    flag,
    names,
    option,
    orders,
    picture_file,
    text,
)
from gapless.core.errors import InputError, listed

if TYPE_CHECKING:
    from gapless.core.budget import Budget
    from gapless.core.data import Records
    from gapless.core.result import LiveResult
    from gapless.heuristics.hierarchy.partitions import Settings
    from gapless.problems.hierarchy.model import Hierarchy
    from gapless.problems.hierarchy.problem import Decomposition
    from gapless.render.shown import ShownResult

# The options that are also parameters of the heuristic `hint`.
HINT_OPTIONS = ("bound_size", "selection", "coloring", "m")


def concepts(value: Any) -> dict[str, tuple[str, ...]]:
    """A mapping from names to inputs, or texts like 'price=buying,maint'."""
    try:
        found = orders(value)
    except ValueError:
        raise ValueError("must look like NAME=A,B and name each input once") from None
    if isinstance(value, list | tuple) and len(found) < len(value):
        raise ValueError("must give each concept a name of its own")
    return found


def known_tree(value: Any) -> str:
    return text(value.structure() if hasattr(value, "structure") else value)


@dataclass(frozen=True, kw_only=True)
class Decompose(Command):
    """Find the hierarchy of concepts with the fewest cells.

    HINT splits the table of examples greedily; the exact side proves the smallest tree of tables
    that reproduces every example. If examples conflict, HINT minimizes the expected error.

    >>> result = gapless.decompose("car")
    >>> result.value, result.status
    (65, 'optimal')
    >>> result.best.structure()
    '((buying maint) (((doors persons) lug_boot) safety))'
    """

    problem = "hierarchy"
    variants = ("smallest",)
    format_1_options: ClassVar = {"intervals": False}

    target: str | None = option(None, text, "The class. Default: the last column.", "Y")
    weight: str | None = option(None, text, "A column that counts each row's examples.", "W")
    intervals: bool = option(True, flag, "Cut measurements and dates into intervals.")
    nominal: Names = option((), names, "Attributes whose numbers are mere labels.", "A,B")
    concept: Mapping[str, Names] | Names | None = option(
        None, concepts, "Fix a concept's inputs, for both solvers.", "NAME=A,B", repeatable=True
    )
    bound_size: int = option(3, Number(2, 20, whole=True), "The largest bound set that HINT tries.")
    selection: str = option(
        "colors",
        Choice("colors", "cells"),
        "HINT picks the fewest colors, or the smallest G and H.",
    )
    coloring: str = option("greedy", Choice("greedy", "exact"), "HINT's coloring step.")
    overlap: int = option(
        0, Number(0, 19, whole=True), "Non-disjoint: how many bound attributes may also stay free."
    )
    noise: bool | None = option(
        None, flag, "Allow errors: minimal-error decomposition. Default: if examples conflict."
    )
    m: float | None = option(
        None, Number(0, 1e9), "The m of the m-estimate; implies --noise. Default: cross-validated."
    )
    candidates: int = option(0, Number(0, 10_000, whole=True), "List the N best first splits.")
    compare: "str | Path | Hierarchy | None" = option(
        None, known_tree, "Give the distance to a saved hierarchy, or to '((A B) C)'.", "TREE"
    )
    save: str | Path | None = option(
        None, OutputFile(), "Save the hierarchy as JSON, which predicts.", output=True
    )
    dxi: str | Path | None = option(None, OutputFile(), "Save it as a DEXi model.", output=True)
    dot: str | Path | None = option(None, OutputFile(), "Save it as Graphviz DOT.", output=True)
    plot: str | Path | None = option(None, picture_file, "Draw it: PNG, SVG or PDF.", output=True)

    def read(self, source: Any) -> "Records":
        from gapless.instances.identifiers import without_distinct_text
        from gapless.instances.load import load
        from gapless.instances.records import as_records

        reading = self.reading()
        records = as_records(
            load(source, reading),
            reading,
            target=self.target,
            weight=self.weight,
            drop_identifiers=True,
        )
        return records if self.intervals or self.columns else without_distinct_text(records)

    def state(self, records: "Records") -> "Decomposition":
        from gapless.problems.hierarchy.problem import Decomposition

        if self.m is not None and self.noise is False:
            raise InputError("--m is for noisy data, and cannot go with --no-noise")
        noisy = self.m is not None or self.noise
        fixed = concepts(self.concept or {})
        records = self._in_intervals(records) if self.intervals else records
        return Decomposition(records, fixed=fixed, noisy=noisy, overlap=self.overlap)

    def _in_intervals(self, records: "Records") -> "Records":
        """A few whole numbers stay labels, as they are the usual inputs of a table of examples."""
        import numpy as np

        from gapless.core.data import find
        from gapless.instances.encoder import as_measurements, holds_codes
        from gapless.instances.encoder_coarsening import as_intervals

        assert records.target is not None
        nominal = {find(name, records.names, "attribute") for name in self.nominal}
        weights = np.ones(len(records)) if records.weights is None else records.weights
        notes, attributes = list(records.notes), list(records.attributes)
        for index in sorted(set(range(len(attributes))) - nominal):
            attributes[index] = column = as_measurements(attributes[index], notes, self.decimal)
            if not holds_codes(column):
                attributes[index] = as_intervals(column, records.target.codes, weights)
        if cut := [column.name for column in attributes if column.encoding.cuts is not None]:
            notes.append(f"cut into intervals (--nominal keeps one as labels): {listed(cut)}")
        return replace(records, attributes=tuple(attributes), notes=notes)

    def solve(self, problem: "Decomposition", budget: "Budget") -> "LiveResult":
        from gapless.heuristics.hierarchy.hint import Hint
        from gapless.instances.models import Hierarchy
        from gapless.render.hierarchy import remarks
        from gapless.solving.solve import solve
        from gapless.solving.solvers import find_solver

        known, details = self.known_structure(problem), dict[str, Any]()
        options = {name: getattr(self, name) for name in HINT_OPTIONS}
        heuristic = find_solver("heuristic", problem, self.heuristic, **options)
        exact = find_solver("exact", problem, self.exact)
        if self.candidates:
            chosen = heuristic.parameters if heuristic and heuristic.name == "hint" else options
            run = Hint(problem, Decompose(**chosen)._hint_settings(), budget)
            details["candidates"] = run.first_splits(self.candidates)
        result = solve(
            problem, budget, heuristic or "none", (not problem.relaxed and exact) or "none"
        )
        if problem.relaxed:
            advice = "" if heuristic else ", so it needs a heuristic"
            note = f"a minimal-error or non-disjoint run has no optimum to prove{advice}"
            result.notes.append(note)
        if result.best is None and result.stopped and heuristic:
            result.notes.append("the tables were still too large to write down when the run ended")
        if result.best is not None:
            result.best = Hierarchy.of(result.best)
            result.notes += remarks(result.best)
            if problem.noisy and "m" in result.best.learned:
                details["m"] = result.best.learned["m"]
            if problem.relaxed:
                details["errors"] = problem.errors(result.best)
            if known:
                details["distance"] = _distance(result, known)
        result.details |= details
        return result

    def write(self, result: "ShownResult") -> None:
        from gapless.core.files import write_text
        from gapless.render.dexi import to_dexi

        if result.best is None and (self.save or self.dxi):
            raise InputError("no hierarchy was found in time, so there is none to save")
        if self.save:
            result.best.save(self.save)
        if self.dxi:
            write_text(self.dxi, to_dexi(result.best))
        super().write(result)

    def _hint_settings(self) -> "Settings":
        from gapless.heuristics.hierarchy.partitions import Settings

        colorer = None
        if self.coloring == "exact":
            from gapless.exact.coloring.auto import exact_colors

            colorer = exact_colors
        m = Settings.m if self.m is None else self.m
        return Settings(self.bound_size, self.selection, colorer, m)

    def known_structure(self, problem: "Decomposition") -> str | None:
        from gapless.instances.models import Hierarchy
        from gapless.problems.hierarchy.structure import checked

        if self.compare is None:
            return None
        if (typed := str(self.compare)).startswith("("):
            return checked(typed, [attribute.name for attribute in problem.attributes])
        return Hierarchy.load(typed).structure()


def hint(
    problem: "Decomposition",
    budget: "Budget",
    *,
    bound_size: int = 3,
    selection: str = "colors",
    coloring: str = "greedy",
    m: float | None = None,
) -> "Hierarchy | None":
    """HINT as it is registered. It stands here because a heuristic may not import exact solvers.

    The parameters are checked as the options of those names. Without an `m`, a minimal-error
    decomposition chooses one by cross-validation.
    """
    from gapless.heuristics.hierarchy.hint import hint
    from gapless.heuristics.hierarchy.tuning import tuned_hint

    options = Decompose(bound_size=bound_size, selection=selection, coloring=coloring, m=m)
    method = tuned_hint if problem.noisy and m is None else hint
    return method(problem, budget, options._hint_settings())


def _distance(result: "LiveResult", known: str) -> float | None:
    try:
        distance: float = result.best.distance(known)
    except InputError as error:
        result.notes.append(str(error))
        return None
    return distance
