"""What a study makes of its earlier proofs when the limits change."""

import pytest
from distributed import LocalCluster

import gapless

# The search has 30 tasks, and notes each. It stops at a task that its limit picks.
SLOW = """
import gapless

class Count(gapless.Problem):
    sense = "max"
    def __init__(self, graph):
        self.numbering = os.environ.get("NUMBERING")
    def score(self, solution):
        return solution

class Steps(gapless.Search):
    def roots(self):
        return [gapless.Task(0, 30)]
    def expand(self, step, turn):
        note_processes(step)
        turn.offer(step)
        if step == int(os.environ["LAST_STEP"]):
            turn.budget.stop("time")
        if step < 29:
            yield gapless.Task(step + 1, 30)

def search(problem, best, budget):
    os.environ["LAST_STEP"] = str(round(budget.time_limit / 10))
    best.details["limit"] = budget.time_limit
    gapless.run_search(Steps(problem), best, budget)

def waits(problem, best, budget):
    best.offer(round(budget.time_limit))
    budget.stop("time")

gapless.register.problem(Count, reads="graph", name="count_steps")
gapless.register.exact(Count, search)
gapless.register.exact(Count, waits)
"""


@pytest.fixture
def bench(study, monkeypatch):
    study.plug_in(SLOW, "slow.py")
    monkeypatch.chdir(study.home)

    def run(time_limit, exact="search", seed=0, **options):
        experiment = {"instances": "random_graph:vertices=3", "exact": exact, "seed": seed}
        suite = {"plugins": "slow.py", "count_steps": experiment}
        return gapless.bench(suite, study.out, time_limit=time_limit, workers=1, **options)

    return run


def test_a_finished_proof_is_reused_within_any_limits(study):
    suite = {"group": {"instances": "hair_eye"}}
    assert gapless.bench(suite, study.out, time_limit=20, workers=1) == (2, 0, 0)
    assert gapless.bench(suite, study.out, time_limit=60, workers=1) == (1, 1, 0)
    assert gapless.bench(suite | {"seed": 3}, study.out, time_limit=10, workers=1) == (1, 1, 0)
    assert [line["side"] for line in study.lines()].count("exact") == 1
    assert not (study.out / "checkpoints").exists()


def test_an_open_proof_goes_on_from_its_checkpoint_on_a_cluster(study, bench):
    bench(100)
    assert bench(100, seed=5) == (0, 1, 0)
    bench(200, seed=5)
    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **quiet) as cluster:
        assert bench(1000, scheduler=cluster.scheduler_address) == (1, 0, 0)
    first, second, last = (line["result"] for line in study.lines())
    assert [each["status"] for each in (first, second, last)] == ["feasible", "feasible", "optimal"]
    # Only a task that was under way at a stop may be done again.
    assert sorted(set(study.pids())) == list(range(30))
    assert len(study.pids()) <= 32
    assert last["exact"]["trace"][: len(second["exact"]["trace"])] == second["exact"]["trace"]
    assert last["exact"]["trace"][-1][1:] == [29, 29]
    assert last["exact"]["seconds"] > second["exact"]["seconds"] > first["exact"]["seconds"]
    assert last["details"]["limit"] == 1000 - second["exact"]["seconds"]
    assert not list((study.out / "checkpoints").iterdir())
    assert bench(2000) == (0, 1, 0)


def test_a_shorter_limit_gets_nothing_from_a_longer_ones_open_proof(study, bench):
    bench(200)
    bench(100)
    assert [line["result"]["exact"]["value"] for line in study.lines()] == [20, 10]
    assert len(list((study.out / "checkpoints").iterdir())) == 2


def test_a_damaged_checkpoint_only_costs_time(study, bench):
    bench(100)
    (checkpoint,) = (study.out / "checkpoints").iterdir()
    checkpoint.write_text(checkpoint.read_text()[:-200])
    assert bench(1000) == (1, 0, 0)
    assert study.lines()[-1]["result"]["status"] == "optimal"
    assert study.pids().count(0) == 2


def test_tasks_are_not_taken_for_those_of_a_problem_that_is_posed_anew(study, bench, monkeypatch):
    bench(100)
    monkeypatch.setenv("NUMBERING", "another")
    bench(1000)
    assert study.pids().count(0) == 2
    assert study.lines()[-1]["result"]["details"]["limit"] == 1000


def test_a_solver_without_tasks_starts_again_with_the_whole_limit(study, bench):
    bench(100, "waits")
    bench(200, "waits")
    assert [line["result"]["exact"]["value"] for line in study.lines()] == [100, 200]
