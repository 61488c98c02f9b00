"""The view of `summarize`: the sets by bits saved, each as its best D-tree."""

import math
import textwrap
from typing import TYPE_CHECKING, Any

from gapless.core.errors import InputError, counted
from gapless.core.problem import Json
from gapless.problems.entropy.patterns import Pattern, parsed
from gapless.render.blocks import Block, Grid, Tree
from gapless.render.entropy import fitted, tree_text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from gapless.render.shown import ShownResult

# The sets that are printed, and the nodes of one tree and of one picture.
_MOST_SETS, _MOST_NODES, _MOST_DRAWN = 20, 24, 60
# Determined attributes get a line each, if a set has no more than this many.
_MOST_SPELLED_OUT = 3
# Characters in the line of the attributes that stand alone, and in the table's last column.
_ALONE, _CELL = 120, 78
# The length of the longest bar, where the levels of a tree are 1.2 apart.
_BAR = 1.1


def blocks(result: "ShownResult") -> list[Block]:
    if result.best is None:
        return []
    facts = _facts(result)
    sets, shown = facts["sets"], list[Block]()
    if sets:
        rows: list[list[object]] = []
        for rank, each in enumerate(sets[:_MOST_SETS], start=1):
            first, *others = _in_lines(each, _unit(result))
            rows.append([rank, _bits(each["saved"]).rjust(len(_bits(sets[0]["saved"]))), first])
            rows += [[None, None, line] for line in others]
        shown.append(Grid(_headline(result), ["", "saved", "set, as its best D-tree"], rows))
    else:
        shown += ["", "No set was found that saves any bits."]
    if rest := sets[_MOST_SETS:]:
        shown.append(f"{_more(rest)}; --json has all")
    for kind in ("alone", "constant"):
        if names := facts[kind]:
            lead = f"{kind} ({len(names):,}): "
            shown.append(lead + fitted(names, _ALONE - len(lead)))
    return shown


def figure(result: "ShownResult") -> "Figure":
    """The first sets' trees, each beside a bar for the bits that it saves."""
    from gapless.render.pictures import EXACT_COLOR, draw_trees

    sets = [] if result.best is None else _facts(result)["sets"]
    trees, room = [], _MOST_DRAWN
    for each in sets[:_MOST_SETS]:
        if (room := room - min(len(each["attributes"]), _MOST_NODES)) >= 0:
            trees.append(_drawn_tree(each))
    drawn = draw_trees(trees or [Tree("no set saves any bits")])
    if not trees:
        return drawn
    [axes] = drawn.axes
    nodes = (text.get_position() for text in axes.texts if text.get_bbox_patch())
    heights = [height for level, height in nodes if level == 0]
    saved = [each["saved"] for each in sets[: len(trees)]]
    left, right = axes.get_xlim()
    lengths = [-_BAR * max(bits, 0) / max(*saved, 1e-9) for bits in saved]
    bars = axes.barh(heights, lengths, height=0.2, left=left, color=EXACT_COLOR)
    axes.bar_label(bars, [f"{_bits(bits)} bits" for bits in saved], padding=4)
    axes.set_xlim(wider := left - _BAR - 0.5, right)
    drawn.set_figwidth(drawn.get_figwidth() * (right - wider) / (right - left))
    drawn.set_figheight(drawn.get_figheight() + 0.6)
    drawn.suptitle(_headline(result), fontweight="bold")
    remarks = [f"not drawn: {_more(sets[len(trees) :])}"] if len(sets) > len(trees) else []
    if any(each["determined"] for each in sets[: len(trees)]):
        remarks.insert(
            0, f"[%]: the rest of the set determines it in this share of {_unit(result)}"
        )
    drawn.supxlabel("\n".join(remarks), fontsize="medium", color="dimgray")
    return drawn


def graph(result: "ShownResult") -> Any:
    """The sets' D-trees as one forest, with each node's `set` counted from 1."""
    import networkx as nx

    if result.best is None:
        raise InputError("this result has no summary")
    forest = nx.DiGraph()
    for rank, names in enumerate(result.instance.describe(result.best)["sets"], start=1):
        forest.add_nodes_from(names, set=rank)
    for each in _facts(result)["sets"]:
        forest.add_edges_from(each["tree"]["edges"])
    return forest


