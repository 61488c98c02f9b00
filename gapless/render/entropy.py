"""The view of low-entropy results: counts by size, the best few, and one pattern in full."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from gapless.core.errors import InputError, counted
from gapless.core.problem import TOLERANCE, Json
from gapless.problems.entropy.patterns import Pattern, node_costs, parsed
from gapless.problems.entropy.problem import EntropyProblem, Enumeration
from gapless.render.blocks import Block, Grid, Tree, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapless.render.shown import ShownResult

_MOST_ROWS = 25
_MOST_COMBINATIONS = 5
_MOST_SPELLED_OUT = 10
_MOST_NODES = 60
_MOST_LINES = 4
_LONG_COUNT = 10**30
# Characters in a line, and in a table's last column.
_LINE, _CELL = 100, 68


def blocks(result: "ShownResult") -> list[Block]:
    problem: EntropyProblem = result.instance
    shown: list[Block] = []
    if isinstance(problem, Enumeration) and result.exact:
        shown += _listing(result, problem)
    if result.parts:
        shown += _table(
            problem, "The best, by rank", [part.solution or {} for part in result.parts]
        )
    if result.best is not None:
        which = "Largest" if isinstance(problem, Enumeration) else "Best"
        shown += ["", f"{which} {problem.noun} found: {_figures(problem, result.best)}"]
        if tree := _tree_that_saves_most(result):
            shown += [f"  {line}" for line in _in_lines(problem, problem.describe(result.best))]
            among = "" if result.complete else " of those found"
            shown += ["", f"The {problem.noun} that saves most{among}: {_figures(problem, tree)}"]
        shown += _in_full(problem, tree or result.best)
    if isinstance(problem, Enumeration) and problem.survey:
        shown += _survey(problem, problem.survey)
    return shown


def figure(result: "ShownResult") -> "Figure | None":
    """A set's commonest combinations as bars. Trees are drawn from their blocks."""
    if result.instance.kind != "set" or result.best is None:
        return None
    from matplotlib.figure import Figure

    from gapless.render.pictures import EXACT_COLOR

    nodes = sorted(result.best.nodes)
    names = [result.instance.data.names[node] for node in nodes]
    rows = _combinations(result.instance, nodes, 12)
    labels = [fitted(values, _LINE) for _, values in rows]
    if len(nodes) > _MOST_SPELLED_OUT:
        labels = _as_changes(names, [values for _, values in rows], _CELL)
    drawn = Figure(figsize=(7 + 0.06 * max(map(len, labels)), 1.4 + 0.3 * len(rows)))
    axes = drawn.add_subplot()
    bars = axes.barh(range(len(rows)), [share for share, _ in rows], color=EXACT_COLOR)
    axes.bar_label(bars, fmt="{:.1%}", padding=3)
    axes.set_yticks(range(len(rows)), labels)
    axes.xaxis.set_major_formatter("{x:.0%}")
    axes.invert_yaxis()
    axes.set_xlabel("share of rows")
    drawn.suptitle("\n".join(wrapped("Commonest combinations of ", names, 80)))
    return drawn


def graph(result: "ShownResult") -> Any:
    """The tree that is drawn, as a directed graph, with each node's cost as `bits`."""
    import networkx as nx

    problem: EntropyProblem = result.instance
    if problem.kind == "set" or result.best is None:
        raise InputError("this result has no tree")
    drawn = _tree_that_saves_most(result) or result.best
    described = problem.describe(drawn)
    tree = nx.DiGraph(root=described["root"], score=described["score"])
    costs = node_costs(drawn, problem.kind, problem.entropy)
    for name, bits in zip(described["attributes"], costs, strict=True):
        tree.add_node(name, bits=bits)
    tree.add_edges_from(described["edges"])
    return tree


