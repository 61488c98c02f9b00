"""What the study runner adds to a run, and how it scales with workers."""

import tempfile
import time

import gapless

TINY_RUNS = 10_000
TINY = {"instances": "noise:rows=3,cols=3", "seeds": TINY_RUNS}
LONGER = {"instances": "noise:rows=9,cols=9", "seeds": 12, "heuristics": [], "exact": "exhaustive"}
# For each side: the keys of a suite and the options of a direct call that leave out the other side.
SIDES = {
    "heuristic": ({"exact": []}, {"exact": "none"}),
    "exact": ({"heuristics": []}, {"heuristic": "none"}),
}


def bench_seconds(experiment, workers):
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        tally = gapless.bench({"group": experiment}, folder, workers=workers)
        assert not tally.failed
        return time.perf_counter() - started


def direct_seconds(options):
    tables = [gapless.generate("noise", rows=3, cols=3, seed=seed) for seed in range(TINY_RUNS)]
    gapless.group(tables[0], **options)
    started = time.perf_counter()
    for table in tables:
        gapless.group(table, workers=1, **options)
    return time.perf_counter() - started


def main():
    print("| Measure | Figure |\n|---|---|")
    for side, (keys, options) in SIDES.items():
        direct = 1000 * direct_seconds(options) / TINY_RUNS
        studied = 1000 * bench_seconds(TINY | keys, 1) / TINY_RUNS
        print(f"| A tiny {side} run, called directly | {direct:.2f} ms |")
        print(f"| The same in a study of {TINY_RUNS:,} | {studied:.2f} ms |")
        print(f"| Added by the runner | {studied - direct:.2f} ms |")
    one, two = bench_seconds(LONGER, 1), bench_seconds(LONGER, 2)
    print(f"| Longer runs, one worker and two | {one:.1f} s, {two:.1f} s: {one / two:.2f}x |")


if __name__ == "__main__":
    main()
