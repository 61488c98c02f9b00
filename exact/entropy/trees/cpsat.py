"""A CP-SAT model of the lowest D-tree: a cheapest arborescence on so many nodes."""

import math
from dataclasses import dataclass

from ortools.sat.python import cp_model

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.core.problem import TOLERANCE
from gapless.exact.cpsat import name_outcome, run_cpsat
from gapless.exact.entropy.counting.projection import Projection, project
from gapless.exact.entropy.top_patterns import TopPatterns
from gapless.exact.entropy.trees.branches import modelled_links
from gapless.problems.entropy.patterns import Pattern, tree_of
from gapless.problems.entropy.problem import LowestPatterns

# Costs are rounded down to whole units, so the model's bound is valid. A tree loses less than
# one unit a node, which is far within the tolerance.
_UNITS_A_BIT = 2**40


@dataclass(frozen=True)
class TreeModel:
    model: cp_model.CpModel
    projection: Projection
    roots: list[cp_model.IntVar]
    links: dict[tuple[int, int], cp_model.IntVar]


def build_model(problem: LowestPatterns, limit: float, budget: Budget) -> TreeModel:
    """The trees whose edges are within `limit`, rooted at their node of highest entropy."""
    if problem.kind != "d-tree":
        raise InputError("the CP-SAT model is for --kind d-tree; use --exact search")
    projection, model = project(problem.data, limit), cp_model.CpModel()
    entropies = projection.data.entropies
    nodes = [model.new_bool_var(f"node_{index}") for index in range(len(entropies))]
    roots = [model.new_bool_var(f"root_{index}") for index in range(len(entropies))]
    depths = [model.new_int_var(0, problem.length - 1, "") for _ in nodes]
    ways_in, links = [[root] for root in roots], {}
    link_bits = modelled_links(projection.data, limit, budget)
    for parent, child in link_bits:
        if budget.stopped:
            break
        link = links[parent, child] = model.new_bool_var(f"link_{parent}_{child}")
        ways_in[child].append(link)
        model.add(depths[child] == depths[parent] + 1).only_enforce_if(link)
        model.add_implication(link, nodes[parent])
        if (child, parent) in links:
            # Implied by the depths, but the linear relaxation needs it.
            for end in (parent, child):
                model.add(link + links[child, parent] <= nodes[end])
    rooted_by_now = model.new_constant(0)
    for node, root, ways, depth in zip(nodes, roots, ways_in, depths, strict=True):
        model.add_exactly_one([~node, *ways])
        model.add(depth == 0).only_enforce_if(root)
        rooted, rooted_before = model.new_bool_var(""), rooted_by_now
        model.add(rooted == rooted_before + root)
        model.add_implication(node, rooted)
        rooted_by_now = rooted
    model.add(cp_model.LinearExpr.sum(nodes) == problem.length)
    bits = [*entropies.tolist(), *(link_bits[link] for link in links)]
    costs = [math.floor(each * _UNITS_A_BIT) for each in bits]
    model.minimize(cp_model.LinearExpr.weighted_sum([*roots, *links.values()], costs))
    return TreeModel(model, projection, roots, links)


def exported_model(problem: LowestPatterns, value: float | None) -> cp_model.CpModel:
    model = build_model(problem, math.inf if value is None else value + TOLERANCE, Budget()).model
    least = math.floor(((value or 0) - TOLERANCE) * _UNITS_A_BIT)
    name_outcome(model, value, f"{least} or more", f"It is in bits, times {_UNITS_A_BIT}.")
    return model


def cpsat(problem: LowestPatterns, best: Incumbent[Pattern], budget: Budget) -> None:
    """Solve once for each rank, forbidding the trees of the ranks before."""
    ranking = TopPatterns.started(problem, best, budget)
    built = build_model(problem, ranking.most_cost + TOLERANCE, budget)
    unseen = -math.inf
    for _ in range(problem.top):
        run = run_cpsat(built.model, budget, linearization_level=2)
        if run.found:
            root = next(index for index, each in enumerate(built.roots) if run.solver.value(each))
            links = [link for link, each in built.links.items() if run.solver.value(each)]
            ranking.add_patterns([built.projection.restored(tree_of(root, links))])
            built.model.add_bool_or([~built.roots[root], *(~built.links[link] for link in links)])
        if run.bound is not None:
            unseen = max(unseen, run.bound / _UNITS_A_BIT)
        if not run.finished:
            break
        if not run.found:
            unseen = math.inf
            break
    else:
        unseen = math.inf
    ranking.prove(unseen, "CP-SAT")
