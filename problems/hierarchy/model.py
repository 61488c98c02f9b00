"""A hierarchy of concepts: tables that feed one another, from the attributes up to the class."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gapless.problems.data import Codes, Ints, Variable
from gapless.problems.errors import InputError, InvalidSolutionError
from gapless.problems.files import write_text
from gapless.problems.problem import Json


@dataclass(frozen=True, eq=False)
class Concept:
    """A function of some nodes. Nodes number the attributes first, and then the concepts.

    `table` has one axis for each input, and holds values from 0 to `cardinality` - 1.
    A concept without a name is called c1, c2 and so on.
    """

    inputs: tuple[int, ...]
    cardinality: int
    table: Codes
    name: str = ""


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Concepts, each after its inputs. The last is the root, whose values are the target's.

    `usual` holds each attribute's most frequent value, which stands in for any value that
    training never had. Attributes that no concept uses are redundant.

    >>> bit = Variable("a", (0, 1))
    >>> negation = Hierarchy((bit,), Variable("y", ("no", "yes")), (
    ...     Concept((0,), 2, np.array([1, 0], np.int32)),))
    >>> negation.predict({"a": [0, 1]}).tolist(), negation.cells
    (['yes', 'no'], 2)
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

    def predict(self, data: Any) -> NDArray[Any]:
        """The classes of a DataFrame, a mapping from names to columns, or rows of labels."""
        from gapless.problems.hierarchy.labels import as_array, coded

        return as_array(self.target.values)[self.classify(coded(self, data))]

    def structure(self) -> str:
        """The tree alone, as in '(x1 (x2 x3))'."""
        from gapless.problems.hierarchy.structure import nested, to_text

        return to_text(nested(self))

    def distance(self, other: "Hierarchy | str") -> float:
        """The mean, over pairs of shared attributes, of the difference in the number of concepts
        on the path between them. `other` may be a structure such as '(x1 (x2 x3))'.
        """
        from gapless.problems.hierarchy.structure import distance

        return distance(self, other)

    def to_dict(self) -> Json:
        from gapless.problems.hierarchy.stored import describe

        return describe(self)

    @staticmethod
    def from_dict(described: Mapping[str, Any]) -> "Hierarchy":
        from gapless.problems.hierarchy.stored import parse

        return parse(described)

    def save(self, path: str | Path) -> None:
        write_text(path, json.dumps(self.to_dict(), ensure_ascii=False) + "\n")

    @staticmethod
    def load(path: str | Path) -> "Hierarchy":
        """Read a saved hierarchy, or the best one in the JSON result of `decompose`."""
        try:
            stored = json.loads(Path(path).read_bytes())
            if "problem" in stored:
                stored = (stored["exact"] or stored["heuristic"])["solution"]
            return Hierarchy.from_dict(stored)
        except OSError as error:
            raise InputError(f"cannot read {path}: {error.strerror}") from None
        except (ValueError, TypeError, KeyError, RecursionError) as error:
            cause = f": {error}" if isinstance(error, InvalidSolutionError) else ""
            raise InputError(f"{path} does not hold a hierarchy{cause}") from None
