"""Graphs, and the DIMACS `.col` format."""

import re

import numpy as np

from gapless.instances.limits import MAX_VERTICES, check_size
from gapless.problems.data import Graph, Ints, Label
from gapless.problems.errors import InputError, counted

PROBLEM_LINE = re.compile(
    r"^\s*p\s+(?:edges?|col)\s+(\d{1,30})\s+(\d{1,30})\s*$", re.IGNORECASE | re.MULTILINE
)


def read_dimacs(text: str, notes: list[str]) -> Graph:
    vertices = declared = None
    ends: list[int] = []
    for number, line in enumerate(text.splitlines(), start=1):
        match line.lower().split():
            case ["e", u, v, *_] if vertices is not None:
                if not all(
                    e.isdecimal() and len(e) < 10 and 0 < int(e) <= vertices for e in (u, v)
                ):
                    raise InputError(
                        f"line {number}: an edge must join vertices from 1 to {vertices}, "
                        f"not {u[:20]} and {v[:20]}"
                    )
                ends += (int(u), int(v))
            case ["p", *_] if vertices is None and (header := PROBLEM_LINE.match(line)):
                vertices, declared = int(header[1]), int(header[2])
                check_size(vertices, MAX_VERTICES, "vertices")
            case [] | ["n", _, _]:  # Vertex weights do not bear on the number of colors.
                pass
            case [word, *_] if not word.startswith(("c", "#", "%", "```")):
                wanted = "p edge VERTICES EDGES" if vertices is None else "e VERTEX VERTEX"
                raise InputError(f"line {number} should read '{wanted}', not {line[:40]!r}")
    if vertices is None or declared is None:
        raise InputError("the graph has no line 'p edge VERTICES EDGES'")
    edges = np.array(ends, dtype=np.int64).reshape(-1, 2) - 1
    graph = simple_graph(tuple(range(1, vertices + 1)), edges, notes)
    # Some headers count each edge in both directions.
    if len(edges) < declared != 2 * len(graph.edges):
        raise InputError(
            f"the header promises {declared:,} edges, but the file ends after {len(edges):,}"
        )
    return graph


def simple_graph(vertices: tuple[Label, ...], edges: Ints, notes: list[str]) -> Graph:
    """Drop self-loops, and keep each edge once."""
    if not vertices:
        raise InputError("the graph has no vertices")
    low, high = edges.min(axis=1), edges.max(axis=1)
    if loops := len(np.unique(low[low == high])):
        notes.append(f"dropped {counted(loops, 'self-loop')}")
    pairs = np.unique((low * len(vertices) + high)[low != high])
    return Graph(
        vertices, np.stack(np.divmod(pairs, len(vertices)), axis=1).astype(np.int32), notes
    )
