"""Low-entropy timings beside their peers, as Markdown tables.

    python benchmarks/entropy.py --data DIR [SECTION ...]

DIR holds data/binary and reference/entropy.csv. The listing section needs `pip install pyfim`.
"""

import argparse
import csv
import shlex
import tempfile
import time
import tracemalloc
from itertools import combinations, groupby
from pathlib import Path

import numpy as np
import scipy.sparse
from printing import table

import gapless
from gapless.instances.generators.entropy import planted_edges, planted_trees
from gapless.instances.load import load

COUNTING = {"chess": 0.7, "mushroom": 0.15, "news100": 0.3, "nltcs": 4.0, "plants": 1.6}


def timed(work, repeats=1):
    """The outcome of the last run, and the shortest wall time."""
    times = []
    for _ in range(repeats):
        outcome = None  # Frees the last one before the clock starts.
        started = time.perf_counter()
        outcome = work()
        times.append(time.perf_counter() - started)
    return outcome, min(times)


def path_of(folder, name):
    return folder / "data" / "binary" / f"{name}.dat"


def matrix(folder, name):
    baskets = load(path_of(folder, name))
    ones = np.ones(len(baskets.items), dtype=np.uint8)
    return scipy.sparse.csr_array((ones, baskets.items, baskets.starts)).toarray()


def numpy_levelwise(rows, threshold):
    """Apriori with one bincount a candidate. Sets with a common prefix share its codes."""
    columns = np.ascontiguousarray(rows.T, dtype=np.int64)

    def is_low(codes):
        counts = np.bincount(codes)
        shares = counts[counts > 0] / len(codes)
        return -(shares * np.log2(shares)).sum() <= threshold + 1e-9

    level, count = [(index,) for index, column in enumerate(columns) if is_low(column)], 0
    while level:
        count += len(level)
        known, larger = set(level), []
        for prefix, group in groupby(level, key=lambda each: each[:-1]):
            shared, lasts = np.zeros(len(rows), dtype=np.int64), [each[-1] for each in group]
            for attribute in prefix if len(lasts) > 1 else ():
                shared = 2 * shared + columns[attribute]
            if len(prefix) > 8 and len(lasts) > 1:
                shared = (np.cumsum(np.bincount(shared) > 0) - 1)[shared]
            for place, first in enumerate(lasts[:-1]):
                base = 4 * shared + 2 * columns[first]
                for second in lasts[place + 1 :]:
                    candidate = (*prefix, first, second)
                    subsets = combinations(candidate, len(candidate) - 1)
                    if known.issuperset(subsets) and is_low(base + columns[second]):
                        larger.append(candidate)
        level = larger
    return count


def counting(folder):
    def row(name, threshold):
        rows = matrix(folder, name)
        count, slow = timed(lambda: numpy_levelwise(rows, threshold))
        cells = [f"{name} {threshold}", f"{count:,}", f"{slow:.2f} s"]
        for workers in (1, None):
            options = {"threshold": threshold, "count": True, "workers": workers}
            result, fast = timed(lambda options=options: gapless.sets(rows, **options), 7)
            assert result.count == count
            cells.append(f"{1000 * fast:.1f} ms ({slow / fast:.0f}x)")
        return cells

    header = ["Data and threshold", "Sets", "NumPy levelwise", "One thread", "All cores"]
    table("Counting sets", header, (row(*case) for case in COUNTING.items()))


def listing(folder):
    import fim

    path, rows = path_of(folder, "mushroom"), matrix(folder, "mushroom")
    baskets = [np.flatnonzero(row).tolist() for row in rows]
    scratch = tempfile.TemporaryDirectory()
    out = Path(scratch.name) / "sets.jsonl"
    runs = {
        "pyfim `fpgrowth`, 10% support": lambda: len(fim.fpgrowth(baskets, supp=10)),
        "`sets` 0.25, one thread": lambda: len(
            gapless.sets(rows, threshold=0.25, workers=1).patterns
        ),
        "`sets` 0.25, all cores": lambda: len(gapless.sets(rows, threshold=0.25).patterns),
        "`sets` 0.25, to JSON Lines": lambda: gapless.sets(path, threshold=0.25, out=out).count,
        "`iter_sets` 0.15, a dict each": lambda: sum(
            1 for _ in gapless.iter_sets(rows, threshold=0.15)
        ),
    }
    timings = {name: timed(run, 3) for name, run in runs.items()}
    cells = (
        [name, f"{n:,}", f"{s:.2f} s", f"{n / s / 1e6:.1f}"] for name, (n, s) in timings.items()
    )
    table("Listing mushroom", ["Run", "Patterns", "Time", "Millions a second"], cells)
    scratch.cleanup()


def run_typed(source, command, **more):
    """Run a command line's words through the Python interface."""
    name, *options = command.split(" --")
    words = (shlex.split(option) for option in options)
    given = {key.replace("-", "_"): value[0] if value else True for key, *value in words}
    return timed(lambda: getattr(gapless, name)(source, **given, **more))


