"""The nodes of the search, one kind for each step of "The proof" in docs/methods/hierarchy.md."""

from typing import NamedTuple

from gapless.exact.hierarchy.leaves import Attributes
from gapless.exact.hierarchy.subset_dp import Shape


class Start(NamedTuple):
    """Every tree. Of the first so many attributes that vary, it uses those that are `needed`.

    Sweeps take over once the attributes are chosen, if the search is `bottom_up`.
    """

    examined: int
    needed: Attributes
    bottom_up: bool = False


class AttributeSets(NamedTuple):
    """The trees over `used` and any attributes that are `optional`, which has a byte for each.

    They have `cells` or more.
    """

    used: Attributes
    optional: bytes
    cells: int
    bottom_up: bool = False


class Mergers(NamedTuple):
    """The trees over `used` that merge the values of `merged`, and of any later attributes."""

    used: Attributes
    merged: Attributes


class Shapes(NamedTuple):
    """The trees with just these mergers, by the cells of their shapes at the least cardinalities.

    Without a `first` shape, it covers those with `cells` or more. With one, it covers those with
    just `cells`, from that one on.
    """

    used: Attributes
    merged: Attributes
    cells: int
    first: Shape = ()


class Subsets(NamedTuple):
    """Subsets of the leaves, whose least cardinalities a `Shapes` node is waiting for."""

    used: Attributes
    subsets: tuple[int, ...]


class Cardinalities(NamedTuple):
    """The trees of one shape whose concepts have at least so many `values`.

    Those in the bit mask `frozen` have just so many. Both go by the order of `Skeleton.concepts`.
    """

    used: Attributes
    merged: Attributes
    shape: Shape
    values: tuple[int, ...]
    frozen: int = 0
