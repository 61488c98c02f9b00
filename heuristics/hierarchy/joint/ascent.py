"""Kernels that fit all the soft tables of one tree together.

They maximize a score in nats: the log-likelihood of the labels less the cost of the tables. A cell
costs its divergence from the prior, so one without examples is free, and a sure one costs most.
"""

import math
from typing import NamedTuple

import numpy as np

from gapless.core.compiled import inlined, kernel, should_stop
from gapless.core.data import Floats, Ints
from gapless.heuristics.hierarchy.joint.lanes import Singles, load, spread, store
from gapless.heuristics.hierarchy.joint.messages import (
    Plan,
    Workspace,
    find_gradient,
    log_likelihood,
    meet_labels,
    pass_down,
    pass_up,
    table_end,
)
from gapless.heuristics.hierarchy.joint.monotone import find_descents

# Real tables are far more regular than random ones, so the prior counts for less than in full.
PRIOR_WEIGHT = 0.45
GRAFT_STEPS = 3

# EM would take steps of 1 without momentum, and converge more slowly.
_STEP, _MOMENTUM = 1.7, 0.6
# No chance falls so low that it cannot come back.
_LOWEST_LOGIT = -9.0
# A fit starts from blurred tables, because a sure cell has almost no gradient.
_BLUR, _GRAFT_BLUR = 0.05, 0.2
_STEPS_A_ROUND, _MOST_ROUNDS = 4, 12
# A fit ends when a round gains this little, or this many rounds like it would not be enough.
_SMALL_GAIN, _HOPEFUL_ROUNDS = 0.25, 2.0


class _Ascent(NamedTuple):
    """Arrays that run parallel to the entries of the tables."""

    tables: Singles
    logits: Singles
    gradient: Singles
    velocity: Singles
    penalties: Singles


@kernel
def fit_tables(
    plan: Plan,
    tables: Singles,
    noise: float,
    softness_cost: float,
    class_order: Ints,
    cutoff: float,
    space: Workspace,
    flag: Ints,
) -> tuple[float, float, int]:
    """Fit `tables` in place, giving up once the score `cutoff` seems out of reach.

    With a `class_order`, the prior is that of monotone tables; an empty one means uniform.
    Returns the score, the share of noise and the number of steps.
    """
    ascent = _start(plan, tables, _BLUR)
    order = np.empty(space.inside.shape[1], np.int64)
    score, steps = -np.inf, 0
    while True:
        pass_up(plan, tables, space.inside)
        noise = meet_labels(plan, noise, space)
        pass_down(plan, tables, space, space.attribute_rows)
        find_gradient(plan, space, ascent.gradient)
        if len(class_order):
            find_descents(plan, tables, class_order, order, ascent.penalties)
        steps += 1
        if steps % _STEPS_A_ROUND == 0:
            previous, score = score, log_likelihood(space) - _cost(plan, ascent, softness_cost)
            gain = abs(score - previous)
            hopeless = score + _HOPEFUL_ROUNDS * gain < cutoff
            tired = steps == _STEPS_A_ROUND * _MOST_ROUNDS
            if gain < _SMALL_GAIN or hopeless or tired or should_stop(flag):
                return score, noise, steps
        _climb(plan, ascent)