def reference(folder):
    def row(case):
        result, seconds = run_typed(path_of(folder, case["data"]), case["command"])
        answer = result.value if result.count is None else result.count
        matches = abs(answer - float(case["answer"])) <= 1e-9 and result.status == "optimal"
        return [case["data"], f"`{case['command']}`", f"{answer:,.9g}", matches, f"{seconds:.2f} s"]

    with (folder / "reference" / "entropy.csv").open() as file:
        header = ["Data", "Command", "Answer", "Proven and matched", "Time"]
        table("Reference answers", header, map(row, csv.DictReader(file)))


def methods(folder):
    def row(name, command):
        cells = [name, f"`{command}`"]
        for method in ("search", "levelwise", "sat"):
            result, _ = run_typed(path_of(folder, name), command, exact=method, time_limit=20)
            cells.append(f"{result.exact.seconds:.3f} s" if result.complete else "over 20 s")
        return cells

    cases = [
        ("nltcs", "sets --threshold 4.0"),
        ("chess", "sets --threshold 0.4 --maximal"),
        ("nltcs", "sets --threshold 2.5 --minimal-high"),
        ("nltcs", "trees --kind d --threshold 2.4 --max-size 4"),
        ("nltcs", "trees --kind u --threshold 2.4 --max-size 4"),
    ]
    header = ["Data", "Command", "`search`", "`levelwise`", "`sat`"]
    table("Methods", header, (row(*case) for case in cases))


def long_sets(_):
    fair_bits = np.arange(4096)[:, None] >> np.arange(12) & 1
    # Distinct functions of one fair 3-bit variable, and columns that share nothing with it.
    states = np.arange(4096)[:, None] % 8
    others = np.random.default_rng(0).integers(8, size=(4096, 20))
    cases = {
        "200 columns of a single 1, and 12 fair bits": (
            np.hstack([np.eye(4096, 200), fair_bits]),
            1,
        ),
        "100 functions of one variable, and 20 other columns": (
            np.hstack([np.arange(1, 101) >> states & 1, others]),
            3,
        ),
    }

    def row(name, rows, threshold):
        count = gapless.sets(rows, threshold=threshold, count=True).count
        result, seconds = run_typed(rows, f"sets --threshold {threshold} --maximal --exact sat")
        return [
            name,
            f"2^{count.bit_length() - 1}",
            result.count,
            result.status,
            f"{seconds:.2f} s",
        ]

    header = ["Data", "Low sets", "Maximal", "Status", "`sat`"]
    table("Few, long maximal sets", header, (row(name, *case) for name, case in cases.items()))


def lowest(folder):
    def row(name, source, kind, size, **more):
        result, seconds = run_typed(source, f"lowest --kind {kind} --size {size}", **more)
        status = result.status
        if name.startswith("planted"):
            alike = frozenset if kind == "d-tree" else tuple
            edges = result.solution["edges"], planted_edges(kind[0], size)
            found, planted = ({*map(alike, each)} for each in edges)
            status += ", the planted one" if found == planted else ", NOT the planted one"
        values = [f"{side.value:.6f}" for side in (result.heuristic, result.exact)]
        return [
            name,
            result.instance.size,
            f"{kind} of {size}",
            *values,
            status,
            f"{seconds:.2f} s",
        ]

    def rows():
        for kind, size in [("d-tree", 7), ("u-tree", 5)]:
            yield row("planted, 2,405 x 5,021", planted_trees(), kind, size, min_frequency=0.02)
        for name in ("news100", "plants", "groceries"):
            for kind, size in [
                ("d-tree", 7),
                ("u-tree", 5),
                ("set", 7),
                ("d-tree", 12),
                ("set", 12),
            ]:
                yield row(name, path_of(folder, name), kind, size)

    header = ["Data", "Attributes", "Pattern", "Greedy", "Lowest", "Status", "Time"]
    table("The lowest of one size", header, rows())


def scaling(_):
    def row(length):
        random = np.random.default_rng(0)
        common = random.random((length, 1)) < 0.2
        rows = (random.random((length, 40)) < np.linspace(0.02, 0.2, 40) * (1 + 2 * common)).view(
            np.uint8
        )
        cells = [f"{length:,}"]
        for command in ("sets --threshold 1.6 --count", "lowest --kind u-tree --size 4"):
            _, seconds = run_typed(rows, command)
            tracemalloc.start()
            run_typed(rows, command)
            cells.append(f"{seconds:.3f} s, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
            tracemalloc.stop()
        return cells

    header = ["Rows, of 40 attributes", "Counting sets within 1.6 bits", "Lowest U-tree of 4"]
    table("Scaling", header, map(row, (10**4, 10**5, 10**6)))


SECTIONS = {
    each.__name__: each
    for each in (counting, listing, reference, methods, long_sets, lowest, scaling)
}


def warm_up():
    """Compiles or loads every kernel, so that no timing includes that."""
    rows = np.random.default_rng(0).random((500, 6)) < 0.3
    gapless.sets(rows, threshold=2, minimal_high=True, exact="sat")
    gapless.sets(rows, threshold=2)
    for kind in ("set", "u-tree"):
        gapless.lowest(rows, kind=kind, size=3)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}; default: all")
    arguments = parser.parse_args()
    warm_up()
    for section in arguments.sections or SECTIONS:
        SECTIONS[section](arguments.data)
