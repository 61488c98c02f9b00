"""A listing without a threshold: how its count grows with one, and options that keep it short."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gapless.commands.entropy_counts import Count, Counts
from gapless.commands.entropy_input import MIN_FREQUENCIES, is_frequent
from gapless.core.budget import Budget
from gapless.core.data import Bools
from gapless.core.problem import TOLERANCE, Json
from gapless.problems.entropy.problem import Enumeration
from gapless.search.tasks import MILLISECOND

# The most patterns of two attributes or more that a person would leaf through.
READABLE = 1000
# A listing with this many is not worth a less round threshold.
_LONG_ENOUGH = READABLE // 3
_MOST_BISECTIONS = 10
# What one count may take. Large data gets more, in nanoseconds for each value that is stored.
_COUNT_EFFORT, _EFFORT_A_VALUE = 50 * MILLISECOND, 50
# Rare attributes are left out only for a listing whose best pattern saves this many times as much.
_WORTH_LEAVING_OUT = 2
# That is tried if they are this share of a listing's attributes, or one has this share of their
# median entropy. Otherwise it would change little.
_SWAMPING_SHARE, _CHEAP_SHARE = 0.25, 0.5
# Fewer attributes are readable at any threshold, so they would win by sheer size.
_FEWEST_LEFT = 10
# A table has so many steps or a few more up to its readable threshold, and then longer ones.
_STEPS_BELOW, _STEPS_ABOVE = 2, 5


class _Bracket(NamedTuple):
    """The longest readable listing that was found, and a threshold whose listing is too long."""

    counts: Counts
    readable: Count | None
    too_high: float

    @property
    def most_saved(self) -> float:
        """Minus infinity unless there is a listing of more than single attributes."""
        if self.readable is None or self.readable.patterns == self.readable.singles:
            return -math.inf
        return self.readable.most_saved or 0.0

    @property
    def threshold(self) -> float:
        return self.readable.threshold if self.readable else self.too_high


def survey(problem: Enumeration, min_frequency: float) -> Json:
    """The `suggested` options and the `counts` around them. `min_frequency` is the user's."""
    brackets = {min_frequency: _bracket(problem)} if min_frequency else _by_min_frequency(problem)
    most_saved = max(bracket.most_saved for bracket in brackets.values())
    wanted = most_saved / _WORTH_LEAVING_OUT - TOLERANCE
    least = next(least for least, bracket in brackets.items() if bracket.most_saved >= wanted)
    suggested: Json = {"threshold": brackets[least].threshold}
    if least != min_frequency:
        suggested["min_frequency"] = least
    if most_saved == -math.inf and (longest := min(problem.max_size or math.inf, problem.size)) > 1:
        # The first pair comes with too many patterns, as among copies, or with too much work.
        lowest_two = np.argsort(problem.data.entropies, kind="stable")[:2].tolist()
        suggested["threshold"] = _rounded_up(problem.entropy(lowest_two))
        if longest > 2:
            suggested["max_size"] = 2
    counts = [
        {
            "min_frequency": shown,
            "max_size": problem.max_size,
            "threshold": count.threshold,
            "count": count.patterns,
            "complete": count.complete,
            "most_saved": count.most_saved,
        }
        for shown in dict.fromkeys([min_frequency, least])
        for count in _growth(brackets[shown])
    ]
    return {"suggested": suggested, "counts": counts}


def _by_min_frequency(problem: Enumeration) -> dict[float, _Bracket]:
    """From 0 up, for each value that may give a better listing."""
    last = _bracket(problem)
    brackets = {0.0: last}
    for least in MIN_FREQUENCIES:
        data = last.counts.problem.data
        kept = is_frequent(data, least)
        saves = any(bracket.most_saved > TOLERANCE for bracket in brackets.values())
        if kept.sum() >= (_FEWEST_LEFT if saves else 2) and _is_swamped(last, ~kept):
            frequent = replace(problem, data=data.select(np.flatnonzero(kept)))
            last = brackets[least] = _bracket(frequent)
    return brackets


