"""Grows an Arbogodai tree, and prunes it to the one that describes the classes most briefly."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Floats
from gapless.core.incumbent import Incumbent
from gapless.problems.induction.problem import MOST_DEPTH, InductionProblem
from gapless.problems.induction.split import ROUNDING, Split, SplitProblem
from gapless.problems.induction.tree import Node

# Concentrations of the leaves' Dirichlet prior, from nearly pure leaves to thoroughly mixed ones.
CONCENTRATIONS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0)
CLEAN_CONCENTRATION = 0.03
CLEAN_PRICE = 0.5
# A branch is given up after this many binary splits in a row that did not pay for themselves.
# A wider split counts for as many as make the same number of children.
PATIENCE = 6
CHILD_NATS = 0.2


@dataclass(frozen=True, kw_only=True)
class Growth:
    max_depth: int = MOST_DEPTH
    min_split: float = 0
    prune: bool = True


def quick_split(
    heuristic: Callable[..., Any], problem: SplitProblem, budget: Budget
) -> Split | None:
    """The best that a two-way heuristic finds, on the predictors that can still win."""
    best = Incumbent(problem)
    for index, upper_bound in problem.upper_bounds.items():
        if best.value is not None and (upper_bound <= best.value + ROUNDING or budget.expired()):
            continue
        if (found := heuristic(problem.two_way(index), budget)) is not None:
            best.offer(Split(index, found))
    return best.solution


def grow(
    problem: InductionProblem,
    growth: Growth,
    choose: Callable[[Node, SplitProblem], Split | None],
    budget: Budget,
) -> Node:
    """Split by `choose(node, problem)`, level by level, so that a stop leaves a whole tree."""
    everything = np.arange(len(problem.classes))
    root = problem.node(everything)
    scale = problem.question.case_weight
    queue = deque([(root, everything, 0, 0.0)])
    while queue and (queue[0][0] is root or not budget.expired()):
        node, cases, depth, unpaid = queue.popleft()
        at_node = problem.split_problem(cases)
        if growth.prune and node is not root and at_node.hopeless:
            continue
        if (split := choose(node, at_node)) is None:
            continue
        node.branching = at_node.branching(split)
        if node.counts.sum() < growth.min_split or not growth.max_depth:
            continue
        parts = node.branching.divide(problem.positions, cases)
        node.children = [problem.node(part) for part in parts]
        paid = not growth.prune or _pays(node, scale)
        unpaid = 0.0 if paid else unpaid + math.log2(len(parts))
        if depth + 1 < growth.max_depth and unpaid < PATIENCE:
            queue.extend(
                (child, part, depth + 1, unpaid)
                for child, part in zip(node.children, parts, strict=True)
                if np.count_nonzero(child.counts) > 1 and child.counts.sum() >= growth.min_split
            )
    if growth.prune:
        prune(root, scale)
    return root


def prune(root: Node, scale: float) -> None:
    """Keep the subtree under which the tree and the classes take the fewest nats to describe.

    The data choose the leaves' prior. One that expects pure leaves shows that there is little
    noise to guard against, and then splits cost less.
    """
    nodes = list(root.walk())
    # n cases cannot show that exceptions are rarer than one in n.
    least = min(1 / (root.counts.sum() * scale), 1)
    lengths = {each: _leaf_lengths(nodes, scale, each) for each in CONCENTRATIONS if each >= least}
    concentration = min(lengths, key=lambda each: _shortest(nodes, lengths[each], 1)[0])
    price = CLEAN_PRICE if concentration <= CLEAN_CONCENTRATION else 1
    for node in _shortest(nodes, lengths[concentration], price)[1]:
        node.children = []
        node.branching = node.branching if node is root else None


def _shortest(nodes: list[Node], as_leaf: Floats, price: float) -> tuple[float, list[Node]]:
    """The least length of any subtree, and the nodes at which that one is cut."""
    length = dict(zip(nodes, as_leaf.tolist(), strict=True))
    cuts = []
    for node in reversed(nodes):
        if node.children:
            split = price * _split_length(node) + sum(length[child] for child in node.children)
            if split >= length[node]:
                cuts.append(node)
            length[node] = min(length[node], split)
    return length[nodes[0]], cuts


def _pays(node: Node, scale: float) -> bool:
    whole, *parts = _leaf_lengths([node, *node.children], scale, 0.5)
    return bool(_split_length(node) + sum(parts) < whole)


def _split_length(node: Node) -> float:
    """Nats to say which split was chosen, plus a small price for the tree's growth."""
    assert node.branching is not None
    return node.branching.choices + len(node.children) * CHILD_NATS


def _leaf_lengths(nodes: list[Node], scale: float, concentration: float) -> Floats:
    """For each node as a leaf, the nats to spell out the classes of its cases."""

    def log_rising(start: float, steps: Floats) -> Floats:
        logs = [
            math.lgamma(start + each) - math.lgamma(start) for each in steps[steps > 0].tolist()
        ]
        filled = np.zeros_like(steps)
        filled[steps > 0] = logs
        return filled

    counts = scale * np.array([node.counts for node in nodes])
    whole = log_rising(concentration * counts.shape[1], counts.sum(1))
    lengths: Floats = whole - log_rising(concentration, counts).sum(1)
    return lengths