def _tree_that_saves_most(result: "ShownResult") -> Pattern | None:
    """None unless a listing has ranked its trees, and one of them saves something."""
    problem: EntropyProblem = result.instance
    ranked = result.details.get("best") if isinstance(problem, Enumeration) else None
    if problem.kind == "set" or not ranked or ranked[0]["saved"] <= TOLERANCE:
        return None
    return parsed(ranked[0], problem.kind, problem.data.names)


def _figures(problem: EntropyProblem, pattern: Pattern) -> str:
    described = problem.describe(pattern)
    return f"{described['score']:.6g} bits, {described['saved']:.6g} saved"


def _survey(problem: Enumeration, survey: Json) -> list[Block]:
    """A table for each --min-frequency. The last is for the attributes that were listed."""
    shown: list[Block] = []
    listed = survey["counts"][-1]["min_frequency"], problem.max_size, problem.threshold
    for least, counts in groupby(survey["counts"], key=lambda row: row["min_frequency"]):
        rows = [
            [
                row["threshold"],
                _shortened(row["count"]) if row["complete"] else _more_than(row["count"]),
                row["most_saved"] and round(row["most_saved"], 6),
                "suggested" * ((least, row["max_size"], row["threshold"]) == listed),
            ]
            for row in counts
        ]
        title = "How the count grows" + f" with --min-frequency {least:g}" * bool(least)
        shown.append(Grid(title, ["threshold", f"low {problem.noun}s", "most saved", ""], rows))
    return shown


def _more_than(found: int) -> str:
    """A round number below `found`, as a count that was cut off may have found all."""
    unit = 10 ** max(0, len(str(found - 1)) - 2)
    below = (found - 1) // unit * unit
    return f"more than {below:,}" if below < _LONG_COUNT else f"more than {Decimal(below):.2g}"


def _listing(result: "ShownResult", problem: Enumeration) -> list[Block]:
    state = "complete" if result.complete else "stopped early, complete: false"
    total = _shortened(result.count or 0)
    found = (
        counted(total, problem.listed) if isinstance(total, int) else f"{total} {problem.listed}s"
    )
    shown: list[Block] = [f"{found} ({state})"]
    counts = [[int(size), count] for size, count in result.details.get("counts", {}).items()]
    if len(counts) > _MOST_ROWS:
        rest = counts[_MOST_ROWS - 1 :]
        counts[_MOST_ROWS - 1 :] = [[f"{rest[0][0]}-{rest[-1][0]}", sum(row[1] for row in rest)]]
    if counts:
        shown.append(Grid("", ["size", "count"], [[size, _shortened(n)] for size, n in counts]))
    elif result.status == "infeasible":
        shown.append(f"The lowest attribute alone has {problem.data.entropies.min():.6g} bits.")
    best = result.details.get("best", [])
    return shown + _table(problem, "Most bits saved against independence", best)


def _shortened(count: int) -> int | str:
    return count if count < _LONG_COUNT else f"{Decimal(count):.6g}"


def _table(problem: EntropyProblem, title: str, patterns: list[Json]) -> list[Block]:
    rows: list[list[object]] = []
    for rank, each in enumerate(patterns[:_MOST_ROWS]):
        first, *others = _in_lines(problem, each)
        rows.append([rank + 1, round(each["score"], 6), round(each["saved"], 6), first])
        rows += [[None, None, None, f"  {line}"] for line in others]
    shown: list[Block] = [Grid(title, ["", "bits", "saved", "pattern"], rows)] if rows else []
    more = len(patterns) - _MOST_ROWS
    return [*shown, f"and {more:,} more; --json has all"] if more > 0 else shown


def _in_lines(problem: EntropyProblem, described: Json) -> list[str]:
    """A pattern in a few short lines."""
    if problem.kind == "set":
        return wrapped("", described["attributes"], _CELL)
    tree = parsed(described, problem.kind, problem.data.names)
    arrow = " -> " if problem.kind == "d-tree" else " <- "
    return _lines(tree_text(tree, problem.data.names, arrow), _CELL)


