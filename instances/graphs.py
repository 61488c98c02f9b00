"""Graphs, and their formats: DIMACS and lists of edges."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from gapless.core.data import Graph, Ints, Label
from gapless.core.errors import InputError, counted
from gapless.core.polling import poll
from gapless.instances.labels import as_label
from gapless.instances.layout.shape import PROBLEM_LINE, edges_have_header
from gapless.instances.limits import MAX_VERTICES, check_size

_POLL_LINES = 10_000
_EXTRAS = "left out what follows the two vertices of an edge"


def read_dimacs(text: str, notes: list[str]) -> Graph:
    vertices = declared = None
    ends: list[int] = []
    # Some published files have a stray carriage return inside each line.
    lines = text.split("\n") if text.count("\n") > 1 else text.splitlines()
    for number, line in enumerate(lines, start=1):
        if not number % _POLL_LINES:
            poll()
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
            case [] | ["n" | "d" | "v" | "x", _, *_]:  # Weights and geometry do not bear on colors.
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
    if len(edges) < declared:
        notes.append(
            f"the header promises {declared:,} edges, and the file has half as many: "
            "it counts each edge twice, or the file was cut short"
        )
    return graph


def graph_of_pairs(
    rows: Iterable[Sequence[Any]], skipped: int, header: bool | None, notes: list[str]
) -> Graph:
    """A row holds an edge, which a weight or attributes in braces may follow, or a lone vertex."""
    pairs: list[list[Label]] = []
    for number, row in enumerate(rows, start=skipped + 1):
        if not number % _POLL_LINES:
            poll()
        cells = [cell for cell in map(as_label, row) if cell != ""]
        if not cells or str(cells[0]).startswith(("#", "%", "```")):
            continue
        if len(cells) > 3 and not str(cells[2]).startswith(("{", "#")) and not header:
            raise InputError(
                f"line {number} should hold two vertices, not {len(cells)} cells; see --skip"
            )
        if len(cells) > 2 and _EXTRAS not in notes:
            notes.append(_EXTRAS)
        pairs.append(cells[:2])
    if pairs and (edges_have_header(pairs) if header is None else header):
        notes.append(f"left out the header {' '.join(map(str, pairs.pop(0)))!r}")
    vertices = list(dict.fromkeys(end for pair in pairs for end in pair))
    check_size(len(vertices), MAX_VERTICES, "vertices")
    # Numbered vertices are the same as in a DIMACS file.
    numbered = all(re.fullmatch(r"0|[1-9]\d{0,17}", str(vertex)) for vertex in vertices)
    vertices = sorted(vertices, key=int) if numbered else vertices
    places = {vertex: place for place, vertex in enumerate(vertices)}
    edges = np.array(
        [places[end] for pair in pairs if len(pair) == 2 for end in pair], dtype=np.int64
    )
    return simple_graph(
        tuple(map(int, vertices) if numbered else vertices), edges.reshape(-1, 2), notes
    )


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
