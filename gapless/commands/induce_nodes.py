"""A tree as one run for each node, and the result that those runs amount to."""

from dataclasses import replace
from functools import partial

from gapless.core.budget import Budget
from gapless.core.errors import InputError
from gapless.core.incumbent import Incumbent
from gapless.core.result import LiveResult, Trace
from gapless.exact.induction.splits import optimal_split
from gapless.heuristics.induction.growing import Growth, grow, quick_split
from gapless.problems.grouping.problem import GroupingProblem
from gapless.problems.induction.problem import InductionProblem
from gapless.problems.induction.split import Split, SplitProblem
from gapless.problems.induction.tree import Node
from gapless.solving.solve import conclude, solve
from gapless.solving.solvers import Choice, find_solver


def solve_tree(
    problem: InductionProblem,
    growth: Growth,
    budget: Budget,
    heuristic: Choice | None,
    exact: Choice,
) -> LiveResult:
    """The solvers are those of a two-way table, and run on each predictor of each node."""
    quick = find_solver("heuristic", GroupingProblem.key(), heuristic)
    prover = find_solver("exact", GroupingProblem.key(), exact)
    if not quick and not prover:
        raise InputError("a tree needs a heuristic or an exact solver")
    quick = quick and replace(quick, function=partial(quick_split, quick.find), read_only=True)
    prover = prover and replace(prover, function=partial(optimal_split, prover.prove))
    runs: dict[Node, LiveResult] = {}

    def choose(node: Node, at_node: SplitProblem) -> Split | None:
        runs[node] = solve(at_node, budget, quick or "none", prover or "none")
        best: Split | None = runs[node].best
        return best

    return _tree_result(problem, grow(problem, growth, choose, budget), runs, budget)


def _tree_result(
    problem: InductionProblem, root: Node, runs: dict[Node, LiveResult], budget: Budget
) -> LiveResult:
    """The root's split stands for the tree, which is optimal only if every node's split is."""
    best, quick, exact = Incumbent(problem), runs[root].heuristic, runs[root].exact
    unproven = exact and any(run.status in ("feasible", "unknown") for run in runs.values())
    stopped = budget.stopped or ("time" if unproven else None)
    best.has_open_parts = stopped is not None
    best.offer(root)
    if runs[root].status == "infeasible":
        best.prove_exhausted("there being no split")
    elif exact and exact.bound is not None:
        best.prove(exact.bound, str(exact.proof))
    if quick:
        # Without an exact side, the tree is the heuristic's own. Otherwise it offers a stump.
        own = problem.stump(quick.solution) if exact else root
        seconds = sum(run.heuristic.seconds for run in runs.values() if run.heuristic)
        value, solution = problem.score(own), problem.describe(own)
        trace: Trace = [[seconds, value, None]]
        quick = replace(quick, value=value, seconds=seconds, solution=solution, trace=trace)
    seconds = sum(run.exact.seconds for run in runs.values() if run.exact)
    tasks = sum(run.exact.tasks for run in runs.values() if run.exact)
    result = conclude(best, quick, exact and replace(exact, seconds=seconds, tasks=tasks))
    result.stopped = stopped
    result.parts = [
        replace(runs[node], title=f"Split of node {number}")
        for number, node in enumerate((node for node in root.walk() if node.children), start=1)
    ]
    result.details = {"leaves": root.leaves, "depth": root.depth, "accuracy": root.accuracy}
    return result