def tree_text(tree: Pattern, names: Sequence[str], arrow: str = " -> ") -> str:
    """It names each node once, as in `a -> (b -> c, d)`."""
    texts = [printable(names[node]) for node in tree.nodes]
    for position, children in reversed(list(enumerate(tree.children()))):
        if below := ", ".join(texts[child] for child in children):
            texts[position] += arrow + (below if len(children) == 1 else f"({below})")
    return texts[0]


def fitted(items: Iterable[object], width: int) -> str:
    """As many items as fit, and the number of the others. The first is shown in any case."""
    texts = [printable(str(item)) for item in items]
    if len(whole := ", ".join(texts)) <= width or len(texts) == 1:
        return whole
    room = width - len(f" and {len(texts):,} more")
    shown = max(1, sum(end - 2 <= room for end in accumulate(len(text) + 2 for text in texts)))
    return f"{', '.join(texts[:shown])} and {len(texts) - shown:,} more"


def wrapped(lead: str, names: list[str], width: int) -> list[str]:
    """Names after a lead, in a few lines. Those that do not fit are counted."""
    return _lines(lead + fitted(names, (_MOST_LINES - 1) * width), width)


def _lines(text: str, width: int) -> list[str]:
    lines = textwrap.wrap(
        text, width, max_lines=_MOST_LINES, placeholder=" ...", break_on_hyphens=False
    )
    return lines or [""]


def _in_full(problem: EntropyProblem, pattern: Pattern) -> list[Block]:
    if problem.kind != "set":
        return [_tree(problem, pattern)]
    nodes = sorted(pattern.nodes)
    rows = _combinations(problem, nodes, _MOST_COMBINATIONS)
    names, title = [problem.data.names[node] for node in nodes], "Its commonest combinations"
    header = ["rows", *names]
    cells = [[f"{share:.1%}", *map(str, values)] for share, values in rows]
    width = sum(max(map(len, column)) + 3 for column in zip(header, *cells, strict=True))
    if width <= _LINE:
        return [Grid(title, header, cells)]
    if len(nodes) <= _MOST_ROWS:
        shares, *attributes = zip(header, *cells, strict=True)
        return [Grid(title, shares, attributes)]
    changes = _as_changes(names, [values for _, values in rows], _LINE - len("100.0%   "))
    cells = [[row[0], text] for row, text in zip(cells, changes, strict=True)]
    return [*wrapped("", names, _LINE), Grid(title, ["rows", "values"], cells)]


def _as_changes(names: list[str], rows: list[list[Any]], width: int) -> list[str]:
    """The first row of values, and how each other one departs from it."""
    usual, lead = rows[0], "the same, but "
    [(commonest, _)] = Counter(usual).most_common(1)
    others = [f"{n}={v}" for n, v in zip(names, usual, strict=True) if v != commonest]
    first = f"all {commonest}" + ", but " * bool(others)
    texts = [first + fitted(others, width - len(first))]
    for values in rows[1:]:
        changes = (f"{n}={v}" for n, v, u in zip(names, values, usual, strict=True) if v != u)
        texts.append(lead + fitted(changes, width - len(lead)))
    return texts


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
    """A large tree shows its first nodes, which are connected, and counts the rest."""
    costs = node_costs(pattern, problem.kind, problem.entropy)
    children_of, sizes = pattern.children(), [1] * len(costs)
    for position in reversed(range(1, len(sizes))):
        sizes[pattern.parents[position]] += sizes[position]

    def below(position: int) -> Tree:
        label = f"{problem.data.names[pattern.nodes[position]]} ({costs[position]:.3f} bits)"
        places = children_of[position]
        children = [below(child) for child in places if child < _MOST_NODES]
        if hidden := sum(sizes[child] for child in places if child >= _MOST_NODES):
            children.append(Tree(counted(hidden, "more node")))
        return Tree(label, children, upward=problem.kind == "u-tree")

    return below(0)
