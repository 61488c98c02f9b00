"""Two-way grouping: proofs on shared tables and on noise, and the heuristics beside peers."""

import argparse
import csv
import shlex
import statistics
import time
import warnings
from pathlib import Path

import numpy as np
from printing import table as print_table

import gapless
from gapless.instances.generators.grouping import noise

RANKED = ("gamma", "tau-b", "tau-c", "somers-d")
REACH = [
    (16, 16, {}),
    (40, 8, {}),
    (30, 30, {"ordinal": "both"}),
    (12, 12, {"shape": "4x4"}),
    *((12, 12, {"measure": name}) for name in ("cramer", "gk-tau", "theil-u")),
    *((12, 12, {"measure": name, "ordinal": "both"}) for name in RANKED),
]
FURTHER = [(30, 12, {}), (50, 50, {"ordinal": "both"}), (1000, 3, {"ordinal": "rows"})]


def timed(function, *arguments, **options):
    started = time.perf_counter()
    return function(*arguments, **options), time.perf_counter() - started


def spelled(options):
    return " ".join(f"`--{name} {value}`" for name, value in options.items())


def warm_up():
    """Compile or load every kernel before anything is timed."""
    gapless.group(noise(rows=14, cols=14), heuristic="local")
    gapless.group(noise(rows=9, cols=9), min_share=0.1)
    gapless.group(noise(rows=6, cols=6), ordinal="both", measure="tau-b")


def references(data):
    def runs():
        for row in csv.DictReader((data / "reference/grouping.csv").open()):
            options = {name: row[name] or None for name in ("measure", "ordinal", "shape")}
            yield f"tables/{row['table']}.csv", options, row["value"]
        for row in csv.DictReader((data / "reference/grouping_options.csv").open()):
            words = shlex.split(row["options"])
            names = (word[2:].replace("-", "_") for word in words[::2])
            yield row["file"], dict(zip(names, words[1::2], strict=True)), row["value"]

    outcomes = []
    for file, options, value in runs():
        result, seconds = timed(gapless.group, data / "data" / file, **options)
        matched = result.status == "optimal" and abs(result.value - float(value)) < 1e-9
        outcomes.append((seconds, Path(file).stem, matched))
    slowest = ", ".join(
        f"`{name}` {seconds:.2f} s" for seconds, name, _ in sorted(outcomes)[:-4:-1]
    )
    proven = sum(matched for *_, matched in outcomes)
    total = f"{sum(seconds for seconds, *_ in outcomes):.1f} s"
    print_table(
        "",
        ["References", "Matched and proven", "Total", "Slowest"],
        [[len(outcomes), proven, total, slowest]],
    )


def _noise_rows(cases):
    for rows, cols, options in cases:
        runs = [
            timed(gapless.group, noise(rows=rows, cols=cols, seed=seed), **options)
            for seed in range(5)
        ]
        seconds = [run[1] for run in runs]
        proven = sum(run[0].status == "optimal" for run in runs)
        times = (f"{figure:.3f} s" for figure in (statistics.median(seconds), max(seconds)))
        yield f"{rows}x{cols}", spelled(options), f"{proven} of 5", *times


def reach(_):
    print_table("", ["Noise", "Options", "Proven", "Median", "Slowest"], _noise_rows(REACH))


def further(_):
    print_table("", ["Noise", "Options", "Proven", "Median", "Slowest"], _noise_rows(FURTHER))


def beyond(_):
    import resource

    result, seconds = timed(gapless.group, noise(rows=200, cols=50), time_limit=20)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    values = (
        f"{value:.4f}" for value in (result.heuristic.value, result.value, result.exact.bound)
    )
    print_table(
        "",
        ["Noise", "Greedy", "Best", "Bound", "Time, limit 20 s", "Peak memory"],
        [["200x50", *values, f"{seconds:.2f} s", f"{peak:.0f} MB"]],
    )


