"""The claims of `induce`: the tree's figures, and the split of each of its nodes."""

from gapless.core.errors import InvalidSolutionError
from gapless.problems.induction.split import Split
from gapless.problems.induction.tree import Branching
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit, agrees


def examine_tree(audit: Audit, _: object) -> None:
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
    # The tree's value and bound are those of its root's split.
    audit.question = problem.root_problem
    audit.solution = root.branching and _split_of(root.branching)
    claim_bound(audit)


def _split_of(branching: Branching) -> Split:
    return Split(branching.predictor, branching.grouping)
