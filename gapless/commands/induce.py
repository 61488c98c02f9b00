"""`gapless induce`: an Arbogodai tree, with the greedy and the optimal split of every node."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from gapless.commands.base import Command
from gapless.commands.group_options import SIDES, measure_choice
from gapless.commands.options import (
    Choice,
    Names,
    Number,
    OutputFile,
    flag,
    names,
    option,
    picture_file,
    text,
)
from gapless.core.problem import Sense

if TYPE_CHECKING:
    from gapless.core.budget import Budget
    from gapless.core.data import Column, Records
    from gapless.core.result import LiveResult
    from gapless.problems.grouping.measure import Measure
    from gapless.problems.induction.problem import InductionProblem
    from gapless.render.shown import ShownResult


@dataclass(frozen=True, kw_only=True)
class Induce(Command):
    """Grow a classification tree that groups values and classes jointly at each node.

    The solvers are those of `group`. The result's value is that of the root's split, and its
    parts give the greedy and the optimal split of each node.

    >>> result = gapless.induce("lenses")
    >>> result.status, result.solution["predictor"], len(result.parts)
    ('optimal', 'tear-prod-rate', 4)
    """

    problem = "grouping"
    variants = ("table",)
    format_1_options: ClassVar = {"charge": False, "text_scales": False, "share_binds": "both"}

    target: str | None = option(None, text, "The class. Default: the last column.", "NAME")
    weight: str | None = option(None, text, "The column of weights.", "NAME")
    measure: "str | Measure" = option(
        "tschuprow", measure_choice, "What each split maximizes: $measures.", "NAME"
    )
    ordinal: str | None = option(
        None,
        Choice(*SIDES, "both", "none"),
        "Only neighbors merge in all predictors (rows), the target (cols), or both. "
        "Default: in numeric predictors and declared orders.",
    )
    nominal: Names = option((), names, "Predictors whose numbers are mere labels.", "A,B")
    text_scales: bool = option(True, flag, "Dates are scales, and so are a few numbers beside NA.")
    bins: int = option(32, Number(2, 10_000, whole=True), "Bins of a numeric predictor at a node.")
    min_share: float = option(0, Number(0, 1), "Least share of a node's cases in every child.", "P")
    share_binds: str = option(
        "predictor",
        Choice("predictor", "both"),
        "With both, groups of classes need that share too.",
    )
    min_split: float = option(0, Number(), "Least cases in a node that is split.", "COUNT")
    max_depth: int = option(100, Number(0, 100, whole=True), "Most splits on the way to a leaf.")
    prune: bool = option(True, flag, "Keep only the splits that the data support.")
    charge: bool = option(
        True, flag, "Charge a grouping's cost when the split is chosen. The papers do not."
    )
    save: str | Path | None = option(
        None, OutputFile(), "Save the tree as JSON, which predicts.", output=True
    )
    dot: str | Path | None = option(None, OutputFile(), "Write the tree as DOT.", output=True)
    plot: str | Path | None = option(None, picture_file, "Draw the tree.", output=True)

    def read(self, source: Any) -> "Records":
        from gapless.instances.identifiers import without_distinct_text
        from gapless.instances.load import load
        from gapless.instances.records import as_records

        reading = self.reading()
        loaded = load(source, reading)
        records = as_records(
            loaded, reading, target=self.target, weight=self.weight, drop_identifiers=True
        )
        return records if self.text_scales or self.columns else without_distinct_text(records)

    def state(self, records: "Records") -> "InductionProblem":
        from gapless.core.data import find
        from gapless.problems.induction.problem import InductionProblem

        nominal = {find(name, records.names, "predictor") for name in self.nominal}
        notes = list(records.notes)
        attributes = tuple(
            column if index in nominal else self._measured(column, notes)
            for index, column in enumerate(records.attributes)
        )
        return InductionProblem(
            replace(records, attributes=attributes, notes=notes),
            self.measure,
            ordinal=self.ordinal,
            nominal=nominal,
            min_share=self.min_share,
            share_binds_classes=self.share_binds == "both",
            bins=self.bins,
            charge=self.charge,
        )

    def _measured(self, column: "Column", notes: list[str]) -> "Column":
        from gapless.core.data import MISSING, NOT_AVAILABLE
        from gapless.instances.encoder import as_measurements
        from gapless.instances.numbers import is_number

        if self.text_scales:
            return as_measurements(column, notes, self.decimal, self.bins)
        measured = as_measurements(column, [], most_codes=self.bins)
        gaps = {MISSING, *NOT_AVAILABLE} if len(column.values) > self.bins else {MISSING}
        is_numeric = all(is_number(value) or value in gaps for value in column.values)
        return measured if is_numeric and measured.numbers is not None else column

    @property
    def sense(self) -> Sense:
        return "max"

    def exact_key(self, problem: Any) -> str:
        return self.solver_keys()[0]

    def solve(self, problem: "InductionProblem", budget: "Budget") -> "LiveResult":
        from gapless.commands.induce_nodes import solve_tree
        from gapless.heuristics.induction.growing import Growth

        growth = Growth(max_depth=self.max_depth, min_split=self.min_split, prune=self.prune)
        return solve_tree(problem, growth, budget, self.heuristic, self.exact)

    def write(self, result: "ShownResult") -> None:
        from gapless.instances.models import ArbogodaiTree

        if self.save:
            question = result.instance.question
            ArbogodaiTree(question.predictors, question.target, result.best).save(self.save)
        super().write(result)