def _facts(result: "ShownResult") -> Json:
    return result.details if "sets" in result.details else result.instance.findings(result.best)


def _headline(result: "ShownResult") -> str:
    facts = _facts(result)
    sets, whole = len(facts["sets"]), _bits(facts["bits_alone"])
    verb = "saves" if sets == 1 else "save"
    return f"{counted(sets, 'set')} {verb} {facts['share_saved']:.1%} of {whole} bits"


def _unit(result: "ShownResult") -> str:
    """What the shares are shares of."""
    weights = result.instance.data.weights
    return "rows" if weights.min() == weights.max() else "cases"


def _more(sets: list[Json]) -> str:
    bits = _bits(sum(each["saved"] for each in sets))
    return f"{counted(len(sets), 'more set')}, saving {bits} bits"


def _bits(bits: float) -> str:
    return f"{bits:,.0f}" if abs(bits) >= 10 else f"{bits:.2g}"


def _share(found: Json) -> str:
    """Rounded down, so that only an attribute that is determined exactly shows 100%."""
    tenths = min(math.floor(round(1000 * found["share_right"], 6)), 999)
    return "100%" if found["exactly"] else f"{tenths / 10:.1f}%"


def _top_of_tree(facts: Json) -> tuple[Pattern, int]:
    """The nodes nearest to the root, and the number of the others."""
    nodes, parents = parsed(facts["tree"], "d-tree", facts["attributes"])
    return Pattern(nodes[:_MOST_NODES], parents[:_MOST_NODES]), len(nodes[_MOST_NODES:])


def _in_lines(facts: Json, unit: str) -> list[str]:
    """A set's tree, and below it what the tree does not show."""
    tree, hidden = _top_of_tree(facts)
    text = tree_text(tree, facts["attributes"]) + (f" and {hidden:,} more" if hidden else "")
    remarks = _determined(facts, unit)
    # The tree's score less the set's entropy is the dependence that it misses.
    if facts["tree"]["score"] - facts["entropy"] > facts["tree"]["saved"] + 1e-9:
        remarks.append("most of the dependence is among three or more, which no D-tree shows")
    return [
        line
        for paragraph in (text, *(f"  * {remark}" for remark in remarks))
        for line in textwrap.wrap(
            paragraph, _CELL, subsequent_indent=" " * 4, break_on_hyphens=False
        )
    ]


def _determined(facts: Json, unit: str) -> list[str]:
    found, width = facts["determined"], _CELL - len("  * ")
    if len(found) <= _MOST_SPELLED_OUT:
        return [_spelled_out(each, len(facts["attributes"]), width, unit) for each in found]
    exactly = [each["attribute"] for each in found if each["exactly"]]
    nearly = sorted(
        (each for each in found if not each["exactly"]), key=lambda e: -e["share_right"]
    )
    lists = {
        "the rest determine exactly: ": exactly,
        "the rest nearly determine: ": [f"{each['attribute']} ({_share(each)})" for each in nearly],
    }
    return [lead + fitted(names, 2 * width) for lead, names in lists.items() if names]


def _spelled_out(found: Json, size: int, width: int, unit: str) -> str:
    lead = f"{found['attribute']} follows from "
    how = " exactly" if found["exactly"] else f" in {_share(found)} of {unit}"
    by = ", ".join(found["by"])
    if len(found["by"]) == size - 1 > 2 or len(lead + by + how) > width:
        by = "the rest"
    return lead + by + how


def _drawn_tree(facts: Json) -> Tree:
    tree, hidden = _top_of_tree(facts)
    marks = {each["attribute"]: f" [{_share(each)}]" for each in facts["determined"]}
    children = tree.children()

    def below(position: int) -> Tree:
        name = facts["attributes"][tree.nodes[position]]
        more = [Tree(f"and {hidden:,} more")] if hidden and not position else []
        return Tree(name + marks.get(name, ""), [*map(below, children[position]), *more])

    return below(0)