def solvers(_):
    def rows():
        for size, names in ((6, ("cpsat", "exhaustive")), (9, ("exhaustive",))):
            table = noise(rows=size, cols=size)
            quick = statistics.median(gapless.group(table).exact.seconds for _ in range(9))
            yield f"{size}x{size}", "`search`", f"{quick:.4f} s", 1
            for name in names:
                slow = gapless.group(table, exact=name, time_limit=600)
                assert slow.status == "optimal"
                seconds = slow.exact.seconds
                yield f"{size}x{size}", f"`{name}`", f"{seconds:.4f} s", f"{seconds / quick:,.0f}"

    print_table("", ["Noise", "Solver", "Proof", "Times `search`"], rows())


def heuristics(_):
    names = ("greedy", "divisive", "local")

    def rows():
        for size in (6, 10, 14):
            tables = [noise(rows=size, cols=size, seed=seed) for seed in range(200)]
            optima = [gapless.group(table).exact.bound for table in tables]
            cells = []
            for name in names:
                runs = [gapless.group(t, heuristic=name, exact="none").heuristic for t in tables]
                hits = np.mean([run.value for run in runs] > np.array(optima) - 1e-9)
                milliseconds = 1000 * statistics.median(run.seconds for run in runs)
                cells.append(f"{hits:.1%} in {milliseconds:.1f} ms")
            yield f"{size}x{size}", *cells

    print_table("", ["Noise", *(f"`{name}`" for name in names)], rows())


def autocarver(data):
    """Both get the same DataFrame of records, with default settings and both sides nominal."""
    import pandas as pd
    from AutoCarver import BinaryCarver, Features, MulticlassCarver
    from scipy.stats.contingency import association

    def carve(records):
        carver = BinaryCarver if records.y.nunique() == 2 else MulticlassCarver
        return carver(Features(categoricals=["x"])).fit(records[["x"]].copy(), records.y)

    def best_of_three(function, *arguments, **options):
        return min((timed(function, *arguments, **options) for _ in range(3)), key=lambda r: r[1])

    def compare(path):
        counts = pd.read_csv(path, index_col=0).to_numpy().astype(int)
        x, y = (np.repeat(index.ravel(), counts.ravel()) for index in np.indices(counts.shape))
        records = pd.DataFrame({"x": [f"x{code}" for code in x], "y": y})
        name = f"`{path.stem}`", "{}x{}".format(*counts.shape)
        try:
            carver, theirs = best_of_three(carve, records)
            merged = pd.crosstab(carver.transform(records[["x"]].copy()).x, records.y)
        except Exception as error:
            return *name, f"fails: {type(error).__name__}", "", "", ""
        options = {"rows": "x", "cols": "y", "time_limit": 2}
        local = best_of_three(gapless.group, records, heuristic="local", exact="none", **options)
        proof = best_of_three(gapless.group, records, **options)
        cells = [
            f"{value:.4f} in {1000 * seconds:.0f} ms"
            for value, seconds in (
                (association(merged, "tschuprow"), theirs),
                (local[0].value, local[1]),
                (proof[0].value, proof[1]),
            )
        ]
        cells[-1] += "" if proof[0].status == "optimal" else ", unproven"
        return *name, *cells, f"{local[1] / theirs:.2f}, {proof[1] / theirs:.2f}"

    warnings.simplefilter("ignore")
    print_table(
        "",
        ["Table", "Size", "AutoCarver", "`local`", "Whole proof", "Parts of AutoCarver's time"],
        map(compare, sorted((data / "data/tables").glob("*.csv"))),
    )


SECTIONS = {
    section.__name__: section
    for section in (beyond, references, reach, solvers, heuristics, autocarver, further)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="+", choices=SECTIONS)
    parser.add_argument("--data", type=Path, help="the folder that holds data/ and reference/")
    arguments = parser.parse_args()
    if arguments.data is None and {"references", "autocarver"} & set(arguments.sections):
        parser.error("references and autocarver need --data")
    warm_up()
    for name in arguments.sections:
        SECTIONS[name](arguments.data)


if __name__ == "__main__":
    main()
