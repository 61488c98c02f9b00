"""An Arbogodai tree as text, as a picture and as a graph, with each node's two splits."""

from itertools import count
from typing import TYPE_CHECKING, Any

from gapless.core.data import Variable
from gapless.core.encoding import cut_text
from gapless.core.errors import InputError, counted, listed
from gapless.core.result import HeuristicRun
from gapless.problems.induction.tree import Node
from gapless.render.blocks import Block, Grid, Tree
from gapless.render.overview import gap_text
from gapless.render.shown import ShownResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_NODES = 100
MOST_DRAWN_LEAVES = 60


def blocks(result: ShownResult) -> list[Block]:
    if result.instance.variant == "split":
        return [f"split: {_split_text(result.exact or result.heuristic, result)}"]
    root: Node = result.best
    leaves = "1 leaf" if root.leaves == 1 else f"{root.leaves:,} leaves"
    shown: list[Block] = [
        f"tree: {leaves}, depth {root.depth}, right on {root.accuracy:.1%} of its cases",
        tree_block(root, result.instance.question.target),
    ]
    if result.parts:
        rows: list[list[object]] = []
        for number, part in enumerate(result.parts[:MOST_NODES], start=1):
            for side in filter(None, (part.heuristic, part.exact)):
                name = side.solver if side is part.heuristic else _EXACT_NAMES[part.status]
                gap = gap_text(part.gap) if side is part.heuristic else ""
                first = side is (part.heuristic or part.exact)
                rows.append(
                    [number if first else None, name, side.value, gap, _split_text(side, result)]
                )
        header = ["node", "", result.objective, "gap", "predictor: groups against classes"]
        shown.append(Grid("Splits", header, rows))
    if len(result.parts) > MOST_NODES:
        shown.append(f"... and {counted(len(result.parts) - MOST_NODES, 'more split')} in --json")
    return shown


_EXACT_NAMES = {"optimal": "optimum", "feasible": "best found"}


def figure(result: ShownResult) -> "Figure":
    """The top of the tree, to the depth at which it still fits a picture."""
    from gapless.render.pictures import draw_trees

    if result.instance.variant == "split":
        raise InputError("a node's split has no picture; draw the whole tree")
    root: Node = result.best
    depth, level = 0, [root]
    while depth < root.depth:
        level = [each for node in level for each in node.children or [node]]
        if depth and len(level) > MOST_DRAWN_LEAVES:
            break
        depth += 1
    return draw_trees([tree_block(root, result.instance.question.target, depth)])


def graph(result: ShownResult) -> Any:
    """Nodes are numbered from 0, each before its children, and carry their JSON fields."""
    import networkx as nx

    tree = nx.DiGraph()

    def add(node: Node, described: dict[str, Any]) -> int:
        number = len(tree)
        tree.add_node(number, **{k: v for k, v in described.items() if k != "children"})
        for index, child in enumerate(node.children):
            assert node.branching is not None
            below = add(child, described["children"][index])
            tree.add_edge(number, below, condition=node.branching.conditions[index])
        return number

    add(result.best, result.instance.describe(result.best))
    return tree


def tree_block(root: Node, target: Variable, depth: int | None = None) -> Tree:
    """Splits are numbered as the result's parts are. Those below `depth` are summed up."""
    numbers = dict(zip((node for node in root.walk() if node.children), count(1)))

    def block(node: Node, parent: Node | None, edge: str, level: int) -> Tree:
        cases = node.counts.sum()
        if not node.branching or not node.children:
            concluded = node.conclusion(parent)
            classes = " or ".join(str(target.values[code]) for code in concluded)
            right = " + ".join(f"{number:.7g}" for number in node.counts[concluded])
            return Tree(f"{classes} ({right} of {cases:.7g})", edge=edge)
        label = f"[{numbers[node]}] {node.branching.described['predictor']}?"
        if level == depth:
            return Tree(f"{label} ... {node.leaves} leaves", edge=edge)
        pairs = zip(node.children, node.branching.conditions, strict=True)
        return Tree(label, [block(child, node, text, level + 1) for child, text in pairs], edge)

    return block(root, None, "", 0)


def _split_text(side: HeuristicRun | None, result: ShownResult) -> str:
    if side is None or side.solution is None:
        return "none found"
    split = side.solution
    rows, cols = (" | ".join(listed(group, 6) for group in split[key]) for key in ("rows", "cols"))
    if split.get("cuts"):
        variables = (predictor.variable for predictor in result.instance.question.predictors)
        notation = next(v.encoding.notation for v in variables if v.name == split["predictor"])
        rows = f"cut at {listed(cut_text(cut, notation) for cut in split['cuts'])}"
    return f"{split['predictor']}: {rows} against {cols}"
