"""Smallest hierarchies: proofs for complete tables, and values and bounds for samples.

    python benchmarks/hierarchy.py --data DIR [SECTION ...]

DIR holds data/records and reference/hierarchy.csv.
"""

import argparse
import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from printing import table

import gapless
from gapless.instances.generators.hierarchy import planted_hierarchy, planted_truth

# A name, and the share of its rows.
SAMPLES = [
    ("monk1_train", 1),
    ("monk2_train", 1),
    ("monk3_train", 1),
    ("nursery_tenth", 1),
    ("mushroom", 1),
    ("car", 0.2),
    ("car", 0.1),
    ("nursery", 0.05),
    ("nursery", 0.02),
    ("vote", 1),
    ("tic_tac_toe", 1),
    ("kr_vs_kp", 1),
]
SAMPLE_SECONDS = 20
# A name, the percentage of its rows, and the seed that draws them.
LONG_PROOFS = [
    ("nursery", 3.4, 3),
    ("nursery", 3.4, 4),
    ("nursery", 3, 0),
    ("enterprise", 1.2, 0),
    ("enterprise", 1.2, 1),
]
COLUMNS = ["Input", "Rows", "HINT", "Best", "Bound", "HINT's time", "Exact time"]


def sample(folder, name, share, seed=0):
    (file,) = folder.glob(f"data/*/{name}.csv*")
    frame = pd.read_csv(file, dtype=str, keep_default_na=False)
    rows = np.random.default_rng(seed).choice(len(frame), int(share * len(frame)), replace=False)
    return frame.iloc[np.sort(rows)]


def write_long_proofs(folder, into):
    """Files such as nursery3_0.csv, for the timings of the search core."""
    for name, percent, seed in LONG_PROOFS:
        rows = sample(Path(folder), name, percent / 100, seed)
        rows.to_csv(Path(into, f"{name}{percent}_{seed}.csv"), index=False)


def figures(name, data, **options):
    result = gapless.decompose(data, **options)
    quick, exact = result.heuristic, result.exact
    bound = "proven" if result.status == "optimal" else exact.bound
    times = [f"{side.seconds:.3f} s" for side in (quick, exact)]
    return [name, f"{len(data):,}", quick.value, exact.value, bound, *times]


def frame_of(records):
    return pd.DataFrame({each.name: each.codes for each in (*records.attributes, records.target)})


def reference(folder):
    with (folder / "reference/hierarchy.csv").open() as file:
        known = {Path(row["file"]).stem: row["cells"] for row in csv.DictReader(file)}
    rows = ([*figures(name, sample(folder, name, 1)), cells] for name, cells in known.items())
    table("Reference optima", [*COLUMNS, "Reference"], rows)


def large(_):
    def inputs():
        planted = frame_of(planted_hierarchy(12, 3))
        yield "planted, 12 x 3", planted
        yield "a tenth of it", planted_hierarchy(12, 3, share=0.1)
        yield "half of it", planted_hierarchy(12, 3, share=0.5)
        yield "planted, 10 x 4", planted_hierarchy(10, 4)
        yield "sum above 12, 12 x 3", planted.assign(y=planted.iloc[:, :-1].sum(axis=1) > 12)
        yield "random, 12 x 3", planted.assign(y=np.random.default_rng(0).integers(3, size=3**12))

    table("Large tables", COLUMNS, (figures(name, data) for name, data in inputs()))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "planted.csv")
        frame_of(planted_hierarchy(12, 3)).to_csv(path, index=False)
        started = time.perf_counter()
        command = [sys.executable, "-m", "gapless", "decompose", path, "--json"]
        status = json.loads(subprocess.check_output(command))["status"]
        seconds = time.perf_counter() - started
        print(f"\nThe first as a CSV file, whole command: {status}, {seconds:.1f} s.")


def samples(folder):
    rows = (
        figures(
            name if share == 1 else f"{share:.0%} of {name}",
            sample(folder, name, share),
            time_limit=SAMPLE_SECONDS,
        )
        for name, share in SAMPLES
    )
    table(f"Partial tables, {SAMPLE_SECONDS} s each", COLUMNS, rows)


def noise(_):
    def row(seed):
        result = gapless.decompose(planted_hierarchy(8, 3, 0.5, 0.05, seed), noise=True)
        clean = planted_hierarchy(8, 3, seed=seed)
        accuracy = (result.best.predict(clean) == clean.target.codes).mean()
        distance = result.best.distance(planted_truth(8, 3, seed))
        seconds = f"{result.heuristic.seconds:.1f} s"
        return [
            seed,
            result.details["m"],
            result.value,
            f"{distance:.2f}",
            f"{accuracy:.1%}",
            seconds,
        ]

    header = ["Seed", "m", "Cells", "Distance", "Right on the clean table", "Time"]
    table("Minimal-error decomposition", header, map(row, range(5)))


SECTIONS = {section.__name__: section for section in (reference, large, samples, noise)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    arguments = parser.parse_args()
    gapless.decompose("tic_tac_toe", time_limit=5)  # Loads the kernels.
    for name in arguments.sections or SECTIONS:
        SECTIONS[name](arguments.data)


if __name__ == "__main__":
    main()