@kernel
def try_grafts(
    plan: Plan,
    tables: Singles,
    noise: float,
    grafts: Plan,
    graft_tables: Singles,
    softness_cost: float,
    space: Workspace,
) -> Floats:
    """Score each place for a branch, by fitting only the table that would join it there.

    `plan` holds the tree and then the branch. `grafts` has a line for each node of the tree: a
    table of that node and the branch, whose output takes the node's place.
    """
    tree = plan[: len(grafts) // 2]
    pass_up(plan, tables, space.inside)
    meet_labels(tree, noise, space)
    # A literal 0 would have the kernel compiled a second time.
    pass_down(tree, tables, space, np.int64(0))
    for site in range(len(grafts)):
        size, start = grafts[site].out_size, grafts[site].start
        for entry in range(table_end(grafts[site]) - start):
            passes_node_on = entry % size == entry // (size * grafts[site].right_size)
            graft_tables[start + entry] = passes_node_on
    ascent = _start(grafts, graft_tables, _GRAFT_BLUR)
    scores = np.empty(len(grafts))
    for site in range(len(grafts)):
        graft = grafts[site : site + 1]
        for step in range(GRAFT_STEPS + 1):
            if step:
                find_gradient(graft, space, ascent.gradient)
                _climb(graft, ascent)
            pass_up(graft, graft_tables, space.inside)
            _meet_parent(graft[0].left, graft[0].out, graft[0].out_size, space)
        # These few steps find only a part of the gain, so only half of the cost is set against it.
        scores[site] = log_likelihood(space) - _cost(graft, ascent, softness_cost) / 2
    return scores


@inlined
def _meet_parent(node: int, out: int, size: int, space: Workspace) -> None:
    """Let the rows at `out` stand in for a node's. The likelihoods lack a constant factor."""
    inside, outside = space.inside, space.outside
    for block in range(len(inside)):
        likelihood = spread(1e-9)
        for value in range(size):
            likelihood += load(inside, block, out + value) * load(outside, block, node + value)
        store(space.likelihoods, block, 0, likelihood)
        scale = load(space.weights, block, 0) / likelihood
        for value in range(size):
            store(outside, block, out + value, scale * load(outside, block, node + value))


@kernel
def _start(plan: Plan, tables: Singles, blur: float) -> _Ascent:
    arrays = np.zeros((4, len(tables)), np.float32)
    ascent = _Ascent(tables, arrays[0], arrays[1], arrays[2], arrays[3])
    for line in plan:
        for entry in range(line.start, table_end(line)):
            tables[entry] += blur * (1 / line.out_size - tables[entry])
            ascent.logits[entry] = math.log(tables[entry])
    return ascent


@kernel
def _climb(plan: Plan, ascent: _Ascent) -> None:
    """One step uphill. Without the prior and the momentum, it would be close to a step of EM."""
    tables, logits, gradient, velocity, penalties = ascent
    for line in plan:
        size = line.out_size
        for cell in range(line.start, table_end(line), size):
            entries = range(np.uint64(cell), np.uint64(cell + size))
            examples = mean_cost = 0.0
            for entry in entries:
                examples += tables[entry] * gradient[entry]
                mean_cost += tables[entry] * (logits[entry] + penalties[entry])
            highest = -np.inf
            for entry in entries:
                cost = logits[entry] + penalties[entry]
                slope = gradient[entry] - examples - PRIOR_WEIGHT * (cost - mean_cost)
                curvature = (gradient[entry] + examples) / 2 + PRIOR_WEIGHT
                velocity[entry] = _MOMENTUM * velocity[entry] + _STEP * slope / curvature
                logits[entry] += velocity[entry]
                highest = max(highest, logits[entry])
            mass = np.float32(0)
            for entry in entries:
                logits[entry] = max(logits[entry] - highest, _LOWEST_LOGIT)
                tables[entry] = math.exp(logits[entry])
                mass += tables[entry]
            for entry in entries:
                tables[entry] /= mass


@kernel
def _cost(plan: Plan, ascent: _Ascent, softness_cost: float) -> float:
    """The tables' divergence from the prior, and a charge for each chance between 0 and 1.

    As in BIC, the charge grows with the log of the number of examples that the chance rests on.
    """
    tables, _, gradient, _, penalties = ascent
    divergence = softness = 0.0
    for line in plan:
        size = line.out_size
        for cell in range(line.start, table_end(line), size):
            entries = range(np.uint64(cell), np.uint64(cell + size))
            examples = likeliest = np.float32(0)
            for entry in entries:
                examples += tables[entry] * gradient[entry]
                likeliest = max(likeliest, tables[entry])
            for entry in entries:
                chance = tables[entry]
                # Both cells of a descent hold its penalty.
                divergence += chance * (math.log(chance * np.float32(size)) + penalties[entry] / 2)
                softness += math.log(np.float32(1) + examples * chance)
            softness -= math.log(np.float32(1) + examples * likeliest)
    return PRIOR_WEIGHT * divergence + softness_cost * softness
