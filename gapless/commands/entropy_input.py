"""Any input as attributes for the low-entropy commands, and what the user should know of it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from gapless.core.data import Baskets, Bools, Floats
from gapless.core.errors import InputError, counted, listed
from gapless.core.problem import TOLERANCE, Json
from gapless.instances.limits import check_size
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_records
from gapless.instances.what_was_read import describe_records
from gapless.problems.entropy.attributes import Attributes
from gapless.problems.entropy.problem import Enumeration, LowestPatterns

MAX_ATTRIBUTES = 200_000
_RARE = 0.01
_LONG_LIST, _DROWNING_LIST = 1000, 10_000
# The values of --min-frequency that are suggested.
MIN_FREQUENCIES = (_RARE, 0.05, 0.2)
# Next to nothing is saved below so many bits a row, or this share of the attributes' own entropies.
_FEW_BITS, _SMALL_SHARE = 0.005, 0.01
SUMMARIZE = "`gapless summarize` finds the few sets that matter, with no threshold"


class AttributeData(NamedTuple):
    """`rows` and `kind` say what was read, such as '8 baskets' and 'item'."""

    attributes: Attributes
    notes: list[str]
    rows: str
    kind: str = "attribute"
    unfiltered: Attributes | None = None

    def frequent(self, least: float) -> "AttributeData":
        """Without the attributes below this frequency."""
        notes = list(self.notes)
        kept = _frequent(self.attributes, least, notes)
        return self._replace(attributes=kept, notes=notes, unfiltered=self.attributes)


def read_attributes(
    source: Any, reading: Reading, weight: str | Iterable[float] | None, min_frequency: float
) -> AttributeData:
    column = weight if isinstance(weight, str) else None
    given = None if weight is None or isinstance(weight, str) else _checked(weight)
    plain = column is None and reading == Reading()
    if plain and (matrix := _zero_one(source, given)):
        data = AttributeData(matrix, [], counted(len(source), "record"))
    else:
        data = _loaded(source, replace(reading, wanted="items"), column, given)
    if not len(data.attributes):
        raise InputError("the input has no attributes")
    if given is not None:
        data = data._replace(rows=f"{data.rows} with weights")
    return data.frequent(min_frequency) if min_frequency else data


def _loaded(
    source: Any, reading: Reading, column: str | None, weights: Floats | None
) -> AttributeData:
    loaded = load(source, reading)
    if isinstance(loaded, Baskets) and column is None:
        check_size(len(loaded.names), MAX_ATTRIBUTES, "attributes")
        items = Attributes.of_baskets(loaded, loaded.weights if weights is None else weights)
        return AttributeData(items, loaded.notes, counted(len(loaded), "basket"), "item")
    records = as_records(loaded, reading, target=False, weight=column)
    check_size(len(records.attributes), MAX_ATTRIBUTES, "attributes")
    attributes = Attributes.of_records(records, records.weights if weights is None else weights)
    return AttributeData(attributes, records.notes, describe_records(records))


def swamping_note(problem: Enumeration, count: int) -> list[str]:
    """A warning if most attributes of a long listing are rare or constant, or any is constant."""
    frequencies = problem.data.frequencies[problem.data.entropies <= problem.limit]
    rare, constant = int((frequencies < _RARE).sum()), int((frequencies == 0).sum())
    if count < _LONG_LIST or not (constant or 4 * rare >= len(frequencies)):
        return []
    return [
        f"rare attributes swamp this list ({rare} of {len(frequencies)}, {constant} constant); "
        f"try --min-frequency {_RARE}"
    ]


def drowning_note(count: int) -> list[str]:
    return [f"this is too long a list to read; {SUMMARIZE}"] if count >= _DROWNING_LIST else []


def saving_note(problem: LowestPatterns, answers: list[Json]) -> list[str]:
    """A warning if even the best of the lowest patterns is about as low as its attributes are."""
    if not answers or problem.sense == "max" or problem.length == 1:
        return []
    best = max(answers, key=lambda each: each["saved"])
    if best["saved"] >= max(_FEW_BITS, _SMALL_SHARE * (best["score"] + best["saved"])):
        return []
    data, amount = problem.data, "nothing" if best["saved"] <= TOLERANCE else "next to nothing"
    nodes = list(problem.parse(best).nodes)
    cause, ways = "its attributes are about independent", "`gapless summarize`"
    if data.frequencies[nodes].max() < MIN_FREQUENCIES[1]:
        cause = "its attributes are merely rare or nearly constant"
    for least in MIN_FREQUENCIES:
        kept = is_frequent(data, least)
        if not kept[nodes].all() and kept.sum() >= problem.length:
            ways = f"--min-frequency {least:g}, or {ways}"
            break
    return [
        f"this {problem.noun} saves {amount}: {cause}",
        f"for attributes that explain each other, try {ways}",
    ]


def is_frequent(data: Attributes, least: float) -> Bools:
    # A share that is exactly the one typed must not be lost to rounding.
    return data.frequencies >= least * (1 - 1e-12)


def _checked(weights: Iterable[float]) -> Floats:
    array = np.array(weights, dtype=np.float64)
    if not (np.isfinite(array) & (array >= 0)).all():
        raise InputError("weights must be finite and not negative")
    return array


def _zero_one(source: Any, weights: Floats | None) -> Attributes | None:
    """A shortcut for arrays and DataFrames of 0 and 1, whose columns need no labelling."""
    names = None
    if hasattr(source, "iloc") and source.ndim == 2:
        whole = all(isinstance(kind, np.dtype) and kind.kind in "iu" for kind in source.dtypes)
        names = tuple(name for name in source.columns if type(name) is str and name == name.strip())
        if not whole or len(set(names) - {""}) < source.shape[1]:
            return None
        source = source.to_numpy()
    if type(source) is not np.ndarray or source.ndim != 2 or source.dtype.kind not in "biuf":
        return None
    held = source == 1
    if not source.size or np.count_nonzero(held) + np.count_nonzero(source == 0) < source.size:
        return None
    length, width = source.shape
    check_size(width, MAX_ATTRIBUTES, "attributes")
    holders = [np.flatnonzero(column) for column in np.ascontiguousarray(held.T)]
    return Attributes.of_presence(names or map(str, range(width)), holders, length, weights)


def _frequent(data: Attributes, least: float, notes: list[str]) -> Attributes:
    kept = is_frequent(data, least)
    if not kept.any():
        most = data.frequencies.max()
        raise InputError(
            f"--min-frequency {least:g} leaves no attribute; the highest is {most:.4g}"
        )
    if not kept.all():
        rare = [name for name, keep in zip(data.names, kept, strict=True) if not keep]
        left_out = counted(len(rare), "attribute")
        notes.append(f"left out {left_out} below the frequency {least:g}: {listed(rare, 4)}")
    return data.select(np.flatnonzero(kept))
