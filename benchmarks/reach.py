"""What is proven with default settings where proofs are hard, beside another checkout.

    python benchmarks/reach.py --data DIR [--beside CHECKOUT] [SECTION ...]

Each run is a command of its own. Times are the exact solver's.
"""

import argparse
import csv
import json
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from printing import header, row

HERE = Path(__file__).parent.parent.resolve()
# No method was tuned on these.
FRESH_SEEDS = range(1000, 1020)
CPSAT_SIDE = 16
SAMPLE_ROWS = (300, 1000)
# Enough for the best hierarchies of samples, though not for their proofs.
SHORT_LIMIT = ("--time-limit", 10)
FIRST_USES = [
    "group mobility_erikson_ew",
    "induce car",
    "color nursery_tenth --bound parents,has_nurs,form,children",
    "decompose car",
    "sets vote --threshold 3",
    "lowest vote --kind u-tree --size 5",
]


class Outcome(NamedTuple):
    value: float
    bound: float
    seconds: float | None = None
    proven: bool = False

    @property
    def distance(self):
        return 0 if self.proven else abs(self.value - self.bound) / self.value

    def __str__(self):
        if self.proven:
            return f"{self.value:.6g} in {self.seconds:.3g} s"
        return f"{self.value:.6g}, bound {self.bound:.4g}"


def run(checkout, *words, **environment):
    """What the command prints, and the seconds that its process takes."""
    environment = os.environ | {"PYTHONPATH": str(checkout)} | environment
    command, started = [sys.executable, "-m", "gapless", *map(str, words)], time.perf_counter()
    ran = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True)
    return ran.stdout, time.perf_counter() - started


def solved(checkout, *words):
    """None means that the command was refused."""
    printed = run(checkout, *words, "--json")[0]
    if not printed or not (exact := json.loads(printed).get("exact")):
        return None
    result = json.loads(printed)
    return Outcome(exact["value"], exact["bound"], exact["seconds"], result["status"] == "optimal")


def sampled(file, rows, seed, folder):
    path = Path(folder, "sample.csv")
    frame = pd.read_csv(file, dtype=str, keep_default_na=False)
    frame.sample(int(rows), random_state=seed).to_csv(path, index=False)
    return path


def listed(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def cpsat(data, checkouts, only):
    header("CP-SAT", "Table", "Size", *checkouts)
    tables = {f"noise:rows=12,cols=12,seed={seed}": "12x12" for seed in FRESH_SEEDS[:3]}
    for file in listed(data / "data/INDEX.csv"):
        name, size = list(file.values())[:2]
        sides = [int(side) for side in size.split("x")] if name.startswith("tables/") else []
        if sides and (max(sides) <= CPSAT_SIDE or min(sides) == 2):
            tables[data / "data" / name] = size
    for table, size in tables.items():
        if only in str(table):
            runs = (solved(each, "group", table, "--exact", "cpsat") for each in checkouts.values())
            row(f"`{Path(table).stem}`", size, *(each or "refused" for each in runs))


def open_cases(data, checkouts, only):
    """Without another checkout, the comparison is with the recorded figures of release 0.1."""
    other = list(checkouts)[1] if len(checkouts) > 1 else "Recorded"
    header("Open cases", "Case", "This", other)
    pairs = []
    for case in listed(data / "reference/open.csv"):
        command, file = case["command"], data / "data" / case["file"]
        rows = f"({case['sample']} rows)" if case["sample"] else ""
        name = " ".join(filter(None, [command, file.name.split(".")[0], rows, case["options"]]))
        if not re.search(only, name):
            continue
        with tempfile.TemporaryDirectory() as folder:
            source = sampled(file, case["sample"], 0, folder) if rows else file
            words = command, source, *shlex.split(case["options"])
            runs = [solved(each, *words) for each in checkouts.values()]
        runs.append(Outcome(float(case["value"]), float(case["bound"])))
        pairs.append((command, *runs[:2]))
        row(f"`{name}`", *runs[:2])
    header("", "Command", "Proven", "Mean distance on the others", other, "Largest distance")
    for command in dict.fromkeys(pair[0] for pair in pairs):
        its = [pair[1:] for pair in pairs if pair[0] == command]
        left = [(ours.distance, theirs.distance) for ours, theirs in its if not ours.proven]
        ours, theirs = zip(*left or [(0, 0)], strict=True)
        distances = statistics.mean(ours), statistics.mean(theirs), max(ours)
        proven = f"{len(its) - len(left)} of {len(its)}"
        row(f"`{command}`", proven, *(f"{each:.1%}" for each in distances))


def noise(_, checkouts, only):
    header("Noise", "Size", "Checkout", "Proven", "Median", "Slowest")
    for size in (size for size in (22, 26) if only in str(size)):
        tables = [f"noise:rows={size},cols={size},seed={seed}" for seed in FRESH_SEEDS]
        runs = [[solved(each, "group", table) for each in checkouts.values()] for table in tables]
        for name, its in zip(checkouts, zip(*runs, strict=True), strict=True):
            seconds = [each.seconds for each in its]
            proven = f"{sum(each.proven for each in its)} of {len(its)}"
            times = (f"{each:.3g} s" for each in (statistics.median(seconds), max(seconds)))
            row(f"{size}x{size}", name, proven, *times)


def experts(data, checkouts, only):
    """A sample's hierarchy should be no larger than one that is known for the whole table."""
    header("Samples of experts' tables", "Table", "Rows", "Known for the whole", *checkouts)
    for file in listed(data / "data/INDEX.csv"):
        name, *_, note = file.values()
        if not name.startswith("experts/") or only not in name:
            continue
        known, path = min(map(int, re.findall(r"\d+", note))), data / "data" / name
        with tempfile.TemporaryDirectory() as folder:
            is_complete = note.startswith("complete")
            for rows in SAMPLE_ROWS if is_complete else [5000]:
                words = "decompose", sampled(path, rows, FRESH_SEEDS[0], folder), *SHORT_LIMIT
                runs = [solved(each, *words) for each in checkouts.values()]
                row(f"`{path.name.split('.')[0]}`", f"{rows:,}", known, *runs)


def compiling(_, checkouts, only):
    header("Seconds that the first use takes more than the second", "Command", *checkouts)

    def seconds(checkout, command):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (run(checkout, *command.split(), NUMBA_CACHE_DIR=cache)[1] for _ in "12")
        return f"{cold - warm:.1f}"

    for command in (command for command in FIRST_USES if only in command):
        row(f"`{command}`", *(seconds(each, command) for each in checkouts.values()))


SECTIONS = {each.__name__: each for each in (cpsat, open_cases, noise, experts, compiling)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    parser.add_argument("--data", type=Path, required=True, help="holds data/ and reference/")
    parser.add_argument("--beside", type=Path, help="another checkout, such as the last release")
    parser.add_argument("--only", default="", help="only the cases whose name holds this")
    chosen = parser.parse_args()
    checkouts = {"This": HERE} | ({"The other": chosen.beside.resolve()} if chosen.beside else {})
    for name in chosen.sections or SECTIONS:
        SECTIONS[name](chosen.data.resolve(), checkouts, chosen.only)


if __name__ == "__main__":
    main()
