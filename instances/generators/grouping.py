"""Random tables without structure, which are the hard case for a proof."""

import numpy as np

from gapless.core.data import Floats, Table, Variable
from gapless.core.errors import InputError
from gapless.problems.grouping.problem import MOST_CELLS


def noise(*, rows: int, cols: int, cases: int = 10_000, seed: int = 0) -> Table:
    """Cases thrown uniformly into the cells."""
    _check(rows, cols, cases)
    return _thrown(np.ones((rows, cols)), cases, np.random.default_rng(seed))


def uniform(*, rows: int, cols: int, cases: int = 10_000, seed: int = 0) -> Table:
    """Cases thrown into cells whose probabilities were first drawn from U(0, 1)."""
    _check(rows, cols, cases)
    generator = np.random.default_rng(seed)
    return _thrown(generator.random((rows, cols)), cases, generator)


def _check(rows: int, cols: int, cases: int) -> None:
    if min(rows, cols) < 2 or rows * cols > MOST_CELLS:
        raise InputError(f"a table needs two rows and columns, and at most {MOST_CELLS:,} cells")
    if not 0 < cases <= 10**15:
        raise InputError("cases must be from 1 to 10^15")


def _thrown(weights: Floats, cases: int, generator: np.random.Generator) -> Table:
    counts = generator.multinomial(cases, weights.ravel() / weights.sum()).reshape(weights.shape)
    rows, cols = weights.shape
    return Table(
        counts.astype(float),
        Variable("rows", tuple(f"r{number + 1}" for number in range(rows))),
        Variable("cols", tuple(f"c{number + 1}" for number in range(cols))),
    )
