"""What the data say before a column is binned: its prebins, and what a group must pay.

docs/binning.md gives the reasons. Constants are in nats, and were set on the data sets that
it names.
"""

import heapq
import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gapless.core.data import Bools, Floats, Ints
from gapless.instances.encoder import MOST_CODES
from gapless.problems.grouping.solution import SLACK, merge_table
from gapless.problems.induction.bins import Penalty
from gapless.problems.induction.likelihood import Likelihood
from gapless.problems.induction.prebins import Prebins
from gapless.problems.induction.tables import Predictor, quantile_cuts

# Where an effect is proven and a trend holds the groups in line, another needs little support.
_LIGHT = 0.15
# What a peak or a valley must gain over a monotone trend.
_TURN = 4.0
# The best of v cuts is chosen among neighbors that are much alike, so it costs less than ln v.
_SEARCH_SHARE = 0.75
# Chance gains this much on one degree of freedom once in ten times.
_LEAST_HURDLE = 1.35
# What gains this many times its price is beyond doubt, though it was the best of many.
_DECISIVE = 2
# So many decisive labels are set aside to test the others, while those are many enough to overfit.
_MOST_SET_ASIDE, _MANY_LABELS = 3, 8
# If the others' prior is this much stronger, the spread was that of the labels set aside.
_FAR_STRONGER = 4
# Curves up to this degree stand for all smooth effects.
_DEGREE = 3
# Steps that lean by this many standard errors are taken for a curve, which is the cheaper mistake.
_SLOPING = 1.0
# A group of labels must add this share of their evidence, so strong columns stay simple.
_WORTHWHILE = 0.01
# Prebins grow with the cube root of the information, as a histogram's bars do.
_PREBINS_A_ROOT, _FEWEST_PREBINS, MOST_PREBINS = 3, 8, 32
# The prior strengths among which the data choose, in cases.
_STRENGTHS: Floats = np.exp2(np.arange(-1.0, 20))
# Labels with one case each show nothing of their own spread, whatever the frequent ones say.
_FEWEST_CASES = 2
# Clustering takes memory for every pair of profiles. More than this many are only sorted.
_MOST_CLUSTERED = 5_000
_NO_LABELS = np.empty(0, np.int64)


class Terms(NamedTuple):
    """`evidence` is what labels show beyond chance, and `rare` has those that were pooled."""

    prebins: Prebins
    penalties: list[Penalty]
    evidence: float = 0.0
    rare: Ints = _NO_LABELS


def hurdle(likelihood: Likelihood) -> float:
    """What an effect must gain to count. As in Schwarz's criterion, it grows with the data."""
    first = max(math.log(max(likelihood.information, 1)) / 2 - 1, _LEAST_HURDLE)
    return first + likelihood.freedom - 1


def scale_terms(
    predictor: Predictor,
    by_value: Floats,
    likelihood: Likelihood,
    trend: str | None,
    bins: int | None,
    fewest: int,
) -> Terms:
    """A smooth effect gets many cheap groups along a trend. Steps and noise get dear ones."""
    if bins is None:
        bins = int(_PREBINS_A_ROOT * likelihood.information ** (1 / 3))
        bins = min(max(bins, _FEWEST_PREBINS), MOST_PREBINS)
    # Groups of equal size stay possible.
    bins += -bins % max(fewest, 2)
    ordered = by_value[~np.isnan(predictor.positions)]
    steps, net_gain = _steps(ordered, likelihood, bins)
    starts = np.zeros(len(by_value), np.int64)
    if len(ordered) > bins:
        mass = ordered.sum(1).cumsum()
        starts[quantile_cuts(mass, bins)] = 1
        # Halving each step shows whether it is flat.
        ends = np.append(0, mass)[[0, *steps, len(mass)]]
        starts[np.searchsorted(mass[:-2], (ends[:-1] + ends[1:]) / 2) + 1] = 1
    else:
        starts[1:] = 1
    starts[steps] = starts[len(ordered) :] = 1
    prebins = Prebins.of(predictor, starts.cumsum(), by_value)
    rows = prebins.counts[: len(prebins.counts) - prebins.floats]
    dear = Penalty(trend, _cut_cost(len(rows), likelihood))
    is_smooth = _curve_gain(rows, likelihood) > net_gain
    if not (is_smooth or _slope_within(rows, prebins.row_of[steps], likelihood) > _SLOPING):
        return Terms(prebins, [dear])
    if likelihood.freedom > 1:  # No trend holds these in line, so they pay as in Akaike's.
        return Terms(prebins, [Penalty(None, likelihood.freedom)])
    if trend not in (None, "best"):
        return Terms(prebins, [Penalty(trend, _LIGHT)])
    cheap = [Penalty("rising", _LIGHT), Penalty("falling", _LIGHT), Penalty("best", _LIGHT, _TURN)]
    return Terms(prebins, [*cheap, dear])


