"""A hierarchy of concepts: tables that feed one another, from the attributes up to the class."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.problems.data import Codes, Ints, Label, Variable
from gapless.problems.problem import Json


@dataclass(frozen=True, eq=False)
class Concept:
    """A function of some nodes. Nodes number the attributes first, and then the concepts.

    `table` has one axis for each input, and holds values from 0 to `cardinality` - 1.
    A concept without a name is called c1, c2 and so on. If the table is a known `function`,
    such as MIN, then `values` are that function's results in order.
    """

    inputs: tuple[int, ...]
    cardinality: int
    table: Codes
    name: str = ""
    function: str = ""
    values: tuple[Label, ...] = ()


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Concepts, each after its inputs. The last is the root, whose values are the target's.

    `usual` holds each attribute's most frequent value, which stands in for any value that
    training never had. Attributes that no concept uses are redundant. The subclass in
    `instances/models.py`, which users get, also reads new rows and files.

    >>> bit = Variable("a", (0, 1))
    >>> negation = Hierarchy((bit,), Variable("y", ("no", "yes")), (
    ...     Concept((0,), 2, np.array([1, 0], np.int32)),))
    >>> negation.classify(np.array([[0], [1]])).tolist(), negation.cells
    ([1, 0], 2)
    """

    attributes: tuple[Variable, ...]
    target: Variable
    concepts: tuple[Concept, ...]
    usual: tuple[int, ...] = ()

    @property
    def cells(self) -> int:
        return sum(concept.table.size for concept in self.concepts)

    @property
    def cardinalities(self) -> list[int]:
        """The number of values of every node."""
        return [len(a.values) for a in self.attributes] + [c.cardinality for c in self.concepts]

    @property
    def names(self) -> list[str]:
        """The name of every node."""
        names = [attribute.name for attribute in self.attributes]
        taken = {*names, self.target.name, *(concept.name for concept in self.concepts)}
        numbers = range(1, len(taken) + len(self.concepts) + 1)
        unused = (name for number in numbers if (name := f"c{number}") not in taken)
        inner = [concept.name or next(unused) for concept in self.concepts[:-1]]
        return [*names, *inner, self.target.name]

    @property
    def variables(self) -> list[Variable]:
        """Every node with its values. Those of a concept without labels count from 1."""
        names = self.names[len(self.attributes) :]
        inner = [
            Variable(name, c.values or tuple(range(1, c.cardinality + 1)), ordered=bool(c.values))
            for name, c in zip(names, self.concepts[:-1], strict=False)
        ]
        return [*self.attributes, *inner, self.target]

    @property
    def used(self) -> list[int]:
        """The attributes that some table reads."""
        inputs = {node for concept in self.concepts for node in concept.inputs}
        return [index for index in range(len(self.attributes)) if index in inputs]

    def evaluate(self, codes: Codes | Ints) -> list[NDArray[Any]]:
        """Every node's value on rows of attribute codes, where -1 is an unseen value."""
        usual = self.usual or (0,) * len(self.attributes)
        values = [
            np.where(column < 0, stand_in, column) if column.min(initial=0) < 0 else column
            for column, stand_in in zip(codes.T, usual, strict=True)
        ]
        for concept in self.concepts:
            value = concept.table[tuple(values[node] for node in concept.inputs)]
            values.append(np.broadcast_to(value, len(codes)))
        return values

    def classify(self, codes: Codes | Ints) -> Codes:
        """The class of each row of attribute codes, as an index into the target's values."""
        return self.evaluate(codes)[-1]

    def structure(self) -> str:
        """The tree alone, as in '(x1 (x2 x3))'."""
        from gapless.problems.hierarchy.structure import nested, to_text

        return to_text(nested(self))

    def formula(self) -> str:
        """The tree with its names and known functions, as in 'y = MAX(x1, c1(x2, x3))'."""
        terms = self.names
        for node, concept in enumerate(self.concepts, len(self.attributes)):
            unknown = "f" if concept is self.concepts[-1] else terms[node]
            inputs = ", ".join(terms[source] for source in concept.inputs)
            terms[node] = f"{concept.function or unknown}({inputs})"
        return f"{self.target.name} = {terms[-1]}"

    def distance(self, other: "Hierarchy | str") -> float:
        """The mean, over pairs of shared attributes, of the difference in the number of concepts
        on the path between them. `other` may be a structure such as '(x1 (x2 x3))'.
        """
        from gapless.problems.hierarchy.structure import distance

        return distance(self, other)

    def to_networkx(self) -> Any:
        """A directed graph with an edge from each input to its concept."""
        import networkx

        graph, variables = networkx.DiGraph(), self.variables
        for node in (*self.used, *range(len(self.attributes), len(variables))):
            values = variables[node].values
            graph.add_node(variables[node].name, values=values, cardinality=len(values))
        for output, concept in zip(variables[len(self.attributes) :], self.concepts, strict=True):
            graph.nodes[output.name].update(table=concept.table, function=concept.function or None)
            graph.add_edges_from((variables[node].name, output.name) for node in concept.inputs)
        return graph

    def to_dict(self) -> Json:
        from gapless.problems.hierarchy.stored import describe

        return describe(self)
