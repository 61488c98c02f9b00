"""`gapless sets`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from gapless.commands.entropy_base import ListingCommand
from gapless.commands.options import flag, option
from gapless.core.errors import InputError

if TYPE_CHECKING:
    from gapless.commands.entropy_input import AttributeData
    from gapless.problems.entropy.problem import LowSets


@dataclass(frozen=True, kw_only=True)
class Sets(ListingCommand):
    """List every set of attributes whose joint entropy is within a threshold.

    Without one, show how their number grows with it, and list those of a suggested threshold.

    >>> import gapless
    >>> result = gapless.sets([[0, 0, 0], [0, 0, 1], [1, 1, 0], [1, 1, 1]], threshold=1)
    >>> result.count, result.solution["attributes"]
    (4, ['0', '1'])
    """

    variants = ("sets",)

    maximal: bool = option(False, flag, "Only the low sets that no attribute can join.")
    minimal_high: bool = option(False, flag, "Instead, the high sets whose subsets are all low.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.maximal and self.minimal_high:
            raise InputError("choose one of --maximal and --minimal-high")

    def listing(self, data: "AttributeData") -> "LowSets":
        from gapless.problems.entropy.problem import Border, LowSets

        border: Border | None = "maximal" if self.maximal else None
        return LowSets(
            **self.question(data), border="minimal-high" if self.minimal_high else border
        )
