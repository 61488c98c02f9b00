"""The view of low-entropy results: counts by size, the best few, and one pattern in full."""

from typing import TYPE_CHECKING, Any

import numpy as np

from gapless.problems.entropy.patterns import Pattern, node_costs
from gapless.problems.entropy.problem import EntropyProblem, Enumeration
from gapless.problems.errors import InputError, counted, listed
from gapless.problems.problem import Json
from gapless.render.blocks import Block, Grid, Tree, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapless.render.shown import ShownResult

_MOST_ROWS = 25
_MOST_COMBINATIONS = 5
_MOST_COLUMNS = 6
_MOST_NODES = 60


def blocks(result: "ShownResult") -> list[Block]:
    problem: EntropyProblem = result.instance
    shown: list[Block] = []
    if isinstance(problem, Enumeration) and result.exact:
        shown += _listing(result, problem)
    if result.parts:
        shown += _table("The best, by rank", [part.solution or {} for part in result.parts])
    if result.best is not None:
        described = problem.describe(result.best)
        which = "Largest" if isinstance(problem, Enumeration) else "Best"
        figures = f"{described['score']:.6g} bits, {described['saved']:.6g} saved"
        shown += ["", f"{which} {problem.noun} found ({figures}): {_in_line(described)}"]
        shown += _in_full(problem, result.best)
    return shown


def figure(result: "ShownResult") -> "Figure | None":
    """A set's commonest combinations as bars. Trees are drawn from their blocks."""
    if result.instance.kind != "set" or result.best is None:
        return None
    from matplotlib.figure import Figure

    from gapless.render.pictures import EXACT_COLOR

    nodes = sorted(result.best.nodes)
    rows = _combinations(result.instance, nodes, 12)
    drawn = Figure(figsize=(7, 1.2 + 0.3 * len(rows)))
    axes = drawn.add_subplot()
    bars = axes.barh(range(len(rows)), [share for share, _ in rows], color=EXACT_COLOR)
    axes.bar_label(bars, fmt="{:.1%}", padding=3)
    axes.set_yticks(range(len(rows)), [printable(listed(values, _MOST_ROWS)) for _, values in rows])
    axes.invert_yaxis()
    axes.set_xlabel("share of rows")
    axes.set_title(
        printable(listed((result.instance.data.names[n] for n in nodes), _MOST_ROWS)), wrap=True
    )
    return drawn


def graph(result: "ShownResult") -> Any:
    """The best tree as a directed graph, with each node's cost as `bits`."""
    import networkx as nx

    problem: EntropyProblem = result.instance
    if problem.kind == "set" or result.best is None:
        raise InputError("this result has no tree")
    described = problem.describe(result.best)
    tree = nx.DiGraph(root=described["root"], score=described["score"])
    costs = node_costs(result.best, problem.kind, problem.entropy)
    for name, bits in zip(described["attributes"], costs, strict=True):
        tree.add_node(name, bits=bits)
    tree.add_edges_from(described["edges"])
    return tree


def _listing(result: "ShownResult", problem: Enumeration) -> list[Block]:
    state = "complete" if result.complete else "stopped early, complete: false"
    shown: list[Block] = [f"{counted(result.count or 0, problem.listed)} ({state})"]
    counts = [[int(size), count] for size, count in result.details.get("counts", {}).items()]
    if len(counts) > _MOST_ROWS:
        rest = counts[_MOST_ROWS - 1 :]
        counts[_MOST_ROWS - 1 :] = [[f"{rest[0][0]}-{rest[-1][0]}", sum(row[1] for row in rest)]]
    if counts:
        shown.append(Grid("", ["size", "count"], counts))
    elif result.status == "infeasible":
        shown.append(f"The lowest attribute alone has {problem.data.entropies.min():.6g} bits.")
    return shown + _table("Most bits saved against independence", result.details.get("best", []))


def _table(title: str, patterns: list[Json]) -> list[Block]:
    rows = [
        [rank + 1, round(each["score"], 6), round(each["saved"], 6), _in_line(each)]
        for rank, each in enumerate(patterns[:_MOST_ROWS])
    ]
    shown: list[Block] = [Grid(title, ["", "bits", "saved", "pattern"], rows)] if rows else []
    more = len(patterns) - len(rows)
    return shown + [f"and {more:,} more; --json has all"] * (more > 0)


def _in_line(described: Json) -> str:
    edges = [f"{tail} -> {head}" for tail, head in described.get("edges", [])]
    return listed(edges or described["attributes"], 16)


def _in_full(problem: EntropyProblem, pattern: Pattern) -> list[Block]:
    if problem.kind != "set":
        return [_tree(problem, pattern)] if len(pattern.nodes) <= _MOST_NODES else []
    nodes = sorted(pattern.nodes)
    rows = _combinations(problem, nodes, _MOST_COMBINATIONS)
    names, title = [problem.data.names[node] for node in nodes], "Its commonest combinations"
    if len(nodes) <= _MOST_COLUMNS:
        cells = [[f"{share:.1%}", *map(str, values)] for share, values in rows]
        return [Grid(title, ["rows", *names], cells)]
    usual = rows[0][1]
    cells = [[f"{rows[0][0]:.1%}", listed(map("{}={}".format, names, usual), 16)]]
    for share, values in rows[1:]:
        changes = (f"{n}={v}" for n, v, u in zip(names, values, usual, strict=True) if v != u)
        cells.append([f"{share:.1%}", f"the same, but {listed(changes)}"])
    return [Grid(title, ["rows", "values"], cells)]


def _combinations(
    problem: EntropyProblem, nodes: list[int], most: int
) -> list[tuple[float, list[Any]]]:
    """The commonest combinations of values, each with its share of the rows."""
    data = problem.data
    combined = data.combinations(nodes)
    shares = np.bincount(combined, data.weights) / data.total
    common = [code for code in np.argsort(-shares, kind="stable")[:most] if shares[code] > 0]
    examples = [np.argmax(combined == code) for code in common]
    columns = [[data.values[node][code] for code in data.codes(node)[examples]] for node in nodes]
    rows = zip(common, zip(*columns, strict=True), strict=True)
    return [(float(shares[code]), list(values)) for code, values in rows]


def _tree(problem: EntropyProblem, pattern: Pattern) -> Tree:
    costs = node_costs(pattern, problem.kind, problem.entropy)

    def below(position: int) -> Tree:
        label = f"{problem.data.names[pattern.nodes[position]]} ({costs[position]:.3f} bits)"
        children = [below(child) for child in pattern.children(position)]
        return Tree(label, children, upward=problem.kind == "u-tree")

    return below(0)
