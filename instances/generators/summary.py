"""Records whose attributes fall into planted sets."""

import numpy as np

from gapless.core.data import Column, Records
from gapless.core.errors import InputError
from gapless.instances.limits import MAX_CELLS, check_size


def planted_sets(
    rows: int = 500,
    sets: int = 4,
    size: int = 3,
    alone: int = 2,
    values: int = 2,
    noise: float = 0.2,
    overlap: float = 0.0,
    seed: int = 0,
) -> Records:
    """Each set has a hidden cause, which its attributes s1a1, s1a2, ... copy. n1, ... are noise.

    An attribute takes a random value in `noise` of the rows. In up to `overlap` of the rows it
    copies another set's cause instead, which blurs the borders between the sets.
    """
    if min(rows, size, values) < 1 or min(sets, alone) < 0 or sets + alone < 1:
        raise InputError("planted sets need a row, an attribute and a value")
    if not (0 <= noise <= 1 and 0 <= overlap <= 1):
        raise InputError("noise and overlap must be from 0 to 1")
    check_size(rows * (sets * size + alone), MAX_CELLS, "cells")
    random = np.random.default_rng(seed)
    causes = random.integers(values, size=(sets, rows))
    columns = {f"n{n + 1}": random.integers(values, size=rows) for n in range(alone)}
    for cause, member in np.ndindex(sets, size):
        strays = random.random(rows) < overlap * random.random()
        column = np.where(strays, causes[random.integers(sets)], causes[cause])
        noisy = random.random(rows) < noise
        column[noisy] = random.integers(values, size=noisy.sum())
        columns[f"s{cause + 1}a{member + 1}"] = column
    attributes = []
    for name in random.permutation(list(columns)).tolist():
        labels, codes = np.unique(columns[name], return_inverse=True)
        attributes.append(Column(name, tuple(labels.tolist()), codes=codes.astype(np.int32)))
    return Records(tuple(attributes), None, np.arange(1, rows + 1))
