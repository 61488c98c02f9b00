"""Trees as Graphviz DOT."""

from collections.abc import Iterable
from itertools import count

from gapless.render.blocks import Tree, printable


def to_dot(trees: Iterable[Tree]) -> str:
    lines = ["digraph {", "  node [shape=box];"]
    numbers = count()

    def add(tree: Tree, direction: str) -> int:
        node = next(numbers)
        lines.append(f"  {node} [label={_quoted(tree.label)}];")
        for child in tree.children:
            target = add(child, direction)
            lines.append(f"  {node} -> {target} [label={_quoted(child.edge)}, dir={direction}];")
        return node

    for tree in trees:
        add(tree, "back" if tree.upward else "forward")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    # Graphviz reads backslash escapes and HTML entities even inside quotes.
    escapes = {ord("\\"): "\\\\", ord('"'): '\\"', ord("&"): "&amp;"}
    return f'"{printable(text).translate(escapes)}"'
