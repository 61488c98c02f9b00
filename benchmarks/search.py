"""Times long proofs on one worker, on two, on Dask, in slices, and on simulated clusters.

python benchmarks/search.py workers --data FOLDER [--only TEXT]
python benchmarks/search.py simulate --workers 16 64 --case 'group noise:rows=22,cols=22 seed=1'
"""

import argparse
import shlex
import statistics
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from hierarchy import write_long_proofs
from printing import header, row
from simulation import Timeline, simulate

import gapless
from gapless import registry

# For each problem: a command, its input and its options. {data} is the folder of the real data, and
# {samples} has random rows of that. All were chosen by their time on one worker alone.
CASES = {
    "grouping": [
        "group {data}/tables/criminals_finger_height.csv shape=4x4",
        "group {data}/tables/criminals_finger_height.csv shape=4x4 min_share=0.05",
        "group {data}/tables/adult_age_education.csv shape=4x4 min_share=0.05",
        "group {data}/tables/olympic_event_country.csv shape=4x4 measure=theil-u",
        "group {data}/tables/mortality_cause_age.csv shape=4x4 measure=theil-u",
    ],
    "coloring": [
        "color random_graph:vertices=230,density=0.9,seed=2",
        "color random_graph:vertices=180,density=0.8,seed=2",
        "color {data}/graphs/queen8_8.col exact=sat",
        "color nursery_tenth bound=parents,form,housing colors=3",
        "color nursery_tenth bound=parents,housing,social colors=3 exact=search",
    ],
    "hierarchy": [
        "decompose {samples}/nursery3.4_3.csv",
        "decompose {samples}/nursery3.4_4.csv",
        "decompose {samples}/nursery3_0.csv",
        "decompose {samples}/enterprise1.2_0.csv",
        "decompose {samples}/enterprise1.2_1.csv",
    ],
    "entropy": [
        "sets {data}/binary/chess.dat threshold=3 maximal=true",
        "trees {data}/binary/news100.dat kind=d threshold=0.41 count=true",
        "lowest {data}/binary/plants.dat kind=d-tree size=21",
        "lowest {data}/binary/jester.dat.gz kind=u-tree size=7 min_frequency=0.05",
        "lowest {data}/binary/netflix.dat.gz kind=u-tree size=5 min_frequency=0.05",
    ],
}
LONG_CASES = {
    "grouping": ["group {data}/tables/criminals_finger_height.csv shape=4x4"],
    "coloring": ["color random_graph:vertices=230,density=0.9,seed=2"],
    "hierarchy": ["decompose {samples}/nursery3_0.csv"],
    "entropy": ["sets {data}/binary/plants.dat threshold=2.7 count=true"],
}
SECONDS = 3600
SLICES = 4


def parsed(case):
    name, source, *options = shlex.split(case)
    options = dict(option.split("=", 1) for option in options)
    flags = {key: True for key, value in options.items() if value == "true"}
    return name, source, {"time_limit": SECONDS} | options | flags


def timed(case, **more):
    name, source, options = parsed(case)
    result = gapless.run(name, source, **options | more)
    return result, result.exact.seconds


def agree(first, second):
    assert first.status == second.status == "optimal", (first.status, second.status)
    assert abs(first.value - second.value) < 1e-9
    assert first.count == second.count


@contextmanager
def dask_cluster():
    from distributed import LocalCluster

    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **quiet) as cluster:
        yield cluster.scheduler_address


def in_slices(case, whole_seconds):
    """The last result and the total time, where the first slices each get a quarter."""
    with tempfile.TemporaryDirectory() as folder:
        stored, total = {"checkpoint": Path(folder, "checkpoint.json"), "workers": 1}, 0.0
        for limit in [whole_seconds / SLICES] * (SLICES - 1) + [SECONDS]:
            result, seconds = timed(case, time_limit=limit, **stored)
            total += seconds
        return result, total


