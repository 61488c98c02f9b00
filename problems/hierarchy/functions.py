"""The tables that have a name: MIN, MAX, SUM, EQUAL and UNEQUAL."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gapless.core.data import Codes, Label, Variable

MAX_NAMED_CELLS = 100_000
_TRUTH = ("no", "yes")
_TRUTH_OF = {"no": 0, "false": 0, "n": 0, "f": 0, "yes": 1, "true": 1, "y": 1, "t": 1}


class Known(NamedTuple):
    """A function's whole table, as indices into its results, which are in order."""

    name: str
    results: tuple[Label, ...]
    table: Codes

    def renaming(self, table: Codes) -> Codes | None:
        """For each result, the one value that `table` has in its place, if all these differ.

        Blank cells, which hold -1, match anything.
        """
        filled = table >= 0
        renamed = np.full(len(self.results), -1, np.int32)
        renamed[self.table[filled]] = table[filled]
        distinct = len({-1, *renamed.tolist()}) > len(renamed)
        return renamed if distinct and (renamed[self.table] == table)[filled].all() else None

    def gives(self, target: Variable, renaming: Codes) -> bool:
        """Whether the results, renamed to classes, are what those classes say."""
        classes = [target.values[code] for code in renaming]
        numbers = _numbers(classes)
        if numbers and (own := _numbers(self.results)):
            return numbers == own
        if set(map(str, classes)) == set(map(str, self.results)):
            return list(map(str, classes)) == list(map(str, self.results))
        truths = [_TRUTH_OF.get(str(label).lower(), -1) for label in classes]
        ranks = numbers or (truths if -1 not in truths else target.ordered and renaming.tolist())
        return sorted(ranks) == ranks if ranks else self.name == "EQUAL"


def known_functions(inputs: Sequence[Variable]) -> Iterator[Known]:
    """Only EQUAL and UNEQUAL apply to values that are neither numbers nor ordered."""
    shape = [len(variable.values) for variable in inputs]
    if len(inputs) < 2 or math.prod(shape) > MAX_NAMED_CELLS:
        return
    scale, places = _shared_scale(inputs)
    lowest, highest = (reduce(pick, np.ix_(*places)) for pick in (np.minimum, np.maximum))
    candidates: list[tuple[str, NDArray[Any], Sequence[Label] | None]] = []
    if scale:
        candidates += [("MIN", lowest, scale), ("MAX", highest, scale)]
    candidates += [("EQUAL", lowest == highest, _TRUTH), ("UNEQUAL", lowest != highest, _TRUTH)]
    amounts = [_amounts(variable) for variable in inputs]
    if all(amounts):
        candidates.append(("SUM", np.round(sum(np.ix_(*amounts)), 9), None))
    for name, table, labels in candidates:
        results, codes = np.unique(table, return_inverse=True)
        if len(results) > 1:
            named = (labels[int(r)] if labels else _plain(r) for r in results.tolist())
            yield Known(name, tuple(named), codes.astype(np.int32).reshape(shape))


def _amounts(variable: Variable) -> list[float]:
    """What SUM adds: numbers, or else the ranks of ordered values, counted from 0."""
    ranks = range(len(variable.values) if variable.ordered else 0)
    return _numbers(variable.values) or list(map(float, ranks))


def _plain(number: float) -> int | float:
    return int(number) if number.is_integer() else number


def _shared_scale(inputs: Sequence[Variable]) -> tuple[tuple[Label, ...], list[list[int]]]:
    """One order for the values of all inputs, and each value's place in it.

    Without such an order the scale is empty, and the places only tell equal labels apart.
    """
    texts = [[str(value) for value in variable.values] for variable in inputs]
    every = list(dict.fromkeys(text for own in texts for text in own))
    for variable, scale in zip(inputs, texts, strict=True):
        if variable.ordered and len(scale) == len(every):
            places = _places(texts, scale)
            if all(p == sorted(p) for p, each in zip(places, inputs, strict=True) if each.ordered):
                return variable.values, places
    if _numbers(every):
        labels = {str(value): value for variable in inputs for value in variable.values}
        scale = sorted(every, key=float)
        return tuple(labels[text] for text in scale), _places(texts, scale)
    if all(each.ordered and len(each.values) == len(texts[0]) for each in inputs):
        ranks = list(range(len(texts[0])))
        return tuple(f"rank {rank + 1}" for rank in ranks), [ranks] * len(inputs)
    return (), _places(texts, every)


def _places(texts: list[list[str]], scale: list[str]) -> list[list[int]]:
    place = {text: index for index, text in enumerate(scale)}
    return [[place[text] for text in own] for own in texts]


def _numbers(labels: Sequence[Label]) -> list[float] | None:
    try:
        numbers = [float(str(label)) for label in labels]
    except ValueError:
        return None
    return numbers if all(map(math.isfinite, numbers)) else None
