"""Coloring timings beside plain SAT and gcol, as Markdown tables.

    python benchmarks/coloring.py --data DIR [--limit SECONDS] [--workers N] [SECTION ...]

DIR holds data/graphs and reference/. The graphs section needs `pip install gcol`.
"""

import argparse
import csv
import multiprocessing
import tarfile
import tempfile
import time
from itertools import combinations
from pathlib import Path

import networkx as nx
from printing import header, row
from pysat.solvers import Solver

import gapless
from gapless.commands.color import Color
from gapless.heuristics.coloring.clique import greedy_clique

TABU_ITERATIONS = 10_000
# A graph of the archive that is closed within this time gets no row.
SLOW_SECONDS = 1
ATTRIBUTES = ("parents", "has_nurs", "form", "children", "housing", "finance", "social", "health")
ERROR_CASES = (
    ("nursery", "parents,has_nurs,health", 4),
    ("nursery_tenth", "has_nurs,form", 3),
    ("nursery_tenth", "parents,form,housing", 7),
    ("nursery_tenth", "parents,form,housing", 4),
    ("nursery_tenth", "parents,form,housing", 3),
    ("nursery_tenth", "parents,has_nurs,form,children", 2),
    ("planted_matrix:rows=100,cols=30,colors=4,noise=0.2", "col", 4),
)


def plain_sat(graph):
    """CaDiCaL on the direct encoding, with a greedy clique fixed and k rising."""
    edges, clique = graph.edges().tolist(), greedy_clique(graph).tolist()
    k = len(clique)
    while True:
        with Solver(name="cadical195") as solver:
            solver.append_formula([v * k + c + 1] for c, v in enumerate(clique))
            solver.append_formula([v * k + c + 1 for c in range(k)] for v in range(graph.order))
            solver.append_formula(
                [-u * k - c - 1, -v * k - c - 1] for u, v in edges for c in range(k)
            )
            if solver.solve():
                return k
        k += 1


def gcol_colors(graph, **options):
    import gcol

    return 1 + max(gcol.node_coloring(graph, **options).values())


def proven_colors(source, **options):
    result = gapless.color(source, workers=1, **options)
    return result.value if result.status == "optimal" else None


def timed(work, *arguments, **options):
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def within(limit, work, *arguments, **options):
    """Time a peer in a child process, as neither can be interrupted."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(timed, (work, *arguments), options).get(limit)
        except multiprocessing.TimeoutError:
            return None, limit


def seconds(run):
    return "-" if run[0] is None else f"{run[1]:.3f}"


def graphs(options):
    import gcol  # noqa: F401 (imported before the children are timed)

    with (options.data / "reference/coloring.csv").open() as file:
        known = {
            line["file"]: int(line["colors"]) for line in csv.DictReader(file) if line["colors"]
        }
    solvers = ("Gapless", "plain SAT", "gcol exact")
    header("Graphs", "graph", "colors", *(f"{s} (s)" for s in solvers), "gcol tabu", "proof")
    runs = []
    for name in (name for name in known if name.startswith("graphs/")):
        path = options.data / "data" / name
        result = gapless.color(path)  # Also compiles and loads the kernels that it needs.
        graph = result.instance.graph
        peer_graph = nx.empty_graph(graph.order)
        peer_graph.add_edges_from(graph.edges().tolist())
        exact = (
            timed(proven_colors, path),
            within(options.limit, plain_sat, graph),
            within(options.limit, gcol_colors, peer_graph, opt_alg=1),
        )
        assert all(colors in (None, known[name]) for colors, _ in exact), name
        tabu = within(options.limit, gcol_colors, peer_graph, opt_alg=2, it_limit=TABU_ITERATIONS)
        found = f"{tabu[0]} in {seconds(tabu)} s" if tabu[0] else "-"
        row(path.stem, known[name], *map(seconds, exact), found, result.exact.proof.split(":")[0])
        runs.append(exact)
    header("Totals", "solver", "proven", "its time on those (s)", "Gapless on those (s)")
    for index, solver in enumerate(solvers):
        solved = [run for run in runs if run[index][0]]
        totals = (f"{sum(run[side][1] for run in solved):.2f}" for side in (index, 0))
        row(solver, f"{len(solved)} of {len(runs)}", *totals)


def dimacs(options):
    with (options.data / "reference/dimacs.csv").open() as file:
        known = {line["graph"]: line for line in csv.DictReader(file)}
    names = [name for name in known if not options.only or name in options.only]
    columns = ("graph", "vertices", "best known", "bound", "colors", "time (s)", "proof")
    header("DIMACS graphs that are open or slow", *columns)
    closed = []
    with tempfile.TemporaryDirectory() as folder:
        with tarfile.open(options.data / "data/graphs/all_135.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        for name in names:
            path, best_known = Path(folder, f"{name}.col"), int(known[name]["best_known"])
            result = gapless.color(path, workers=options.workers, time_limit=options.limit)
            bound, taken = result.exact.bound, result.exact.seconds
            assert bound <= best_known, f"{name}: a bound of {bound} is above a known coloring"
            if result.status == "optimal":
                closed.append(taken)
            if result.status != "optimal" or taken >= SLOW_SECONDS:
                shown = f"{taken:.1f}" if result.status == "optimal" else "open"
                proof = result.exact.proof.split(":")[0]
                row(name, result.instance.size, best_known, bound, result.value, shown, proof)
    quick = sum(taken < SLOW_SECONDS for taken in closed)
    print(
        f"\nClosed {len(closed)} of {len(names)} within {options.limit:g} s each with "
        f"--workers {options.workers}, {quick} of them in under {SLOW_SECONDS} s."
    )


def matrices(options):
    names = ("attributes", "bound sets", "proven", "hint misses", "dsatur misses")
    header("Every bound set of nursery_tenth", *names, "total (s)", "slowest (s)")
    for size in range(2, 7):
        bounds = list(combinations(ATTRIBUTES, size))
        results = [gapless.color("nursery_tenth", bound=bound) for bound in bounds]
        dsatur = [
            Color(bound=bound, heuristic="dsatur", exact="none").run("nursery_tenth").value
            for bound in bounds
        ]
        times = [result.exact.seconds for result in results]
        row(
            size,
            len(bounds),
            sum(result.status == "optimal" for result in results),
            sum(result.heuristic.value > result.value for result in results),
            sum(value > result.value for value, result in zip(dsatur, results, strict=True)),
            f"{sum(times):.2f}",
            f"{max(times):.2f}",
        )


def errors(options):
    solvers = ("auto", "search", "cpsat")
    header("Fewest errors", "input", "bound set", "K", "hint", *solvers)
    for source, bound, k in ERROR_CASES:
        cells = []
        for exact in solvers:
            result = gapless.color(
                source, bound=bound, colors=k, exact=exact, time_limit=options.limit
            )
            proven = f"{result.value} in {result.exact.seconds:.3f} s"
            cells.append(f"{result.exact.bound} to {result.value}" if result.stopped else proven)
        row(source, bound, k, result.heuristic.value, *cells)


SECTIONS = {"dimacs": dimacs, "graphs": graphs, "matrices": matrices, "errors": errors}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--limit", type=float, default=10, help="for dimacs, errors and peers")
    parser.add_argument("--workers", type=int, default=1, help="for dimacs")
    parser.add_argument("--only", action="append", metavar="GRAPH", help="for dimacs; repeatable")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    chosen = parser.parse_args()
    for section in chosen.sections or SECTIONS:
        SECTIONS[section](chosen)
