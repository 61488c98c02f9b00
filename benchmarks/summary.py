"""Summaries against their reference values and a plain NumPy greedy, as Markdown tables.

    python benchmarks/summary.py --data DIR [SECTION ...]

DIR holds data/ and reference/summaries.csv. Times are wall times and leave out reading, save
those of a default run.
"""

import argparse
import csv
import time
from itertools import combinations
from pathlib import Path

import numpy as np
from printing import table

import gapless

LARGE = [
    "records/mushroom.csv",
    "records/ames.csv.gz",
    "binary/plants.dat",
    "binary/news100.dat",
    "binary/groceries.dat",
]


def numpy_greedy(columns, max_size):
    """The peer: one bincount for each pair of sets, and each pair counted only once."""
    rows = len(columns[0])

    def cost(codes, value_bits):
        counts = np.bincount(codes)
        counts = counts[counts > 0]
        model = len(counts) * value_bits + (len(counts) - 1) / 2 * np.log2(rows)
        return counts @ np.log2(rows / counts) + model

    def entry(codes, value_bits):
        values, codes = np.unique(codes, return_inverse=True)
        value_bits = np.log2(len(values)) if value_bits is None else value_bits
        return codes, len(values), value_bits, cost(codes, value_bits)

    def union(a, b):
        return sets[a][0] * sets[b][1] + sets[b][0], sets[a][2] + sets[b][2]

    def gains_of(pairs):
        fitting = ((a, b) for a, b in pairs if len(a + b) <= (max_size or len(columns)))
        return {(a, b): sets[a][3] + sets[b][3] - cost(*union(a, b)) for a, b in fitting}

    sets = {(number,): entry(column, None) for number, column in enumerate(columns)}
    gains, saved = gains_of(combinations(sets, 2)), 0.0
    while gains and gains[pair := max(gains, key=gains.get)] > 1e-6:
        saved += gains[pair]
        merged = pair[0] + pair[1]
        sets[merged] = entry(*union(*pair))
        del sets[pair[0]], sets[pair[1]]
        gains = {both: gain for both, gain in gains.items() if both[0] in sets and both[1] in sets}
        gains |= gains_of((other, merged) for other in sets if other != merged)
    return saved


def timed(work, *arguments, **options):
    started = time.perf_counter()
    return work(*arguments, **options), f"{time.perf_counter() - started:.2f}"


def reference(folder, workers):
    with (folder / "reference" / "summaries.csv").open() as file:
        for row in csv.DictReader(file):
            options = {"max_size": int(row["max_size"] or 0) or None, "workers": workers}
            # Only the greedy's value is known for the large files.
            options["exact"] = "auto" if row["optimal_bits"] else "none"
            result = gapless.summarize(folder / "data" / row["file"], **options)
            greedy, optimum = result.heuristic.value, result.exact and result.value
            matches = abs(greedy - float(row["greedy_bits"])) < 1e-4
            if result.exact:
                matches &= result.status == "optimal"
                matches &= abs(optimum - float(row["optimal_bits"])) < 1e-4
            figures = [f"{bits:,.2f}" if bits else "" for bits in (greedy, optimum)]
            seconds = f"{result.exact.seconds:.2f}" if result.exact else ""
            yield Path(row["file"]).name, row["max_size"], *figures, seconds, matches


def large(folder, workers, max_size, time_limit):
    for name in LARGE:
        path, options = folder / "data" / name, {"max_size": max_size, "workers": workers}
        data = gapless.read(path, "attributes")
        peer, seconds = timed(numpy_greedy, list(map(data.codes, range(len(data)))), max_size)
        cells = [path.name, f"{len(data.weights):,} x {len(data)}", f"{peer:,.1f}", seconds]
        for heuristic in ("greedy", "local"):
            run = gapless.summarize(path, heuristic=heuristic, exact="none", **options).heuristic
            cells += [f"{run.value:,.1f}", f"{run.seconds:.2f}"]
        result, seconds = timed(gapless.summarize, path, time_limit=time_limit, **options)
        bound = "proven" if result.status == "optimal" else f"{result.exact.bound:,.1f}"
        yield *cells, f"{result.value:,.1f}", bound, seconds


def main():
    sections = ["reference", "capped", "uncapped"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(sections))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(sections):
        parser.error(f"there is no section {min(unknown)}")
    chosen, where = arguments.sections or sections, (arguments.data, arguments.workers)
    gapless.summarize("splice", max_size=2)  # Loads or compiles the kernels.
    if "reference" in chosen:
        names = ["data", "max size", "greedy", "optimum", "s", "matches"]
        table("Reference values, in bits saved", names, reference(*where))
    names = ["data", "shape", "NumPy greedy", "s", "greedy", "s", "local", "s"]
    names += ["default run", "bound", "s"]
    if "capped" in chosen:
        table("Sets of up to 4, within 60 s", names, large(*where, 4, 60))
    if "uncapped" in chosen:
        table("Sets of any size, within 5 s", names, large(*where, None, 5))


if __name__ == "__main__":
    main()
