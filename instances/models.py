"""The models that users save, load and predict with. Each reads new rows through the encoder."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import Floats, Label, Variable
from gapless.core.errors import InputError, InvalidSolutionError
from gapless.core.files import user_path, write_text
from gapless.core.problem import Json
from gapless.instances.encoder import encode, place
from gapless.instances.encoder_sources import cells_of
from gapless.problems.hierarchy import model, stored
from gapless.problems.induction.stored import describe_tree, parse_tree
from gapless.problems.induction.tables import Predictor
from gapless.problems.induction.tree import Node


class _Saved:
    """A model as a JSON file."""

    def to_dict(self) -> Json:
        raise NotImplementedError

    @classmethod
    def from_dict(cls, described: Mapping[str, Any]) -> Self:
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        write_text(user_path(path), json.dumps(self.to_dict(), ensure_ascii=False) + "\n")

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a saved model, or the best one in a JSON result."""
        loaded = load_model(path, _NOUNS[cls])
        if not isinstance(loaded, cls):
            raise InputError(f"{path} holds {_NOUNS[type(loaded)]}, not {_NOUNS[cls]}")
        return loaded


class Hierarchy(model.Hierarchy, _Saved):
    """A hierarchy of concepts that predicts, saves and loads.

    >>> hierarchy = gapless.decompose("max_min").best
    >>> hierarchy.predict({"x1": ["lo"], "x2": ["med"], "x3": ["hi"]}).tolist()
    ['med']
    """

    @classmethod
    def of(cls, solution: model.Hierarchy) -> Self:
        return cls(*(getattr(solution, field.name) for field in fields(solution)))

    @classmethod
    def from_dict(cls, described: Mapping[str, Any]) -> Self:
        return cls.of(stored.parse(described))

    def to_dict(self) -> Json:
        return stored.describe(self)

    def predict(
        self, data: Any, *, decimal: str | None = None, notes: list[str] | None = None
    ) -> NDArray[Any]:
        """The classes of a DataFrame, a mapping from names to columns, or rows of values.

        `notes` receives a line for each column with values that training never had.
        """
        names = [attribute.name for attribute in self.attributes]
        columns, length = cells_of(data, names, self.used)
        codes = np.zeros((len(names), length), np.int32)
        notes = [] if notes is None else notes
        for index, cells in columns.items():
            codes[index] = encode(self.attributes[index], cells, notes, decimal)
        return _as_array(self.target.values)[self.classify(codes.T)]


@dataclass(frozen=True, eq=False, repr=False)
class ArbogodaiTree(_Saved):
    """A tree from `induce` or `ArbogodaiClassifier` that predicts, saves and loads.

    >>> tree = gapless.ArbogodaiTree.from_dict(gapless.induce("lenses", max_depth=1).solution)
    >>> tree.predict({"tear-prod-rate": ["reduced", "normal"]}).tolist()
    ['none', 'soft']
    """

    predictors: Sequence[Predictor]
    target: Variable
    root: Node

    @property
    def attributes(self) -> list[Variable]:
        return [predictor.variable for predictor in self.predictors]

    @property
    def used(self) -> list[int]:
        """The attributes that some split reads."""
        return self.root.used

    def to_dict(self) -> Json:
        return describe_tree(self.predictors, self.target, self.root)

    @classmethod
    def from_dict(cls, described: Mapping[str, Any]) -> Self:
        return cls(*parse_tree(described))

    def predict(
        self, data: Any, *, decimal: str | None = None, notes: list[str] | None = None
    ) -> NDArray[Any]:
        """The commonest class of each row's leaf. The arguments are as for `Hierarchy.predict`."""
        shares = self.predict_proba(data, decimal=decimal, notes=notes)
        labels: NDArray[Any] = _as_array(self.target.values)[shares.argmax(axis=1)]
        return labels

    def predict_proba(
        self, data: Any, *, decimal: str | None = None, notes: list[str] | None = None
    ) -> Floats:
        """The shares of the target's values in each row's leaf."""
        columns, length = cells_of(data, [each.name for each in self.attributes], self.used)
        return self.leaf_shares(columns, length, [] if notes is None else notes, decimal)

    def leaf_shares(
        self, columns: Mapping[int, Any], length: int, notes: list[str], decimal: str | None = None
    ) -> Floats:
        """The same, for cells that are given by their attribute's index."""
        positions = [np.zeros(length)] * len(self.predictors)
        for index in self.used:
            positions[index] = place(self.predictors[index], columns[index], notes, decimal)
        shares = np.empty((length, len(self.target.values)))
        for node, rows in self.root.descend(positions):
            if not node.children:
                shares[rows] = node.counts / node.counts.sum()
        return shares


_NOUNS: dict[type, str] = {Hierarchy: "a hierarchy", ArbogodaiTree: "a tree"}


def load_model(path: str | Path, noun: str = "a model") -> Hierarchy | ArbogodaiTree:
    """Whichever model a file holds."""
    try:
        described = json.loads(user_path(path).read_bytes())
        if "problem" in described:
            described = (described["exact"] or described["heuristic"])["solution"]
        kind = ArbogodaiTree if "counts" in described else Hierarchy
        return kind.from_dict(described)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        cause = f": {error}" if isinstance(error, InvalidSolutionError) else ""
        raise InputError(f"{path} does not hold {noun}{cause}") from None


def _as_array(labels: Sequence[Label]) -> NDArray[Any]:
    """Labels as an array in which none changes its type."""
    return np.array(labels, dtype=None if len(set(map(type, labels))) == 1 else object)
