"""The README's figures: an easy and a hard case of each task, on inputs that nothing was tuned on.

    python benchmarks/headline.py --data DIR --khiops PROGRAM [SECTION ...]

DIR holds data/credit and data/experts. After tuning on any of these inputs, choose new ones.
"""

import argparse
import os
import statistics
from pathlib import Path

import classifier
import numpy as np
import pandas as pd
from coloring import plain_sat, within
from entropy import numpy_levelwise, timed
from mdl import run_khiops
from printing import header, row

import gapless
from gapless.instances.generators.entropy import planted_trees

SEEDS = range(7000, 7005)
LIMIT = 20
WHOLE = {"time_limit": LIMIT}


def proofs(runs):
    """Results with their seconds. An open run counts as slower than any proof."""
    proven = sum(result.status == "optimal" for result, _ in runs)
    median = statistics.median(seconds for _, seconds in runs)
    return f"{proven} of {len(runs)} proven" + f", median {median:.3g} s" * (2 * proven > len(runs))


def solved(command, inputs, **options):
    command(inputs[0], **(WHOLE | options | {"time_limit": 2}))  # Loads the kernels.
    return [timed(lambda each=each: command(each, **WHOLE, **options)) for each in inputs]


def mean_gap(runs):
    return f"{statistics.mean(result.gap.relative[0] for result, _ in runs):.0%}"


def grouping(_):
    for size in (9, 26):
        tables = [gapless.generate("noise", rows=size, cols=size, seed=seed) for seed in SEEDS]
        runs = solved(gapless.group, tables)
        peer = f"The greedy is {mean_gap(runs)} short"
        if size == 9:
            peer += f"; exhaustion: {proofs(solved(gapless.group, tables, exact='exhaustive'))}"
        row("Grouping", f"{size}x{size} noise", proofs(runs), peer)


def description_length(options):
    for name, rows, cols in (
        ("german", "purpose", "property_magnitude"),
        ("lending_club", "sub_grade", "inq_last_12m"),
    ):
        records = pd.read_csv(options.data / f"data/credit/{name}.csv.gz")
        table = pd.crosstab(records[rows], records[cols])
        ((whole, seconds),) = solved(gapless.group, [table], measure="mdl")
        quick = {"measure": "mdl", "heuristic": "local", "exact": "none"}
        ((local, local_seconds),) = solved(gapless.group, [table], **quick)
        bits, their_seconds = run_khiops(whole.instance)
        ending = f"bound {whole.exact.bound:.1f}" if whole.stopped else f"proven in {seconds:.3g} s"
        row(
            "Grouping by `mdl`",
            "`{}`, {}x{}".format(name, *table.shape),
            f"`local`: {local.value:.1f} bits in {local_seconds:.3g} s; "
            f"best {whole.value:.1f}, {ending}",
            f"Khiops: {bits:.1f} bits in {their_seconds:.3g} s",
        )


def coloring(_):
    for vertices in (60, 90):
        graphs = [gapless.generate("random_graph", vertices=vertices, seed=seed) for seed in SEEDS]
        runs = solved(gapless.color, graphs, workers=1)
        theirs = [within(LIMIT, plain_sat, result.instance.graph) for result, _ in runs]
        finished = sum(colors is not None for colors, _ in theirs)
        median = statistics.median(seconds for _, seconds in theirs)
        peer = f"CaDiCaL: {finished} of {len(theirs)} proven, median {median:.3g} s"
        row("Coloring, one core", f"{vertices} vertices, half of all edges", proofs(runs), peer)


def hierarchies(_):
    for attributes, share in ((10, 1), (10, 0.01)):
        shape = {"attributes": attributes, "cardinality": 3, "share": share}
        tables = [gapless.generate("planted_hierarchy", seed=seed, **shape) for seed in SEEDS]
        runs = solved(gapless.decompose, tables)
        cells = statistics.mean(result.value for result, _ in runs)
        hints = statistics.mean(result.heuristic.value for result, _ in runs)
        rows = f"{len(tables[0]):,} rows of {attributes} attributes"
        row("Hierarchy", rows, f"{cells:.0f} cells; {proofs(runs)}", f"HINT: {hints:.0f} cells")


def learning(options):
    sets = {"skiing": "experts/skiing", "german": "credit/german"}
    for (name, path), share in zip(sets.items(), (0.05, 0.7), strict=True):
        X = pd.read_csv(options.data / f"data/{path}.csv.gz")
        y = X.pop(X.columns[-1]).to_numpy(str)
        X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category"))
        cases = list(classifier.splits(X, y, share, SEEDS[:3]))
        ours, theirs = (classifier.measure(each, cases)[0] for each in ("Default", "Boosting"))
        source = f"{share:.0%} of `{name}`"
        row("Learning a hierarchy", source, f"{ours:.1f}% errors", f"Boosting: {theirs:.1f}%")


def look_alike_items():
    """Fair bits with one common factor."""
    random = np.random.default_rng(SEEDS[0])
    return random.normal(size=(5000, 80)) + random.normal(size=(5000, 1)) > 0


def low_entropy(_):
    baskets = planted_trees(rows=5000, attributes=60, seed=SEEDS[0])
    rows = np.zeros((len(baskets), len(baskets.names)), np.uint8)
    rows[np.repeat(np.arange(len(baskets)), np.diff(baskets.starts)), baskets.items] = 1
    ((result, seconds),) = solved(gapless.sets, [rows], threshold=0.9, count=True)
    count, theirs = timed(lambda: numpy_levelwise(rows, 0.9))
    assert count == result.count
    ours = f"{count:,} sets in {seconds:.3g} s"
    row("Counting low sets", "60 sparse items", ours, f"Apriori in NumPy: {theirs:.3g} s")
    ((result, _),) = solved(gapless.lowest, [look_alike_items()], size=7)
    ours = f"{result.value:.3f} bits, bound {result.exact.bound:.3f}"
    greedy = f"The greedy: {result.heuristic.value:.3f} bits"
    row("The lowest set of 7", "80 look-alike items", ours, greedy)


def summaries(options):
    records = pd.read_csv(options.data / "data/credit/lending_club.csv.gz")
    # Measurements go into quartiles, as each of their values would be a category.
    measured = [c for c in records.select_dtypes("number") if records[c].nunique() > 10]
    records[measured] = records[measured].apply(pd.qcut, q=4, labels=False, duplicates="drop")
    for name, data in {"`lending_club`": records, "Look-alike items": look_alike_items()}.items():
        ((result, seconds),) = solved(gapless.summarize, [data])
        ending = (
            f"bound {result.exact.bound:,.0f}" if result.stopped else f"proven, {seconds:.3g} s"
        )
        source = "{}, {:,} x {}".format(name, *data.shape)
        greedy = f"The greedy: {result.heuristic.value:,.0f} bits"
        row("Summary", source, f"{result.value:,.0f} bits, {ending}", greedy)


SECTIONS = {
    each.__name__: each
    for each in (
        grouping,
        description_length,
        coloring,
        hierarchies,
        learning,
        low_entropy,
        summaries,
    )
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--khiops", default="", help="its MODL_Coclustering_openmpi")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    chosen = parser.parse_args()
    os.environ["KHIOPS"] = chosen.khiops
    header("", "Task", "Input", "Gapless", "Beside")
    for section in chosen.sections or SECTIONS:
        SECTIONS[section](chosen)