def workers(cases, arguments):
    kinds = arguments.kinds
    header("Speed-up over one worker, and time in slices", "Case", "One worker (s)", *kinds)
    with dask_cluster() as address:
        for problem, its_cases in cases.items():
            # The workers of a cluster are running already, with their code loaded.
            timed(its_cases[0], time_limit=2, scheduler=address)
            ratios = []
            for case in its_cases:
                one, seconds = timed(case, workers=1)
                ratios.append([])
                for kind in kinds:
                    where = {"workers": 2} if kind == "two" else {"scheduler": address}
                    is_sliced = kind == "slices"
                    other, its = in_slices(case, seconds) if is_sliced else timed(case, **where)
                    agree(one, other)
                    ratios[-1].append(its / seconds if is_sliced else seconds / its)
                row(shown(case), f"{seconds:.1f}", *(f"{each:.2f}" for each in ratios[-1]))
            medians = map(statistics.median, zip(*ratios, strict=True))
            row(f"**{problem}, median**", "", *(f"**{each:.2f}**" for each in medians))


def message_costs():
    """An empty task's round trip, and the CPU time that it costs the client and the scheduler."""
    from gapless.search.cluster import connected

    with dask_cluster() as address, connected(address, print) as cluster:
        (worker, *_), trips = cluster.threads(), []
        cluster.submit(len, bytes(4000), workers=[worker]).result()
        for _ in range(100):
            started = time.perf_counter()
            cluster.submit(len, bytes(4000), workers=[worker]).result()
            trips.append(time.perf_counter() - started)
        started = time.process_time()  # The scheduler runs in this process.
        for future in [cluster.submit(len, bytes(4000), workers=[worker]) for _ in range(500)]:
            future.result()
        return statistics.median(trips), (time.process_time() - started) / 500


def simulation(cases, arguments):
    costs = arguments.costs or message_costs()
    print(f"Round trip {1000 * costs[0]:.1f} ms; {1000 * costs[1]:.2f} ms a task at the client")
    names = [f"{count} workers" for count in arguments.workers]
    header("Simulated speed-up (work against one worker's)", "Case", "One worker (s)", *names)
    for case in (case for its_cases in cases.values() for case in its_cases):
        name, source, options = parsed(case)
        command = registry.commands[name].from_options(options | {"workers": 1})
        timed(case, time_limit=1, workers=1)  # Loads the kernels.
        one, seconds = simulate(command, source, Timeline(1, *costs))
        cells = []
        for count in arguments.workers:
            other, its = simulate(command, source, timeline := Timeline(count, *costs))
            agree(one, other)
            cells.append(f"{seconds / its:.{1 + (count < 4)}f} ({timeline.worked / seconds:.2f})")
        row(shown(case), f"{seconds:.1f}", *cells)


def shown(case):
    name, source, *options = shlex.split(case)
    return f"`{' '.join([name, source.rpartition('/')[2], *options])}`"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["workers", "simulate"])
    parser.add_argument("--data", help="a folder with data/")
    parser.add_argument("--only", default="", help="only problems with this in their name")
    parser.add_argument("--case", action="append", help="a case of your own, as in CASES")
    parser.add_argument("--kinds", nargs="+", default=["two", "dask", "slices"])
    parser.add_argument("--workers", nargs="+", type=int, default=[16, 64, 256])
    parser.add_argument(
        "--costs", nargs=2, type=float, help="seconds of a round trip and a task; 0 0 is local"
    )
    arguments = parser.parse_args()
    known = CASES if arguments.what == "workers" else LONG_CASES
    known = {"own": arguments.case} if arguments.case else known
    with tempfile.TemporaryDirectory() as samples:
        if arguments.data:
            write_long_proofs(arguments.data, samples)
        folders = {"data": f"{arguments.data}/data", "samples": samples}
        cases = {
            problem: [case.format(**folders) for case in its_cases]
            for problem, its_cases in known.items()
            if arguments.only in problem
        }
        (workers if arguments.what == "workers" else simulation)(cases, arguments)


if __name__ == "__main__":
    main()
