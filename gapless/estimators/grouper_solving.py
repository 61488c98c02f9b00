"""Poses and solves the problem of each column of a `CategoryGrouper`."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gapless.commands.induce import Induce
from gapless.core.budget import Budget
from gapless.core.data import Column, Floats, Ints, Table, Variable
from gapless.core.errors import InputError, counted
from gapless.core.result import LiveResult
from gapless.estimators.grouper_criterion import (
    MOST_PREBINS,
    Terms,
    decisive_cut_cost,
    label_prebins,
    label_terms,
    scale_terms,
)
from gapless.estimators.grouper_target import Target
from gapless.exact.induction.bins import search
from gapless.heuristics.induction.bins import greedy
from gapless.instances.encoder import holds_codes
from gapless.problems.grouping.mdl import MDL, MdlProblem
from gapless.problems.grouping.measure import Measure
from gapless.problems.grouping.measures import INFORMATION_VALUE, THEIL_U
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.grouping.side import Rules
from gapless.problems.grouping.solution import SLACK
from gapless.problems.grouping.trend import follows
from gapless.problems.induction.bins import BinningProblem, Penalty
from gapless.problems.induction.prebins import Prebins
from gapless.problems.induction.problem import predictor_of
from gapless.problems.induction.tables import Predictor, tally
from gapless.solving.solve import solve
from gapless.solving.solvers import Solver

_SEARCH = Solver("search", search)
_SOLVERS: dict[str, dict[str, Solver | str]] = {
    "heuristic": {"greedy": Solver("greedy", greedy), "none": "none"},
    "exact": {"auto": _SEARCH, "search": _SEARCH, "none": "none"},
}
# The greedy holds a table for every cut, and more prebins than this only fit noise.
_MOST_BINS = 500
# Whole numbers are taken for mere labels only if that gains this many nats over their order.
_DISORDER = 1.0


class Solved(NamedTuple):
    """`groups` has each prebin's, or is None if no grouping was found. `rare` has pooled values."""

    prebins: Prebins
    result: LiveResult
    groups: Ints | None
    rare: Ints = np.empty(0, np.int64)


