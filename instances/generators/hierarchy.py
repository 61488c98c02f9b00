"""Examples of a random hierarchy of concepts."""

import numpy as np

from gapless.core.data import Codes, Column, Records, Variable
from gapless.core.errors import InputError
from gapless.problems.hierarchy.model import Concept, Hierarchy, Node

MAX_ROWS = 10_000_000
MAX_ATTRIBUTES = 200
MAX_CARDINALITY = 30


def planted_truth(attributes: int = 8, cardinality: int = 3, seed: int = 0) -> Hierarchy:
    """A random binary tree of random tables, in which every value of every node matters."""
    if not (2 <= attributes <= MAX_ATTRIBUTES and 2 <= cardinality <= MAX_CARDINALITY):
        raise InputError(
            f"a planted hierarchy has 2 to {MAX_ATTRIBUTES} attributes "
            f"of 2 to {MAX_CARDINALITY} values"
        )
    random = np.random.default_rng(seed)
    nodes: list[Node] = [*range(attributes)]
    unread = list(range(attributes))
    while len(unread) > 1:
        first, second = sorted(unread.pop(random.integers(len(unread))) for _ in range(2))
        root = Concept((nodes[first], nodes[second]), cardinality, _table(cardinality, random))
        unread.append(len(nodes))
        nodes.append(root)
    values = tuple(range(cardinality))
    variables = tuple(Variable(f"x{number}", values) for number in range(1, attributes + 1))
    return Hierarchy(variables, Variable("y", values), root)


def planted_hierarchy(
    attributes: int = 8,
    cardinality: int = 3,
    share: float = 1.0,
    noise: float = 0.0,
    seed: int = 0,
) -> Records:
    """A `share` of all the rows of `planted_truth`; a share `noise` of them get a wrong class."""
    truth = planted_truth(attributes, cardinality, seed)
    if not (0 < share <= 1 and 0 <= noise <= 1):
        raise InputError("share must be above 0 and at most 1, and noise from 0 to 1")
    space = cardinality**attributes
    if space >= 2**63 or space * share > MAX_ROWS:
        raise InputError(f"a planted hierarchy gives at most {MAX_ROWS:,} of 2^63 possible rows")
    random = np.random.default_rng([seed, 1])
    rows = max(1, round(space * share))
    chosen = np.arange(space) if rows == space else np.sort(random.choice(space, rows, False))
    codes = np.array(np.unravel_index(chosen, (cardinality,) * attributes), np.int32)
    classes = truth.classify(codes.T).copy()
    wrong = random.choice(rows, round(noise * rows), replace=False)
    classes[wrong] = (classes[wrong] + random.integers(1, cardinality, len(wrong))) % cardinality
    columns = [_column(a.name, column) for a, column in zip(truth.attributes, codes, strict=True)]
    return Records(tuple(columns), _column("y", classes), np.arange(1, rows + 1))


def _table(cardinality: int, random: np.random.Generator) -> Codes:
    """Values are equally frequent, so that an attribute deep in the tree still has an effect."""
    while True:
        table = random.permutation(cardinality**2).reshape(cardinality, -1) % cardinality
        if all(len(np.unique(side, axis=0)) == cardinality for side in (table, table.T)):
            return table.astype(np.int32)


def _column(name: str, values: Codes) -> Column:
    occurs = np.bincount(values) > 0
    labels = np.flatnonzero(occurs)
    codes = (np.cumsum(occurs, dtype=np.int32) - 1)[values]
    return Column(name, tuple(labels.tolist()), numbers=labels.astype(float), codes=codes)
