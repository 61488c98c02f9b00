"""`gapless summarize`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gapless.commands.entropy_base import EntropyCommand
from gapless.commands.options import Number, option
from gapless.core.problem import Sense

if TYPE_CHECKING:
    from gapless.commands.entropy_input import AttributeData
    from gapless.problems.summary.problem import Summary


@dataclass(frozen=True, kw_only=True)
class Summarize(EntropyCommand):
    """Find the sets of attributes that belong together: those that compress the data best.

    >>> import gapless
    >>> rows = [[a, a, b] for a in (0, 1) for b in (0, 1)] * 10
    >>> gapless.summarize(rows).solution
    {'sets': [['0', '1'], ['2']]}
    """

    problem = "summary"

    max_size: int | None = option(
        None, Number(1, whole=True), "The most attributes in one set.", "K"
    )

    @property
    def sense(self) -> Sense:
        return "max"

    def state(self, data: "AttributeData") -> "Summary":
        from gapless.problems.summary.problem import Summary

        problem = Summary(data.attributes, self.max_size)
        problem.notes = [*data.notes, *problem.notes]
        return problem