@dataclass(frozen=True, kw_only=True)
class Grouper:
    """`command` holds the options that trees have too. Without a `measure`, the data choose."""

    command: Induce
    target: Target
    measure: Measure | None
    bins: int | None
    n_groups: int | None
    max_groups: int | None
    merge_classes: bool

    def __post_init__(self) -> None:
        if self.measure:
            return
        for side, solvers in _SOLVERS.items():
            if str(getattr(self.command, side) or "greedy").lower() not in solvers:
                raise InputError(
                    f"{side} must be one of {', '.join(solvers)}; the solvers of `group` need a "
                    "measure, such as measure='tschuprow'"
                )
        if max(self.bins or 0, self.n_groups or 0) > _MOST_BINS:
            raise InputError(f"without a measure, bins and n_groups may be {_MOST_BINS} at most")

    def solved(self, column: Column, trend: str | None, budget: Budget) -> Solved:
        """Group a column that varies."""
        command = self.command
        predictor = predictor_of(column, command.ordinal, column.name in command.nominal)
        may_be_labels = (
            holds_codes(column, command.bins)
            and command.ordinal not in ("rows", "both")
            and not trend
        )
        labels = replace(predictor, on_scale=False, numeric=False)
        trend = trend if predictor.on_scale else None
        if self.measure:
            return self._by_measure(labels if may_be_labels else predictor, column, trend, budget)
        by_value = self.target.table(column.codes, len(column.values))
        likelihood, fewest = self.target.likelihood, self._sizes(len(by_value))[0]
        if not predictor.on_scale or may_be_labels:
            records = np.bincount(column.codes)
            as_labels = label_terms(labels, by_value, records, likelihood, self.bins, fewest)
            if not predictor.on_scale or np.count_nonzero(~np.isnan(predictor.positions)) <= 2:
                return self._as_labels(as_labels, by_value, budget)
        terms = scale_terms(predictor, by_value, likelihood, trend, self.bins, fewest)
        as_scale = self._by_likelihood(terms, budget)
        if trend and not self._holds_of_true_means(trend, as_scale, column):
            true = self.target.unwinsorized
            by_value = true.table(column.codes, len(column.values))
            terms = terms._replace(prebins=Prebins.of(predictor, terms.prebins.row_of, by_value))
            return replace(self, target=true)._by_likelihood(terms, budget)
        if may_be_labels and (
            as_scale.result.value is None or as_labels.evidence > as_scale.result.value + _DISORDER
        ):
            return self._as_labels(as_labels, by_value, budget)
        return as_scale

    def whole(self, column: Column) -> Prebins:
        """One prebin, for a column or a target that does not vary."""
        nominal = len(column.values) == 1 or column.name in self.command.nominal
        predictor = predictor_of(column, self.command.ordinal, nominal)
        by_value = self.target.table(column.codes, len(column.values))
        return Prebins.of(predictor, np.zeros(len(by_value), np.int64), by_value)

    def can_split(self, solved: Solved, column: Column, trend: str | None, budget: Budget) -> bool:
        """Whether the constraints allow a column two groups, whatever they would gain."""
        prebins, min_share = solved.prebins, self.command.min_share
        trend = trend if prebins.predictor.on_scale else None
        if not (min_share or trend):
            return True
        target = self.target.unwinsorized if trend else self.target
        by_value = target.table(column.codes, len(column.values))
        if prebins.predictor.on_scale:
            prebins = Prebins.of(prebins.predictor, prebins.row_of, by_value)
        else:
            prebins = self._unpooled(prebins.predictor, by_value, 2)
        halves = BinningProblem(
            prebins,
            target.likelihood,
            [Penalty(trend, 0)],
            fewest=2,
            most=2,
            min_share=min_share,
        )
        # With two groups the greedy tries every cut.
        if greedy(halves, budget) is not None:
            return True
        on_scale = prebins.predictor.on_scale
        return not on_scale and self._in_any_order(prebins, 2, budget).result.status != "infeasible"

    def hidden_effect(
        self, solved: Solved, column: Column, trend: str | None, budget: Budget
    ) -> str:
        """As `obstacle`, if the constraints hide a decisive effect. Otherwise it is empty."""
        prebins, likelihood = solved.prebins, self.target.likelihood
        wanted = self._constraints(solved, trend)
        wanted += [f"max_groups={self.max_groups}"] if self.max_groups else []
        if self.measure or not wanted or solved.result.status != "optimal":
            return ""
        by_value = self.target.table(column.codes, len(column.values))
        free = BinningProblem(
            Prebins.of(prebins.predictor, prebins.row_of, by_value),
            likelihood,
            [Penalty(None, decisive_cut_cost(len(by_value), likelihood))],
        )
        if not solve(free, budget, "none", _SEARCH).value:
            return ""
        return f"predicts the target, but not in groups with {' and '.join(wanted)}"

    def obstacle(self, solved: Solved, column: Column, trend: str | None) -> str:
        """Why a column has no grouping, to end a sentence that starts with its name."""
        prebins, min_share = solved.prebins, self.command.min_share
        size = max(self._sizes(len(column.values))[0], 2)
        sizes = np.bincount(column.codes, self.target.weights)
        largest = float(sizes.max() / sizes.sum())
        wanted = self._constraints(solved, trend)
        if self.measure is INFORMATION_VALUE:
            wanted.append("both classes in each")
        text = f"cannot have {size} groups" + (f" with {' and '.join(wanted)}" if wanted else "")
        if size * min_share > 1:
            return f"{text}: they would hold {size * min_share:.0%} of the cases"
        if largest + (size - 1) * min_share > 1:
            value = column.values[sizes.argmax()]
            return f"{text}: the value {value!r} has {largest:.1%} of the cases"
        if len(prebins.counts) < len(column.values) and prebins.predictor.on_scale:
            return f"{text}, among its {counted(len(prebins.counts), 'prebin')} (see `bins`)"
        return text

    def _constraints(self, solved: Solved, trend: str | None) -> list[str]:
        min_share, on_scale = self.command.min_share, solved.prebins.predictor.on_scale
        wanted = [f"min_share={min_share:g}"] if min_share else []
        return wanted + ([f"trend={trend!r}"] if trend and on_scale else [])

    def _holds_of_true_means(self, trend: str, solved: Solved, column: Column) -> bool:
        """Groups are sought on winsorized numbers, whose means may run otherwise."""
        true, prebins, groups = self.target.unwinsorized, solved.prebins, solved.groups
        if true is self.target or groups is None:
            return true is self.target
        table = true.table(groups[prebins.row_of][column.codes], int(groups.max()) + 1)
        runs = groups[-1 - prebins.floats] + 1
        return bool(follows(trend, table[:runs], SLACK))

    def _sizes(self, rows: int) -> tuple[int, int]:
        """The fewest and the most groups."""
        most = min(filter(None, (rows, self.n_groups, self.max_groups)))
        return most if self.n_groups else 1, most

    def _as_labels(self, terms: Terms, by_value: Floats, budget: Budget) -> Solved:
        solved = self._by_likelihood(terms, budget)
        if solved.result.status != "infeasible":
            return solved
        size = self._sizes(len(by_value))[0]
        return self._in_any_order(
            self._unpooled(terms.prebins.predictor, by_value, size), size, budget
        )

    def _by_likelihood(self, terms: Terms, budget: Budget) -> Solved:
        prebins = terms.prebins
        fewest, most = self._sizes(len(prebins.row_of))
        problem = BinningProblem(
            prebins,
            self.target.likelihood,
            terms.penalties,
            fewest=fewest,
            most=most if most < len(prebins.counts) else None,
            min_share=self.command.min_share,
        )
        if len(terms.rare) == len(prebins.row_of):
            problem.notes.append("the labels differ no more than by chance, so they are one prebin")
        elif len(terms.rare) > 1:
            problem.notes.append(f"{counted(len(terms.rare), 'rare label')} share a prebin")
        quick = _SOLVERS["heuristic"][str(self.command.heuristic or "greedy").lower()]
        result = solve(problem, budget, quick, _SOLVERS["exact"][str(self.command.exact).lower()])
        return Solved(prebins, result, result.best, terms.rare)

    def _unpooled(self, predictor: Predictor, by_value: Floats, size: int) -> Prebins:
        bins, none = max(self.bins or MOST_PREBINS, 2 * size), np.zeros(len(by_value), np.bool_)
        return label_prebins(predictor, by_value, none, self.target.likelihood, bins)

    def _in_any_order(self, prebins: Prebins, size: int, budget: Budget) -> Solved:
        """Where no runs of labels meet `min_share`, other sets may. Theil's u is their gain."""
        rules = Rules(fewest=size, most=size), Rules(unmerged=True)
        problem = GroupingProblem(
            self._table(prebins),
            THEIL_U,
            *rules,
            min_share=self.command.min_share,
            share_binds_cols=False,
        )
        return _two_way(prebins, solve(problem, budget))

    def _by_measure(
        self, predictor: Predictor, column: Column, trend: str | None, budget: Budget
    ) -> Solved:
        assert self.measure
        command, target, is_mdl = self.command, self.target, self.measure is MDL
        weights, width = target.cases if is_mdl else target.weights, len(target.variable.values)
        found = tally(
            predictor, column.codes, target.codes.astype(np.int64), weights, width, command.bins
        )
        row_of = np.arange(len(found.counts)).repeat(found.last - found.first + 1)
        prebins = Prebins(predictor, row_of, found.counts)
        fewest, most = self._sizes(len(found.counts))
        floating = prebins.labels[-1:] if prebins.floats else ()
        rows = Rules(ordinal=predictor.on_scale, fewest=fewest, most=most, floating=floating)
        ordinal = command.ordinal in ("cols", "both")
        cols = Rules(ordinal=ordinal, fewest=1, unmerged=not self.merge_classes, floating=())
        problem = (MdlProblem if is_mdl else GroupingProblem)(
            self._table(prebins),
            self.measure,
            rows,
            cols,
            min_share=command.min_share,
            share_binds_cols=False,
            trend=trend,
        )
        return _two_way(prebins, solve(problem, budget, command.heuristic, command.exact))

    def _table(self, prebins: Prebins) -> Table:
        rows = Variable(prebins.predictor.variable.name, prebins.labels)
        return Table(prebins.counts, rows, self.target.likelihood.columns)


def _two_way(prebins: Prebins, result: LiveResult) -> Solved:
    groups = None if result.best is None else result.instance.numbered(result.best).rows
    return Solved(prebins, result, groups)