def label_terms(
    predictor: Predictor,
    by_value: Floats,
    records: Ints,
    likelihood: Likelihood,
    bins: int | None,
    fewest: int,
) -> Terms:
    """Labels in the order of their rates. Those that say more of chance than of themselves pool.

    `records` counts each label's records, whatever they weigh.
    """
    rare = records == 1
    # However heavy its record, an identifier says nothing of the next one.
    rare &= rare.sum() > max(records.sum() / 2, MOST_CODES)
    evidence, strength = _random_effects(by_value, rare, likelihood)
    rare |= _uninformative(by_value, rare, likelihood, evidence, strength)
    if fewest > 1 and (~rare).sum() + rare.any() < fewest:
        rare[:] = False
    bins = max(bins or MOST_PREBINS, 2 * fewest)
    prebins = label_prebins(predictor, by_value, rare, likelihood, bins)
    cheap, dear = _LIGHT * likelihood.freedom, _cut_cost(len(prebins.counts), likelihood)
    each = min(max(_WORTHWHILE * evidence, cheap), dear)
    return Terms(prebins, [Penalty(None, each)], evidence, np.flatnonzero(rare))


def label_prebins(
    predictor: Predictor, by_value: Floats, rare: Bools, likelihood: Likelihood, bins: int
) -> Prebins:
    """The labels and the pool of the `rare` ones in order, in at most `bins` runs."""
    units = Prebins.of(predictor, _pooled(rare), by_value)
    order = _seriated(units.counts, likelihood)
    rows = np.arange(len(order))
    if len(order) > bins:
        rows = np.searchsorted(_label_cuts(units.counts[order], bins), rows, "right")
    return Prebins.of(predictor, rows[np.argsort(order)][units.row_of], by_value)


def decisive_cut_cost(rows: int, likelihood: Likelihood) -> float:
    """What no cut among so many rows gains by chance."""
    return _DECISIVE * _cut_cost(rows, likelihood)


def _cut_cost(rows: int, likelihood: Likelihood) -> float:
    return hurdle(likelihood) + _SEARCH_SHARE * math.log(max(rows - 1, 1))


def _steps(counts: Floats, likelihood: Likelihood, most: int) -> tuple[list[int], float]:
    """The rows at which the target clearly jumps, by binary segmentation, and their net gain.

    The gain is half of chi-squared, like that of a curve. Where no cut pays, two may still set
    apart a single value, such as a 0 that stands for "none".
    """
    below = np.zeros((counts.shape[1], len(counts) + 1))
    np.cumsum(counts.T, axis=1, out=below[:, 1:])
    cost, cuts, net_gain = _cut_cost(len(counts), likelihood), list[int](), 0.0
    waiting: list[tuple[float, tuple[int, ...]]] = []
    (repeated,) = (counts.sum(1) >= _FEWEST_CASES).nonzero()

    def propose(ends: tuple[int, ...], least: float) -> bool:
        """Queue the cuts inside `ends`, if the last run but one differs from the others."""
        whole, part = (below[:, ends[i]] - below[:, ends[j]] for i, j in ((-1, 0), (-2, -3)))
        parts = np.array([part, np.maximum(whole - part, 0), whole])
        if pays := likelihood.gains(parts) @ (1, 1, -1) > least:
            gain = (likelihood.residuals(parts) ** 2).sum(1) @ (1, 1, -1) / 2
            heapq.heappush(waiting, (min(least - gain, 0), ends))
        return bool(pays)

    def examine(start: int, stop: int) -> None:
        if stop - start < 2:
            return
        left = below[:, start + 1 : stop] - below[:, start, None]
        whole = below[:, stop] - below[:, start]
        share = left.sum(0) / whole.sum()
        spread = (1 / likelihood.shares) @ (left - whole[:, None] * share) ** 2
        best = int((spread / np.maximum(share * (1 - share), np.finfo(float).eps)).argmax())
        if propose((start, start + 1 + best, stop), cost):
            return
        if len(inner := repeated[(start < repeated) & (repeated < stop - 1)]):
            sizes = counts[inner].sum(1, keepdims=True)
            excess = (counts[inner] - sizes * whole / whole.sum()) ** 2 / sizes
            spike = int(inner[(excess @ (1 / likelihood.shares)).argmax()])
            if likelihood.surprises(counts[spike]) > cost:
                propose((start, spike, spike + 1, stop), 2 * cost)

    examine(0, len(counts))
    while waiting and len(cuts) < most:
        loss, ends = heapq.heappop(waiting)
        cuts += ends[1:-1]
        net_gain -= loss
        for start, stop in pairwise(ends):
            examine(start, stop)
    return sorted(cuts), net_gain


def _ranks(sizes: Floats) -> Floats:
    """The middle of each row, from -1/2 to 1/2."""
    ranks: Floats = (sizes.cumsum() - sizes / 2) / sizes.sum() - 0.5
    return ranks


def _curve_gain(counts: Floats, likelihood: Likelihood) -> float:
    """The net gain of the best polynomial in the ranks, by Neyman's smooth test."""
    if len(counts) < 3:
        return 0.0
    sizes = counts.sum(1)
    powers = np.vander(_ranks(sizes), min(_DEGREE + 1, len(counts)), increasing=True)
    orthonormal = np.linalg.qr(powers * np.sqrt(sizes)[:, None])[0][:, 1:]
    gains = ((orthonormal.T @ likelihood.residuals(counts)) ** 2).sum(1) / 2
    # A bend pays a nat more than a slope.
    return float((gains - hurdle(likelihood) - 1).cumsum().max()) + 1


