"""0/1 data with a D-tree or a U-tree planted in noise."""

import numpy as np

from gapless.core.arrays import starts_of
from gapless.core.data import Baskets, Bools
from gapless.core.errors import InputError
from gapless.instances.limits import MAX_CELLS, check_size

# The noise attribute of rank r is held by this share of the rows, divided by r to this power.
_COMMONEST, _DECAY = 0.8, 0.65


def planted_edges(kind: str, size: int, seed: int = 0) -> list[tuple[str, str]]:
    """The planted tree's arrows. Its nodes are d0, d1, ... or u0, u1, ..., with the root first.

    A D-tree is a random one. In a U-tree two nodes point to each inner node, since one alone
    would score the same with its arrow turned around.
    """
    random = np.random.default_rng([seed, size])
    if kind == "d":
        return [(f"d{random.integers(node)}", f"d{node}") for node in range(1, size)]
    inner = max((size - 1) // 2, 1)
    return [(f"u{node}", f"u{min((node - 1) // 2, inner - 1)}") for node in range(1, size)]


def planted_trees(
    rows: int = 2405,
    attributes: int = 5021,
    d_size: int = 7,
    u_size: int = 5,
    frequency: float = 0.022,
    d_noise: float = 0.013,
    u_noise: float = 0.001,
    seed: int = 0,
) -> Baskets:
    """Independent attributes whose frequencies fall off as in baskets, and the planted trees.

    In the D-tree, the root is held by `frequency` of the rows, and a child copies its parent. In
    the U-tree, the leaves have that frequency, and a node is the OR of those that point to it.
    A copy is then wrong in `d_noise` of the rows, and an OR in `u_noise`. With the defaults, each
    tree is the lowest of its kind and size above 2% frequency. A size of 0 plants no such tree.
    """
    planted = d_size + u_size
    if min(d_size, u_size) < 0 or rows < 1 or attributes < max(planted, 1):
        raise InputError("planted trees need a row, and an attribute for each of their nodes")
    if not all(0 <= share <= 1 for share in (frequency, d_noise, u_noise)):
        raise InputError("frequency and noise must be from 0 to 1")
    shares = _COMMONEST / np.arange(1, min(attributes - planted, MAX_CELLS) + 1) ** _DECAY
    check_size(attributes + int(rows * (shares.sum() + planted + 1)), MAX_CELLS, "items")
    random = np.random.default_rng(seed)

    def some_rows(share: float) -> Bools:
        return random.permutation(rows) < round(share * rows)

    columns: dict[str, Bools] = {}
    for kind, size, noise, order in (("d", d_size, d_noise, 1), ("u", u_size, u_noise, -1)):
        edges = planted_edges(kind, size, seed)
        for name in [f"{kind}{node}" for node in range(size)][::order]:
            if sources := [columns[tail] for tail, head in edges if head == name]:
                columns[name] = np.logical_or.reduce(sources) ^ some_rows(noise)
            else:
                columns[name] = some_rows(frequency)
    holders = {name: np.flatnonzero(column) for name, column in columns.items()}
    for rank, count in enumerate(random.binomial(rows, shares)):
        holders[f"n{rank}"] = random.choice(rows, count, replace=False)
    names = tuple(random.permutation(list(holders)).tolist())
    held_by = np.concatenate([holders[name] for name in names])
    items = np.repeat(np.arange(len(names), dtype=np.int32), [len(holders[n]) for n in names])
    starts = starts_of(np.bincount(held_by, minlength=rows))
    return Baskets(names, starts, items[np.argsort(held_by, kind="stable")])
