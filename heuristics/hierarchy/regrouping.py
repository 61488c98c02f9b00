"""Hierarchies of two levels: one flat table for each group of attributes, and one on top.

A flat table can take any values, so it need not be guessed how a group splits further. The groups
are subtrees of a hierarchy that is nearly right, or attributes that say most about the class
together. Classification EM finds their values.
"""

import math
from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy.special import xlogy

from gapless.core.arrays import Numbered
from gapless.core.data import Codes
from gapless.problems.hierarchy.examples import Examples
from gapless.problems.hierarchy.model import Concept, attributes_of

Group = tuple[int, ...]

_MOST_ROUNDS = 12
# So many groups of each size are grown further.
_BEAM_WIDTH = 6
# A cell of the top table has so many imaginary examples of each class, so that no chance is 0.
_PRIOR = 0.01


def groups_below(root: Concept, examples: Examples, most_cells: float) -> Iterator[Concept]:
    """The largest subtrees whose attributes make a table of at most so many cells."""
    for source in root.inputs:
        if isinstance(source, Concept):
            if examples.cells(attributes_of(source)) <= most_cells:
                yield source
            else:
                yield from groups_below(source, examples, most_cells)


def informative_groups(examples: Examples, most_cells: float) -> Iterator[Group]:
    """Disjoint groups, by beam search for the most information beyond that of their members."""
    labels, classes = examples.labels
    totals = np.bincount(labels)

    @cache
    def information(group: Group) -> float:
        """In nats, less what as many columns would show by chance."""
        codes, columns = examples.numbered(group)
        counts = np.bincount(codes * classes + labels, minlength=columns * classes)
        sums = counts.reshape(columns, classes).sum(axis=1)
        within = xlogy(counts, counts).sum() - xlogy(sums, sums).sum()
        by_chance = (columns - 1) * (classes - 1) / 2
        return float(within - xlogy(totals, totals / len(labels)).sum() - by_chance)

    def synergy(group: Group) -> float:
        return (information(group) - sum(information((each,)) for each in group)) / len(group)

    left = list(examples.inputs)
    while True:
        beam: list[Group] = [(attribute,) for attribute in left]
        leaders = []
        while beam:
            grown = {tuple(sorted((*group, a))) for group in beam for a in left if a not in group}
            small = sorted(group for group in grown if examples.cells(group) <= most_cells)
            beam = sorted(small, key=synergy, reverse=True)[:_BEAM_WIDTH]
            leaders += beam[:1]
        if not leaders:
            return
        yield (best := max(leaders, key=synergy))
        left = [attribute for attribute in left if attribute not in best]


def corrected(examples: Examples, guesses: dict[Group, Numbered]) -> dict[Group, Numbered]:
    """Values for each group of attributes, from which one top table best tells the class.

    In turn, each cell of a group takes the value under which its examples are likeliest.
    """
    values, labels = dict(guesses), examples.labels
    grouped = {attribute for group in guesses for attribute in group}
    rest = examples.numbered(key for key in examples.inputs if key not in grouped)
    if rest.size * math.prod(each.size for each in guesses.values()) > len(examples):
        return values  # So large a top table would fit any values.
    columns = {group: examples.numbered(group) for group in guesses}
    for _ in range(_MOST_ROUNDS):
        changed = False
        for group, column in columns.items():
            others = [each for key, each in values.items() if key != group]
            sizes = [each.size for each in (rest, *others)]
            rows = np.ravel_multi_index([each.codes for each in (rest, *others)], sizes)
            counts = np.full((math.prod(sizes), labels.size, values[group].size), _PRIOR)
            np.add.at(counts, (rows, labels.codes, values[group].codes), 1)
            fits = np.log(counts / counts.sum(axis=1, keepdims=True))[rows, labels.codes]
            totals = [np.bincount(column.codes, fit, column.size) for fit in fits.T]
            best: Codes = np.argmax(totals, axis=0).astype(np.int32)[column.codes]
            changed |= not np.array_equal(best, values[group].codes)
            values[group] = values[group]._replace(codes=best)
        if not changed:
            break
    return values
