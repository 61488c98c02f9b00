"""Random graphs, and graphs and partition matrices with a planted coloring."""

import numpy as np

from gapless.core.data import Codes, Column, Graph, Ints, Records
from gapless.core.errors import InputError

MOST_VERTICES = 10_000_000
MOST_PICKS = 20_000_000


def random_graph(*, vertices: int, density: float = 0.5, seed: int = 0) -> Graph:
    """Each pair of vertices is an edge with probability `density`."""
    edges = _pairs(vertices, density, np.random.default_rng(seed))
    return Graph(tuple(range(1, vertices + 1)), edges)


def planted_graph(*, vertices: int, colors: int, density: float = 0.5, seed: int = 0) -> Graph:
    """A random graph without the edges inside `colors` hidden classes of equal size."""
    random = np.random.default_rng(seed)
    edges = _pairs(vertices, density, random)
    ends = _hidden(vertices, colors, random)[edges]
    return Graph(tuple(range(1, vertices + 1)), edges[ends[:, 0] != ends[:, 1]])


def planted_matrix(
    *,
    rows: int,
    cols: int,
    colors: int,
    classes: int = 2,
    share: float = 0.5,
    noise: float = 0.0,
    seed: int = 0,
) -> Records:
    """Records of y = G(row, H(col)) for random G and H. The bound set is `col`.

    Each cell has an example with probability `share`, whose class is random with probability
    `noise`.
    """
    if min(rows, cols, classes) < 1 or rows * cols > MOST_PICKS or not 0 <= noise <= 1:
        raise InputError(f"a matrix needs 1 to {MOST_PICKS:,} cells, a class, and noise up to 1")
    random = np.random.default_rng(seed)
    row, col = np.divmod(_picks(rows * cols, share, random), cols)
    if not len(row):
        raise InputError("no cell has an example; raise share")
    hidden = _hidden(cols, colors, random)
    target = random.integers(classes, size=(rows, hidden.max() + 1))[row, hidden[col]]
    target = np.where(
        random.random(len(row)) < noise, random.integers(classes, size=len(row)), target
    )
    attributes = (_column("row", row), _column("col", col))
    return Records(attributes, _column("y", target), np.arange(1, len(row) + 1))


def _hidden(length: int, colors: int, random: np.random.Generator) -> Ints:
    if not isinstance(colors, int) or colors < 1:
        raise InputError("colors must be a whole number from 1 up")
    return random.permutation(length) % colors


def _picks(total: int, share: float, random: np.random.Generator) -> Ints:
    """The numbers below `total`, each with probability `share`."""
    if not 0 <= share <= 1 or total * share > MOST_PICKS:
        raise InputError(f"the share must be from 0 to 1, and pick at most {MOST_PICKS:,} items")
    return np.sort(random.choice(total, random.binomial(total, share), replace=False))


def _pairs(vertices: int, density: float, random: np.random.Generator) -> Codes:
    if not 1 <= vertices <= MOST_VERTICES:
        raise InputError(f"a graph needs 1 to {MOST_VERTICES:,} vertices")
    picks = _picks(vertices * (vertices - 1) // 2, density, random)
    pairs_below = np.cumsum(np.arange(-1, vertices - 1).clip(0))
    higher = pairs_below.searchsorted(picks, "right") - 1
    return np.stack([picks - pairs_below[higher], higher], axis=1).astype(np.int32)


def _column(name: str, numbers: Ints) -> Column:
    values, codes = np.unique(numbers, return_inverse=True)
    return Column(name=name, values=tuple(values.tolist()), codes=codes.astype(np.int32))
