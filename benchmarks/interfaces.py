"""Times each feature through the command line and through Python, on small and large inputs."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import gapless
from gapless.commands.base import spelled

GAPLESS = Path(sys.executable).with_name("gapless")
RECORD_COUNTS = (1_000, 1_000_000)
PAIR = {"rows": "a0", "cols": "y"}
# Each is also timed as a whole process on a small file.
COMMANDS = [
    ("induce", {}),
    ("color", {"bound": "a0,a1,a2"}),
    ("decompose", {}),
    ("sets", {"threshold": 7}),
    ("trees", {"kind": "d", "threshold": 7}),
    ("lowest", {"kind": "u-tree", "size": 4}),
    ("summarize", {}),
]
BINS = {"rows": "a0", "cols": "a5", "ordinal": "rows"}
ON_RECORDS = [
    ("group", PAIR),
    ("group", PAIR | {"rows": "a0,a1"}),
    ("group", PAIR | {"measure": "mdl"}),
    ("group", PAIR | {"measure": "mutual-information", "shape": "3x2"}),
    ("group", BINS | {"measure": "information-value", "trend": "best"}),
    ("group", PAIR | {"exact": "cpsat"}),
    ("group", PAIR | {"bootstrap": 100}),
    ("group", PAIR | {"recode": "recoded.csv"}),
    ("group", PAIR | {"checkpoint": "search.json"}),
    *COMMANDS,
    ("sets", {}),
    ("trees", {"kind": "d"}),
]


def records(count):
    """Six attributes of two to six values, and a class that is a hierarchy of them."""
    random = np.random.default_rng(count)
    a = [random.integers(size, size=count) for size in (6, 5, 4, 4, 3, 2)]
    y = np.maximum(np.minimum(a[0] // 2, a[1] // 2), (a[2] + a[3] > 3) * (a[4] == a[5]))
    columns = {f"a{place}": codes for place, codes in enumerate(a)} | {"y": y}
    return pd.DataFrame({name: np.array(list("uvwxyz"))[codes] for name, codes in columns.items()})


def process_cost(*command):
    """Seconds and peak megabytes of one process."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [str(word) for word in command], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.005)
    assert process.returncode == 0, command
    return time.perf_counter() - started, peak / 2**20


def arguments(options):
    return [word for name, value in options.items() for word in (spelled(name), value)]


def start_up(folder):
    table, small = folder / "table.csv", folder / "small.csv"
    data = records(200)
    data.to_csv(small, index=False)
    pd.crosstab(data["a0"], data["a1"]).rename_axis(None).to_csv(table)
    commands = {
        "import numba, pandas": [sys.executable, "-c", "import numba, pandas"],
        "gapless --help": [GAPLESS, "--help"],
        "gapless group": [GAPLESS, "group", table],
    }
    for name, options in COMMANDS:
        commands[f"gapless {name}"] = [GAPLESS, name, small, *arguments(options)]
    rounds = [[process_cost(*command)[0] for command in commands.values()] for _ in range(7)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print("| Command | Seconds | Times the import |\n|---|---|---|")
    for name, seconds in zip(commands, medians, strict=True):
        print(f"| `{name}` | {seconds:.2f} | {seconds / medians[0]:.2f} |")


def timed(work, *arguments, **options):
    started = time.perf_counter()
    return work(*arguments, **options), time.perf_counter() - started


def both(in_python, *command):
    seconds, megabytes = process_cost(GAPLESS, *command)
    return f"{in_python:.3f} s; {seconds:.1f} s, {megabytes:.0f} MB"


def saved_records(folder):
    frames = {folder / f"{count}.csv": records(count) for count in RECORD_COUNTS}
    for path, frame in frames.items():
        frame.to_csv(path, index=False)
    return frames


def afterwards(folder):
    """What users do with a result or a model, and the estimators, which have no command."""
    print("| Step |", " | ".join(f"{count:,} records" for count in RECORD_COUNTS), "|")
    print("|---" * (len(RECORD_COUNTS) + 1) + "|")
    cells = defaultdict(list)
    frames = [*saved_records(folder).items()]
    # The first pass loads what each step needs, and is dropped.
    for path, frame in [frames[0], *frames]:
        X, y = frame.drop(columns="y"), frame["y"]
        for name in ("group", "summarize"):
            result = getattr(gapless, name)(path, **PAIR if name == "group" else {})
            Path("result.json").write_text(result.to_json())
            seconds = timed(gapless.verify, result, frame)[1]
            cells[f"`verify`, of `{name}`"].append(both(seconds, "verify", "result.json", path))
        gapless.induce(frame, save="tree.json")
        seconds = timed(gapless.ArbogodaiTree.load("tree.json").predict, X)[1]
        cells["`predict`"].append(both(seconds, "predict", "tree.json", path))
        grouper = gapless.CategoryGrouper(output="woe")
        for step, seconds in {
            "result.recode": timed(gapless.group(frame, **PAIR).recode, frame)[1],
            "CategoryGrouper.fit": timed(grouper.fit, X, y)[1],
            "CategoryGrouper.transform": timed(grouper.transform, X)[1],
        }.items():
            cells[f"`{step}`"].append(f"{seconds:.3f} s")
    for step, times in cells.items():
        print(f"| {step} | {' | '.join(times[1:])} |")


def scaling(folder):
    print("| Command |", " | ".join(f"{count:,} records" for count in RECORD_COUNTS), "|")
    print("|---" * (len(RECORD_COUNTS) + 1) + "|")
    frames = saved_records(folder)
    for name, options in ON_RECORDS:
        function, cells = getattr(gapless, name), []
        for frame in frames.values():  # Compiles or loads what either size needs.
            Path("search.json").unlink(missing_ok=True)
            function(frame, **options)
        for path, frame in frames.items():
            Path("search.json").unlink(missing_ok=True)
            result, in_python = timed(function, frame, **options)
            Path("search.json").unlink(missing_ok=True)
            remark = "" if result.status == "optimal" else f" ({result.status})"
            cells.append(both(in_python, name, path, *arguments(options)) + remark)
        print(f"| `{' '.join(map(str, [name, *arguments(options)]))}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    sections = {"start-up": start_up, "scaling": scaling, "afterwards": afterwards}
    for section in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            sections[section](Path(scratch))
        print()
