"""Grouping by description length: `greedy`, `local` and `search` beside Khiops's co-clustering.

Every grouping is scored by our criterion. Khiops runs as a whole process, which idles for about a
second, so the heuristics are compared by processor time. Ours are whole calls of `gapless.group`,
which read the file too. The proof's time is by the clock.
"""

import argparse
import csv
import os
import resource
import runpy
import statistics
import time
from pathlib import Path

from printing import table as print_table

import gapless

khiops = runpy.run_path(str(Path(__file__).parents[1] / "results/suites/mdl.py"))["khiops"]
# The references are rounded to five decimals.
ROUNDING = 1e-5


def timed(path, clock=time.process_time, **options):
    started = clock()
    return gapless.group(path, measure="mdl", **options), clock() - started


def children_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_khiops(problem):
    started = children_seconds()
    return problem.score(khiops(problem)), children_seconds() - started


def compare(path, reference, arguments):
    greedy, greedy_seconds = timed(path, exact="none")
    seeds = range(arguments.seeds)
    local = [timed(path, heuristic="local", exact="none", seed=seed) for seed in seeds]
    local_value = min(result.value for result, _ in local)
    local_seconds = statistics.median(seconds for _, seconds in local)
    their_value, their_seconds = run_khiops(greedy.instance)
    proof, proof_seconds = timed(path, time.perf_counter, time_limit=arguments.time_limit)
    best = max(proof.value, their_value, *(result.value for result, _ in local))
    runs = (
        (greedy.value, greedy_seconds),
        (their_value, their_seconds),
        (local_value, local_seconds),
    )
    proven = "proven" if proof.status == "optimal" else f"bound {proof.exact.bound:,.2f}"
    return (
        f"`{path.stem}`",
        "{}x{}".format(*proof.instance.counts.shape),
        f"{best:,.2f}",
        "{}x{}".format(*proof.instance.merged(proof.best).shape),
        *(f"{best - value:.2f} ({seconds:.3f} s)" for value, seconds in runs),
        f"{local_seconds / their_seconds:.2f}",
        "yes" if local_value > reference - ROUNDING else "no",
        f"{proven} ({proof_seconds:.2f} s)",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="the folder that holds data/ and reference/"
    )
    parser.add_argument("--khiops", help="its program MODL_Coclustering_openmpi, if not on PATH")
    parser.add_argument("--seeds", type=int, default=5, help="`local` is shown at its worst")
    parser.add_argument("--time-limit", type=float, default=60, help="for each proof")
    arguments = parser.parse_args()
    if arguments.khiops:
        os.environ["KHIOPS"] = arguments.khiops
    # Compile or load the kernels before anything is timed.
    timed("mobility_erikson_ew", heuristic="local")
    with (arguments.data / "reference/mdl.csv").open() as file:
        references = list(csv.DictReader(file))
    names = ["Table", "Size", "Most bits saved", "Shape"]
    names += [f"{solver} is short by" for solver in ("`greedy`", "Khiops", "`local`")]
    names += ["`local`'s part of Khiops's time", "`local` reaches the reference", "`search`"]
    print_table(
        "",
        names,
        (
            compare(arguments.data / "data" / row["file"], float(row["bits"]), arguments)
            for row in references
        ),
    )


if __name__ == "__main__":
    main()
