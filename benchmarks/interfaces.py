"""Times each feature through the command line and through Python, on small and large inputs."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import gapless
from gapless.commands.base import spelled

GAPLESS = Path(sys.executable).with_name("gapless")
RECORD_COUNTS = (1_000, 100_000, 1_000_000)
ON_RECORDS = [
    ("group", {"rows": "a0", "cols": "y"}),
    ("group", {"rows": "a0,a1", "cols": "y"}),
    ("induce", {}),
    ("color", {"bound": "a0,a1,a2"}),
    ("decompose", {}),
    ("sets", {"threshold": 7}),
    ("trees", {"kind": "d", "threshold": 7}),
    ("lowest", {"kind": "u-tree", "size": 4}),
]


def records(count):
    """Six attributes of three to six values, and a class that is a hierarchy of them."""
    random = np.random.default_rng(count)
    a = [random.integers(size, size=count) for size in (6, 5, 4, 4, 3, 3)]
    y = np.maximum(np.minimum(a[0] // 2, a[1] // 2), (a[2] + a[3] > 3) * (a[4] == a[5]))
    columns = {f"a{place}": codes for place, codes in enumerate(a)} | {"y": y}
    return pd.DataFrame({name: np.array(list("uvwxyz"))[codes] for name, codes in columns.items()})


def process_cost(*command):
    """Seconds and peak megabytes of one process."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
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
    for name, options in ON_RECORDS[2:]:
        commands[f"gapless {name}"] = [GAPLESS, name, small, *arguments(options)]
    rounds = [[process_cost(*command)[0] for command in commands.values()] for _ in range(7)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    print("| Command | Seconds | Times the import |\n|---|---|---|")
    for name, seconds in zip(commands, medians, strict=True):
        print(f"| `{name}` | {seconds:.2f} | {seconds / medians[0]:.2f} |")


def scaling(folder):
    print("| Command |", " | ".join(f"{count:,} records" for count in RECORD_COUNTS), "|")
    print("|---" * (len(RECORD_COUNTS) + 1) + "|")
    frames = {folder / f"{count}.csv": records(count) for count in RECORD_COUNTS}
    for path, frame in frames.items():
        frame.to_csv(path, index=False)
    for name, options in ON_RECORDS:
        function, cells = getattr(gapless, name), []
        function(next(iter(frames.values())), **options)
        for path, frame in frames.items():
            started = time.perf_counter()
            status = function(frame, **options).status
            in_python = time.perf_counter() - started
            seconds, megabytes = process_cost(GAPLESS, name, path, *arguments(options))
            remark = "" if status == "optimal" else f" ({status})"
            cells.append(f"{in_python:.3f} s; {seconds:.1f} s, {megabytes:.0f} MB{remark}")
        print(f"| `{' '.join(map(str, [name, *arguments(options)]))}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    sections = {"start-up": start_up, "scaling": scaling}
    for section in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as scratch:
            sections[section](Path(scratch))
        print()
