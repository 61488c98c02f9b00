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

    def widened(self, target: "Skeleton") -> "Skeleton":
        """This tree with one more value in one of its concepts."""
        if self is target:
            return self._replace(cardinality=self.cardinality + 1)
        inputs = [source.widened(target) if source.inputs else source for source in self.inputs]
        return joined(inputs, self.cardinality, self.idle, self.fixed_name)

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