def _is_swamped(bracket: _Bracket, rare: Bools) -> bool:
    entropies = bracket.counts.problem.data.entropies
    low = entropies <= bracket.too_high + TOLERANCE
    cheap = entropies <= _CHEAP_SHARE * np.median(entropies[low])
    return bool(rare[low].mean() >= _SWAMPING_SHARE or (rare & cheap).any())


def _quick_count(counts: Counts, threshold: float, enough: float = math.inf) -> Count:
    effort = _COUNT_EFFORT + _EFFORT_A_VALUE * len(counts.problem.data.rows)
    return counts.within(threshold, effort, enough)


def _bracket(problem: Enumeration) -> _Bracket:
    """Bisect for a readable listing, at round thresholds."""
    counts, entropies = Counts(problem, Budget(workers=1)), np.sort(problem.data.entropies)
    longest = problem.max_size or len(entropies)
    few = _fewest_to_drown(longest, len(entropies))
    # No pattern scores more than the sum of its attributes' entropies.
    low, high = float(entropies[0]), _rounded_up(float(entropies[:few][-longest:].sum()))
    threshold = high if few == len(entropies) else _roundest_between(low, high)
    readable = None
    for _ in range(_MOST_BISECTIONS):
        singles = counts.low_attributes(threshold)
        count = _quick_count(counts, threshold, enough=singles + READABLE)
        if count.complete and count.patterns - singles <= READABLE:
            readable, low = count, threshold
        else:
            high = threshold
        if low >= high or (readable and readable.patterns - readable.singles >= _LONG_ENOUGH):
            break
        threshold = _roundest_between(low, high)
    return _Bracket(counts, readable, high)


def _fewest_to_drown(longest: int, attributes: int) -> int:
    """The fewest attributes with too many subsets to read, or else all of them."""
    for few in range(2, attributes if longest > 1 else 0):
        if sum(math.comb(few, size) for size in range(2, min(few, longest) + 1)) > READABLE:
            return few
    return attributes


def _growth(bracket: _Bracket) -> Iterator[Count]:
    """Counts around the readable threshold, up to one that is cut off or holds every pattern."""
    problem = bracket.counts.problem
    entropies = np.sort(problem.data.entropies)
    highest = float(entropies[-(problem.max_size or len(entropies)) :].sum())
    step = _round_step((bracket.threshold or highest / len(entropies) or 1) / _STEPS_BELOW)
    first = max(1, math.ceil(entropies[0] / step))
    last = max(first - 1, math.floor(bracket.threshold / step + 1e-9))
    numbers = [*range(first, last + 1), *(last + 2**power for power in range(_STEPS_ABOVE))]
    steps = {_typed(step * number) for number in numbers}
    known = 0
    for threshold in sorted(steps | {bracket.threshold}):
        count = bracket.readable
        if count is None or count.threshold != threshold:
            count = _quick_count(bracket.counts, threshold)
        known = max(known, count.patterns)
        yield count._replace(patterns=known)
        has_all = threshold >= highest or (problem.kind == "set" and known == 2**problem.size - 1)
        if threshold >= bracket.threshold and (has_all or not count.complete):
            return


def _round_step(about: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most `about`."""
    unit = 10.0 ** math.floor(math.log10(about))
    return max(step for step in (unit / 2, unit, 2 * unit, 5 * unit) if step <= about)


def _rounded_up(bits: float) -> float:
    unit = _round_step(bits / 20) if bits else 1
    return _typed(math.ceil(bits / unit) * unit)


def _roundest_between(low: float, high: float) -> float:
    """A number of few digits in the middle half."""
    if low >= high:
        return high
    unit = _round_step((high - low) / 2)
    return _typed(round((low + high) / 2 / unit) * unit)


def _typed(bits: float) -> float:
    """The number that a user gets who types it as it is shown."""
    return float(f"{bits:g}")
