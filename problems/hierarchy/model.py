"""A hierarchy of concepts: tables that feed one another, from the attributes up to the class."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import Codes, Ints, Label, Variable
from gapless.problems.hierarchy import structure

# An attribute, by its index, or a concept.
Node: TypeAlias = "int | Concept"


@dataclass(eq=False)
class Concept:
    """A function of some nodes, and so the tree below it. Trees share parts, so none is modified.

    `table` has one axis for each input, and holds values from 0 to `cardinality` - 1.
    A concept without a name is called c1, c2 and so on. If the table is a known `function`,
    such as MIN, then `values` are that function's results in order.
    """

    inputs: tuple[Node, ...]
    cardinality: int
    table: NDArray[Any]
    name: str = ""
    function: str = ""
    values: tuple[Label, ...] = ()


def nodes_of(node: Node) -> Iterator[Node]:
    """The nodes of a tree, each after its inputs."""
    if isinstance(node, Concept):
        for source in node.inputs:
            yield from nodes_of(source)
    yield node


def attributes_of(node: Node) -> set[int]:
    return {each for each in nodes_of(node) if isinstance(each, int)}


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """A tree of concepts, whose root has the target's values.

    `usual` holds each attribute's most frequent value, which stands in for any value that
    training never had. Attributes that no concept uses are redundant. The subclass in
    `instances/models.py`, which users get, also reads new rows and files.

    `learned` holds what a heuristic found beside the tree, such as HINT's tuned m. It is not saved.

    >>> bit, truth = Variable("a", (0, 1)), Variable("y", ("no", "yes"))
    >>> negation = Hierarchy((bit,), truth, Concept((0,), 2, np.array([1, 0])))
    >>> negation.classify(np.array([[0], [1]])).tolist(), negation.cells
    ([1, 0], 2)
    """

    attributes: tuple[Variable, ...]
    target: Variable
    root: Concept
    usual: tuple[int, ...] = ()
    learned: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def concepts(self) -> tuple[Concept, ...]:
        """Each after its inputs, and so the root last."""
        return tuple(node for node in nodes_of(self.root) if isinstance(node, Concept))

    @property
    def cells(self) -> int:
        return sum(concept.table.size for concept in self.concepts)

    @property
    def used(self) -> list[int]:
        """The attributes that some table reads."""
        return sorted(attributes_of(self.root))

    @cached_property
    def variables(self) -> dict[Node, Variable]:
        """Every node's name and values. Those of a concept without labels count from 1."""
        taken = {each.name for each in (*self.attributes, self.target)}
        taken.update(concept.name for concept in self.concepts)
        unused = (name for number in count(1) if (name := f"c{number}") not in taken)
        variables: dict[Node, Variable] = dict(enumerate(self.attributes))
        for concept in self.concepts[:-1]:
            values = concept.values or tuple(range(1, concept.cardinality + 1))
            name = concept.name or next(unused)
            variables[concept] = Variable(name, values, ordered=bool(concept.values))
        variables[self.root] = self.target
        return variables

    def evaluate(self, codes: Codes | Ints) -> dict[Node, NDArray[Any]]:
        """Every node's value on rows of attribute codes, where -1 is an unseen value."""
        usual = self.usual or (0,) * len(self.attributes)
        values: dict[Node, NDArray[Any]] = {
            index: np.where(column < 0, stand_in, column) if column.min(initial=0) < 0 else column
            for index, (column, stand_in) in enumerate(zip(codes.T, usual, strict=True))
        }
        for concept in self.concepts:
            value = concept.table[tuple(values[node] for node in concept.inputs)]
            values[concept] = np.broadcast_to(value, len(codes))
        return values

    def classify(self, codes: Codes | Ints) -> Codes:
        """The class of each row of attribute codes, as an index into the target's values."""
        return self.evaluate(codes)[self.root]

    def structure(self) -> str:
        """The tree alone, as in '(x1 (x2 x3))'."""
        terms = {node: structure.quoted(each.name) for node, each in self.variables.items()}
        for concept in self.concepts:
            terms[concept] = f"({' '.join(terms[source] for source in concept.inputs)})"
        return terms[self.root]

    def formula(self) -> str:
        """The tree with its names and known functions, as in 'y = MAX(x1, c1(x2, x3))'."""
        terms = {node: variable.name for node, variable in self.variables.items()}
        terms[self.root] = "f"
        for concept in self.concepts:
            inputs = ", ".join(terms[source] for source in concept.inputs)
            terms[concept] = f"{concept.function or terms[concept]}({inputs})"
        return f"{self.target.name} = {terms[self.root]}"

    def distance(self, other: "Hierarchy | str") -> float:
        """The mean, over pairs of shared attributes, of the difference in the number of concepts
        on the path between them. `other` may be a structure such as '(x1 (x2 x3))'.
        """
        known = other if isinstance(other, str) else other.structure()
        return structure.distance(self.structure(), known)

    def to_networkx(self) -> Any:
        """A directed graph with an edge from each input to its concept."""
        import networkx

        graph = networkx.DiGraph()
        nodes: list[Node] = [*self.used, *self.concepts]
        for node in nodes:
            variable = self.variables[node]
            graph.add_node(variable.name, values=variable.values, cardinality=len(variable.values))
        for concept in self.concepts:
            name = self.variables[concept].name
            graph.nodes[name].update(table=concept.table, function=concept.function or None)
            graph.add_edges_from((self.variables[node].name, name) for node in concept.inputs)
        return graph
