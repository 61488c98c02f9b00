"""`gapless group`: merge a table's rows and columns."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapless.commands.base import Command, spelled
from gapless.commands.group_options import (
    SIDES,
    LabelLists,
    Shape,
    group_counts,
    label_lists,
    measure_choice,
)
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
from gapless.core.errors import InputError, listed
from gapless.core.problem import Problem, Sense

if TYPE_CHECKING:
    from gapless.core.budget import Budget
    from gapless.core.data import Records, Table, Variable
    from gapless.core.result import LiveResult
    from gapless.instances.load import Loaded
    from gapless.problems.grouping.measure import Measure
    from gapless.problems.grouping.problem import GroupingProblem
    from gapless.problems.grouping.side import Rules
    from gapless.render.shown import ShownResult

_RESAMPLING = ("permutations", "bootstrap")


@dataclass(frozen=True, kw_only=True)
class Group(Command):
    """Merge a table's rows and columns to maximize their association.

    The input is a contingency table, or records with --rows and --cols.

    >>> result = gapless.group("hair_eye")
    >>> result.status, round(result.exact.value, 4)
    ('optimal', 0.4134)
    """

    problem = "grouping"
    variants = ("table", "crossed", "mdl")

    measure: "str | Measure" = option(
        "tschuprow", measure_choice, "What to maximize: $measures.", "NAME"
    )
    ordinal: str | None = option(
        None, Choice(*SIDES, "both", "none"), "Sides on which only neighbors merge."
    )
    shape: Shape | None = option(
        None, group_counts, "Exactly this many groups; * is any number.", "KxL"
    )
    max_shape: Shape | None = option(None, group_counts, "At most this many groups.", "KxL")
    unmerged: str | None = option(None, Choice(*SIDES), "Leave this side as it is.")
    min_share: float = option(0, Number(0, 1), "Least share of the cases in every group.", "P")
    min_cell: float = option(0, Number(), "Least count in every merged cell.", "COUNT")
    trend: str | None = option(
        None,
        Choice("rising", "falling", "peak", "valley", "best"),
        "How the second of two classes' rate runs along the ordinal side.",
    )
    together: LabelLists | None = option(
        None, label_lists, "Categories that share a group.", "[rows=]A,B", repeatable=True
    )
    apart: LabelLists | None = option(
        None, label_lists, "Categories that do not share a group.", "[rows=]A,B", repeatable=True
    )
    floating: LabelLists | None = option(
        None,
        label_lists,
        "Categories of an ordinal side that may join any group. Default: missing.",
        "[rows=]A,B",
        repeatable=True,
    )
    frontier: bool = option(False, flag, "Also solve every shape up to --max-shape, or to 5x5.")
    permutations: int = option(
        0, Number(0, 10**7, whole=True), "Find a valid p-value from N re-solves."
    )
    bootstrap: int = option(
        0, Number(0, 10**7, whole=True), "Show how often categories stay together in N re-solves."
    )
    rows: Names | None = option(None, names, "For records: the predictor, or several.", "A[,B]")
    cols: str | None = option(None, text, "For records: the target.", "NAME")
    weight: str | None = option(None, text, "For records: the column of weights.", "NAME")
    plot: str | Path | None = option(
        None, picture_file, "Draw the table before and after, or the frontier.", output=True
    )
    recode: str | Path | None = option(
        None, OutputFile(".csv", ".tsv"), "Write the records with their groups.", output=True
    )

    @property
    def sense(self) -> Sense:
        return "max"

    def read(self, source: Any) -> "Table | Records":
        from gapless.instances.load import load
        from gapless.instances.records import as_records
        from gapless.instances.tables import as_table

        reading = self.reading()
        if self.rows is None:
            if self.cols is not None or self.weight is not None:
                raise InputError("records need --rows, the column that predicts --cols")
            if self.recode:
                raise InputError("--recode needs records, whose columns --rows and --cols name")
            return as_table(load(source, replace(reading, wanted="table")), reading)
        loaded = load(source, reading)
        if self.recode:
            self._inputs.append(loaded)
        return as_records(
            loaded, reading, target=self.cols, weight=self.weight, columns=names(self.rows)
        )

    @cached_property
    def _inputs(self) -> list["Loaded"]:
        """What was read, for --recode: standard input cannot be read again."""
        return []

    def state(self, data: "Table | Records") -> Problem[Any]:
        from gapless.core.data import Table

        resampling = [spelled(name) for name in _RESAMPLING if getattr(self, name)]
        if not isinstance(data, Table) and len(data.attributes) > 1:
            from gapless.commands.crossed import crossed_problem

            two_way = [*resampling, *["--trend"] * bool(self.trend), *["mdl"] * self._is_mdl]
            if two_way:
                raise InputError(f"{two_way[0]} takes one predictor in --rows")
            return crossed_problem(self, data)
        table = data if isinstance(data, Table) else _cross_tabulated(data)
        if resampling:
            from gapless.commands.group_permutations import check_countable

            check_countable(table, resampling[0])
        problem = self._problem_class()(
            table,
            self.measure,
            self.rules("rows", table.rows, table.cols),
            self.rules("cols", table.cols, table.rows),
            min_share=self.min_share,
            min_cell=self.min_cell,
            trend=self.trend,
        )
        if self.bootstrap:
            from gapless.commands.group_bootstrap import check_pairs_fit

            check_pairs_fit(problem)
        for side in (problem.rows, problem.cols) if self.rows else ():
            variable = side.variable
            if side.ordinal and not variable.ordered and variable.numbers is None:
                problem.notes.append(
                    f"{variable.name} is taken in order of appearance (see --order): "
                    + listed(side.labels)
                )
        return problem

    @property
    def _is_mdl(self) -> bool:
        return getattr(self.measure, "name", self.measure) == "mdl"

    def _problem_class(self) -> type["GroupingProblem"]:
        if self._is_mdl:
            from gapless.problems.grouping.mdl import MdlProblem

            return MdlProblem
        from gapless.problems.grouping.problem import GroupingProblem

        return GroupingProblem

    def solve(self, problem: Any, budget: "Budget") -> "LiveResult":
        from gapless.commands.group_findings import add_findings

        if self.frontier or self.permutations or self.bootstrap:
            from gapless.commands.group_stages import solve_in_stages

            result = solve_in_stages(self, problem, super().solve, budget)
        else:
            result = super().solve(problem, budget)
        add_findings(result)
        return result

    def write(self, result: "ShownResult") -> None:
        if self.recode:
            from gapless.instances.records import as_frame
            from gapless.render.recoding import write_recoded

            write_recoded(result, as_frame(self._inputs.pop()), Path(self.recode))
        super().write(result)

    def rules(self, side: str, variable: "Variable", other: "Variable") -> "Rules":
        """What the options ask of one side."""
        from gapless.problems.grouping.side import Rules

        exact, most = (
            None if given is None else group_counts(given)[SIDES.index(side)]
            for given in (self.shape, self.max_shape)
        )
        ordinal = self.ordinal in (side, "both") or (variable.ordered and self.ordinal != "none")
        lists = {
            name: self._lists_for(name, side, variable, other)
            for name in ("together", "apart", "floating")
        }
        if lists["floating"] and not ordinal:
            raise InputError(f"--floating needs an ordinal side: add --ordinal {side}")
        return Rules(
            ordinal=ordinal,
            fewest=exact or (1 if self._is_mdl else 2),
            most=min(filter(None, (exact, most)), default=None),
            unmerged=self.unmerged == side,
            together=lists["together"],
            apart=lists["apart"],
            floating=[label for labels in lists["floating"] for label in labels] or None,
        )

    def _lists_for(
        self, name: str, side: str, variable: "Variable", other: "Variable"
    ) -> list[tuple[str, ...]]:
        """The lists of an option that concern this side."""
        given = getattr(self, name) or {}
        lists = list(given.get(side, ()))
        for labels in given.get("", ()):
            here, there = _holds(variable, labels), _holds(other, labels)
            typed = ",".join(labels)
            if here and there and name != "floating":
                raise InputError(
                    f"both sides have {typed}; write {spelled(name)} rows={typed} or cols={typed}"
                )
            if not here and not there:
                raise InputError(f"{spelled(name)}: neither side has all of {typed}")
            if here:
                lists.append(labels)
        if name != "floating" and any(len(labels) < 2 for labels in lists):
            raise InputError(f"{spelled(name)} needs two categories or more, as in A,B")
        return lists


def _cross_tabulated(records: "Records") -> "Table":
    from gapless.instances.records import cross

    assert records.target is not None
    table = cross(records.attributes[0], records.target, records.weights)
    table.notes.extend(note for note in records.notes if note not in table.notes)
    return table


def _holds(variable: "Variable", labels: Iterable[str]) -> bool:
    known = {str(value).casefold() for value in variable.values}
    return all(label.casefold() in known for label in labels)
