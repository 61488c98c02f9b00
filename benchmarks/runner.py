"""What the study runner adds to a run, and how it scales with workers."""

import tempfile
import time
from pathlib import Path

import gapless

TINY_RUNS = 10_000
TINY = f'[group]\ninstances = "noise:rows=3,cols=3"\nseeds = {TINY_RUNS}\nexact = []\n'
LONGER = """[group]
instances = "noise:rows=9,cols=9"
seeds = 12
heuristics = []
exact = "exhaustive"
"""


def bench_seconds(suite, workers):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "suite.toml")
        path.write_text(suite)
        started = time.perf_counter()
        tally = gapless.bench(path, Path(folder, "study"), workers=workers)
        assert not tally.failed
        return time.perf_counter() - started


def direct_seconds():
    tables = [gapless.generate("noise", rows=3, cols=3, seed=seed) for seed in range(TINY_RUNS)]
    gapless.group(tables[0], exact="none")
    started = time.perf_counter()
    for table in tables:
        gapless.group(table, exact="none", workers=1)
    return time.perf_counter() - started


def main():
    direct, studied = direct_seconds(), bench_seconds(TINY, 1)
    one, two = bench_seconds(LONGER, 1), bench_seconds(LONGER, 2)
    print("| Measure | Figure |\n|---|---|")
    print(f"| A tiny run, called directly | {1000 * direct / TINY_RUNS:.2f} ms |")
    print(f"| The same in a study of {TINY_RUNS:,} | {1000 * studied / TINY_RUNS:.2f} ms |")
    print(f"| Added by the runner | {1000 * (studied - direct) / TINY_RUNS:.2f} ms |")
    print(f"| Longer runs, one worker and two | {one:.1f} s, {two:.1f} s: {one / two:.2f}x |")


if __name__ == "__main__":
    main()
