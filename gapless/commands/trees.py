"""`gapless trees`."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gapless.commands.entropy_base import ListingCommand
from gapless.commands.options import REQUIRED, Choice, OutputFile, option, text

if TYPE_CHECKING:
    from gapless.commands.entropy_input import AttributeData
    from gapless.problems.entropy.problem import LowTrees


def _tree_kind(value: Any) -> str:
    """`lowest` spells the kinds d-tree and u-tree, so those pass here too."""
    return Choice("d", "u")(text(value).lower().removesuffix("-tree"))


@dataclass(frozen=True, kw_only=True)
class Trees(ListingCommand):
    """List every D-tree or U-tree of attributes whose score is within a threshold.

    Without one, show how their number grows with it, and list those of a suggested threshold.

    >>> import gapless
    >>> xor = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    >>> [gapless.trees(xor, kind=kind, threshold=2).count for kind in "du"]
    [6, 12]
    """

    variants = ("trees",)

    kind: str = option(REQUIRED, _tree_kind, "Edges away from the root, or toward it.", "d|u")
    dot: str | Path | None = option(
        None, OutputFile(), "Write the tree that saves most as DOT.", output=True
    )

    def listing(self, data: "AttributeData") -> "LowTrees":
        from gapless.problems.entropy.problem import LowTrees, check_tree_attributes

        problem = LowTrees(**self.question(data), kind="d-tree" if self.kind == "d" else "u-tree")
        if self.exact != "none":
            check_tree_attributes(problem.low_attributes)
        return problem
