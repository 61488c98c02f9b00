"""The claims of `induce`: the tree's figures, and the split of each of its nodes."""

from dataclasses import replace
from functools import partial
from typing import Any

from gapless import registry
from gapless.commands.induce import Induce
from gapless.core.budget import Budget
from gapless.core.errors import InvalidSolutionError
from gapless.problems.induction.split import Split
from gapless.problems.induction.tree import Branching, Node
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit, FalseClaimError, Repetition, agrees


def examine_tree(audit: Audit, command: Induce) -> None:
    problem, root, whole = audit.problem, audit.solution, audit.result
    if root is None:
        raise InvalidSolutionError("it needs a valid tree, if only a leaf")
    for figure in ("leaves", "depth", "accuracy"):
        audit.expect_detail(figure, getattr(root, figure))
    splitting = [(node, cases) for node, cases in root.descend(problem.positions) if node.children]
    if len(splitting) != len(whole.parts):
        raise InvalidSolutionError("it needs one part for each node that is split")
    for number, ((node, cases), result) in enumerate(zip(splitting, whole.parts, strict=True), 1):
        part = audit.add_part(result, problem.split_problem(cases))
        check_agreement(part, f"Split of node {number}")
        claim_bound(part)
        in_tree = part.problem.describe(_split_of(node.branching))
        same = part.solution is not None and agrees(part.problem.describe(part.solution), in_tree)
        part.expect(same, "its split is not the one that the tree makes")
        if whole.status == "optimal":
            part.expect(result.status == "optimal", "it is not proven, so the tree is not optimal")
    audit.expect(root.depth <= command.max_depth, f"the tree is deeper than {command.max_depth}")
    too_small = any(node.counts.sum() < command.min_split for node, _ in splitting)
    audit.expect(not too_small, f"a node of fewer than {command.min_split:g} cases is split")
    if whole.status == "optimal":
        statement = "growing and pruning give this tree"
        audit.repetitions.append(Repetition(statement, partial(_grows_again, audit, command, root)))
    # The tree's value and bound are those of its root's split.
    audit.question = problem.root_problem
    audit.solution = root.branching and _split_of(root.branching)
    claim_bound(audit)


def _grows_again(audit: Audit, command: Induce, root: Node, budget: Budget) -> bool:
    """Equally good splits make other trees, so the run's own solvers go again, if they are ours."""
    sides = {"heuristic": audit.result.heuristic, "exact": audit.result.exact}
    solvers: dict[str, Any] = {"heuristic": "none"}
    for side in registry.solvers:
        if (run := sides[side]) and run.solver in command.solver_names(side):
            solvers[side] = {"name": run.solver, "parameters": run.parameters}
        elif run:
            solvers[side] = None
    budget.seed, budget.workers = command.seed, _workers(audit)
    again = replace(command, **solvers).solve(audit.problem, budget)
    if again.stopped:
        return False
    if _outline(again.best) != _outline(root) and audit.repeatable and None not in solvers.values():
        raise FalseClaimError(f"another, with {again.best.leaves} leaves")
    return _outline(again.best) == _outline(root)


def _workers(audit: Audit) -> int:
    workers = audit.result.provenance.get("workers")
    return workers if isinstance(workers, int) and 1 <= workers <= 1024 else 1


def _outline(root: Node) -> list[tuple[list[float], int]]:
    return [(node.counts.tolist(), len(node.children)) for node in root.walk()]


def _split_of(branching: Branching) -> Split:
    return Split(branching.predictor, branching.grouping)
