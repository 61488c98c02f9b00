"""Hierarchies without their tables: only the shape and the cardinalities, which fix the cells."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Skeleton(NamedTuple):
    """An attribute, or a concept with its subtrees. `cells` counts all its tables.

    A merger is a concept of one attribute. To make up the two inputs that a table needs, it reads
    one `idle` attribute, or a constant concept of two.
    """

    cardinality: int
    inputs: tuple["Skeleton", ...] = ()
    cells: int = 0
    attribute: int = -1
    idle: tuple["Skeleton", ...] = ()
    fixed_name: str = ""

    @property
    def combinations(self) -> int:
        return math.prod([source.cardinality for source in self.inputs])

    @property
    def below(self) -> tuple["Skeleton", ...]:
        """The inputs that are concepts."""
        return tuple(source for source in self.inputs if source.inputs)

    def concepts(self) -> Iterator["Skeleton"]:
        """Every concept, each after its inputs."""
        for source in self.below:
            yield from source.concepts()
        yield self

    def attributes(self) -> list[int]:
        """The attributes that are not idle."""
        if self.attribute >= 0:
            return [self.attribute]
        return [attribute for source in self.inputs for attribute in source.attributes()]

    def with_cardinalities(self, cardinalities: Iterator[int]) -> "Skeleton":
        """This tree with other cardinalities, in the order of `concepts`."""
        inputs = [s.with_cardinalities(cardinalities) if s.inputs else s for s in self.inputs]
        return joined(inputs, next(cardinalities), self.idle, self.fixed_name)

    def first_to_widen(self) -> Iterator["Skeleton"]:
        """Concepts of which one has more values, if this one is to make use of more.

        More values than cells cannot help, until an input has more values.
        """
        if self.cardinality < self.combinations:
            yield self
        else:
            for source in self.below:
                yield from source.first_to_widen()

    def needless_input(self) -> "Skeleton | None":
        """An input concept whose own inputs could take its place without adding cells."""
        cells = self.combinations
        for source in self.below:
            own = source.cells - sum(each.cells for each in source.inputs)
            inlined = cells // source.cardinality * source.combinations
            if inlined <= cells + own and not source.fixed_name:
                return source
        return None


def joined(
    inputs: Sequence[Skeleton],
    cardinality: int,
    idle: tuple[Skeleton, ...] = (),
    fixed_name: str = "",
) -> Skeleton:
    """The concept over these inputs."""
    combinations = math.prod([source.cardinality for source in inputs])
    own = table_cells(combinations, [each.cardinality for each in idle])
    cells = own + sum(source.cells for source in inputs)
    return Skeleton(cardinality, tuple(inputs), cells, -1, idle, fixed_name)


def table_cells(combinations: int, idle: Sequence[int]) -> int:
    """The cells of a table, with those that idle attributes of these cardinalities add."""
    return combinations + math.prod(idle) if len(idle) == 2 else combinations * math.prod(idle)
