"""The bound in which each group of one side chooses the other side's partition for itself.

Lagrange multipliers move the part of the terms that adds up over atoms into a common score, so the
groups have little left to disagree about. See "Choosing" in docs/methods/mdl.md.
"""

import numpy as np

from gapless.core.data import Floats, Ints
from gapless.exact.grouping.mdl.diagrams import Diagram
from gapless.exact.grouping.mdl.sides import Side
from gapless.exact.grouping.mdl.stirling import leading
from gapless.exact.grouping.splitting import Pausing

# The multipliers are fitted to this many of the likeliest sets.
_FITTED_SETS = 400
# A set's weight in the fit falls by a factor of e for each such part of the highest regret.
_TEMPERATURE = 0.2
# It only settles what the fitted sets leave open. Their weights are at least exp(-5).
_RIDGE = 1e-4
# The numbers in one batch's arrays, and the fewest sets in a batch, which fill the vector units.
_BATCH_CELLS, _FEWEST_IN_BATCH = 1 << 17, 32
_EPSILON = float(np.finfo(float).eps)


def likeliest(regret: Floats, most: int) -> tuple[Ints, Floats]:
    """The places of the sets with the least regret, and their weights."""
    places = regret.argsort(kind="stable")[:most]
    excess = regret[places] - regret[places[0]]
    return places, np.exp(-excess / (_TEMPERATURE * excess[-1] + _EPSILON))


def chosen_scores(
    side: Side, sets: Ints, regret: Floats, count: int, other: Side, diagram: Diagram
) -> Pausing[Floats]:
    """Scores for `sets`, whose sum over `count` groups bounds their terms with any path's.

    The terms are those of the blocks and of both sides' groups.
    """
    other_members = other.members(diagram.sets)
    places, weights = likeliest(regret, _FITTED_SETS)
    multipliers = _multipliers(side, sets[places], weights, count, other, diagram, other_members)
    yield 200_000 + 10 * len(places) * len(diagram.sets)
    scores = -side.lengths[sets]
    # The multipliers of a partition cancel but for rounding.
    scores += _EPSILON * len(multipliers) * np.abs(multipliers).sum(1).max()
    size = max(_FEWEST_IN_BATCH, _BATCH_CELLS // (diagram.states + len(diagram.sets)))
    for start in range(0, len(sets), size):
        batch = sets[start : start + size]
        terms = side.block_terms(other_members @ side.cells[batch].T)
        terms += multipliers @ _features(side, batch).T
        scores[start : start + size] += diagram.reach(terms)[-1]
        yield 50_000 + 8 * terms.size + 2 * len(batch) * len(diagram.label) // 3
    return scores


def _features(side: Side, sets: Ints) -> Floats:
    """What adds up to the same in every partition: each atom, and one for each group."""
    return np.column_stack([side.members(sets), np.ones(len(sets))])


def _multipliers(
    side: Side,
    fitted: Ints,
    weights: Floats,
    count: int,
    other: Side,
    diagram: Diagram,
    other_members: Floats,
) -> Floats:
    """For each set of the diagram and each feature, what is added to a block's term.

    Over the blocks of any partition into `count` groups, they add up to minus that set's length.
    """
    features = _features(side, fitted)
    additive = np.zeros((features.shape[1], len(diagram.sets)))
    additive[:-1] = leading(side.counts @ other_members.T)
    residuals = side.log_factorials(side.cells[fitted] @ other_members.T) - features @ additive
    weighted = features.T * weights
    normal = weighted @ features + _RIDGE * np.eye(features.shape[1])
    additive += np.linalg.solve(normal, weighted) @ residuals
    in_partition = np.append(np.ones(len(side.sizes)), count)
    common = in_partition @ additive - other.lengths[diagram.sets]
    shares = np.append(np.full(len(side.sizes), 1 / len(side.sizes)), 0)
    multipliers: Floats = np.outer(common, shares) - additive.T
    return multipliers
