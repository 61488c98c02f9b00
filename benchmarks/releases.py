"""Times this checkout beside another, such as the last release, in alternating processes."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from interfaces import COMMANDS, arguments, records

ROUNDS = 5
# Prints the median time of a call, once it is warm.
TIMER = """
import statistics, time, gapless, numpy as np, pandas as pd
{setup}
call, times = lambda: {call}, []
call()
while len(times) < 1 or sum(times) < 0.5:
    started = time.perf_counter()
    call()
    times.append(time.perf_counter() - started)
print(statistics.median(times))
"""
CALLS = [
    ("", "gapless.group('noise:rows=3,cols=3', exact='none')"),
    ("", "gapless.group('mobility_erikson_ew')"),
    ("", "gapless.group('noise:rows=18,cols=18,seed=3')"),
    ("", "gapless.group('noise:rows=30,cols=30', ordinal='both')"),
    ("", "gapless.group('adult_age_education', heuristic='local', exact='none')"),
    ("", "gapless.group('car', rows='buying,maint,safety', cols='acceptability')"),
    ("", "gapless.induce('nursery')"),
    ("", "gapless.color('random_graph:vertices=60')"),
    ("", "gapless.color('nursery_tenth', bound='parents,has_nurs,form,children')"),
    ("", "gapless.decompose('nursery')"),
    ("", "gapless.decompose('monk2_train')"),
    ("", "gapless.sets('splice', threshold=6, count=True)"),
    ("", "gapless.trees('vote', kind='u', threshold=4, count=True)"),
    ("", "gapless.lowest('vote', kind='u-tree', size=6)"),
    ("frame = pd.read_csv('large.csv')", "gapless.decompose(frame)"),
    ("X = pd.read_csv('small.csv'); y = X.pop('y')", "gapless.HierarchyClassifier().fit(X, y)"),
    ("X = pd.read_csv('large.csv'); y = X.pop('y')", "gapless.ArbogodaiClassifier().fit(X, y)"),
    ("X = pd.read_csv('large.csv'); y = X.pop('y')", "gapless.CategoryGrouper().fit(X, y)"),
]


def run(checkout, folder, *words):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, *map(str, words)]
    return subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)


def process_seconds(checkout, folder, words):
    started = time.perf_counter()
    run(checkout, folder, "-m", "gapless", *words)
    return time.perf_counter() - started


def call_seconds(checkout, folder, work):
    return float(run(checkout, folder, "-c", TIMER.format(setup=work[0], call=work[1])).stdout)


def main(other, folder, only):
    records(200).to_csv(folder / "small.csv", index=False)
    records(300_000).to_csv(folder / "large.csv", index=False)
    pd.crosstab(records(200)["a0"], records(200)["a1"]).to_csv(folder / "table.csv")
    lines = [["--help"], ["group", "table.csv"], ["group", "hair_eye"]]
    for file in ("small.csv", "large.csv"):
        lines += [[name, file, *arguments(options)] for name, options in COMMANDS[:4]]
    tasks = [(" ".join(map(str, ["gapless", *line])), process_seconds, line) for line in lines]
    tasks += [(work[1], call_seconds, work) for work in CALLS]
    checkouts = Path(__file__).parent.parent.resolve(), other.resolve()
    print("| Task | Seconds | The other | Ratio |\n|---|---|---|---|")
    for name, seconds, work in (task for task in tasks if only in task[0]):
        # The first round compiles.
        rounds = [[seconds(each, folder, work) for each in checkouts] for _ in range(1 + ROUNDS)]
        ours, theirs = map(statistics.median, zip(*rounds[1:], strict=True))
        print(f"| `{name}` | {ours:.3g} | {theirs:.3g} | {ours / theirs:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--only", default="", help="only the tasks whose name holds this text")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(chosen.checkout, Path(scratch), chosen.only)