def _slope_within(counts: Floats, steps: Ints, likelihood: Likelihood) -> float:
    """By how many standard errors the rows lean from flat steps toward lines between them."""
    if not 0 < len(steps) < len(counts) - 1:
        return 0.0
    sizes, levels = counts.sum(1), np.add.reduceat(counts, np.append(0, steps))
    profiles = levels / levels.sum(1, keepdims=True)
    flat = profiles[np.searchsorted(steps, np.arange(len(counts)), "right")]
    ranks, middles = _ranks(sizes), _ranks(levels.sum(1))
    sloping = np.column_stack([np.interp(ranks, middles, each) for each in profiles.T])
    fitted = likelihood.residuals(np.array([flat, sloping]) * sizes[:, None])
    left, lean = likelihood.residuals(counts) - fitted[0], fitted[1] - fitted[0]
    return float((left * lean).sum() / max(np.linalg.norm(lean), SLACK))


def _uninformative(
    by_value: Floats, rare: Bools, likelihood: Likelihood, evidence: float, strength: float
) -> Bools:
    """The labels to pool, given the `evidence` and `strength` of random effects among all.

    Those overlook one decisive label among many, or else take the others for telling too.
    """
    search_cost = math.log(len(by_value))
    decisive = search_cost + _DECISIVE * hurdle(likelihood)
    surprises = np.where(rare, 0, likelihood.surprises(by_value))
    others, among = np.ones(len(by_value), np.bool_), likelihood
    for _ in range(_MOST_SET_ASIDE):
        top = int((surprises * others).argmax())
        if evidence <= 0 or surprises[top] < decisive or others.sum() <= _MANY_LABELS:
            break
        others[top] = False
        rest = likelihood.among(by_value[others].sum(0))
        rest_evidence, rest_strength = _random_effects(by_value[others], rare[others], rest)
        if rest_evidence <= 0 or rest_strength >= _FAR_STRONGER * strength:
            among, evidence, strength = rest, rest_evidence, rest_strength
    gains = among.gains(by_value * others[:, None])
    if evidence <= 0:
        pooled: Bools = np.minimum(surprises, gains) < decisive
    else:
        stands_out = gains > search_cost + likelihood.freedom - 1
        pooled = (by_value.sum(1) < max(strength, _FEWEST_CASES)) & ~stands_out
    return pooled & others


def _random_effects(by_value: Floats, rare: Bools, likelihood: Likelihood) -> tuple[float, float]:
    """The evidence, beyond the hurdle, that labels differ, and the likeliest prior strength."""
    counts = merge_table(by_value, _pooled(rare), np.arange(by_value.shape[1]))
    sizes = counts.sum(1)
    # The overall distribution was fitted too, which restricted likelihood allows for.
    precision = (sizes / (1 + sizes / _STRENGTHS[:, None])).sum(1)
    fitted = likelihood.freedom / 2 * np.log(likelihood.cases / precision)
    evidence = likelihood.evidence(counts, _STRENGTHS) + fitted
    # The evidence has already paid about a nat for the size of the effects.
    evidence -= hurdle(likelihood) - likelihood.freedom
    return float(evidence.max()), float(_STRENGTHS[evidence.argmax()])


def _pooled(rare: Bools) -> Ints:
    """A number for each label, and the last for all that are rare."""
    numbers: Ints = np.where(rare, (~rare).sum(), (~rare).cumsum() - 1)
    return numbers


def _seriated(counts: Floats, likelihood: Likelihood) -> Ints:
    """An order in which like rows are neighbors: by rate, or as the leaves of a dendrogram."""
    profiles = counts / counts.sum(1, keepdims=True)
    if likelihood.freedom == 1 or len(counts) < 3:
        return np.argsort(profiles[:, 1].round(12), kind="stable")
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import pdist

    # Hellinger's distance, in which every class varies alike.
    points, point_of = np.unique(np.sqrt(profiles).round(2), axis=0, return_inverse=True)
    if len(points) < 3 or len(points) > _MOST_CLUSTERED:
        return np.argsort(point_of, kind="stable")
    places = np.argsort(leaves_list(linkage(pdist(points), "ward")))
    return np.argsort(places[point_of], kind="stable")


def _label_cuts(counts: Floats, bins: int) -> Ints:
    """Quantiles, and the widest gaps between neighbors, which keep unlike labels apart."""
    sizes = counts.sum(1)
    gaps = (np.diff(np.sqrt(counts / sizes[:, None]), axis=0) ** 2).sum(1)
    gaps /= 1 / sizes[:-1] + 1 / sizes[1:]
    widest = np.argsort(-gaps, kind="stable")[: bins // 2] + 1
    return np.union1d(quantile_cuts(sizes.cumsum(), bins - bins // 2), widest)
