"""A user's own problem, solvers and plug-in files."""

import json
import threading
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
import pytest
from ortools.sat.python import cp_model

import gapless
from gapless.core.plain import from_plain, to_plain

WEIGHTS = [3, -2, 4, -1]


class Subset(gapless.Problem):
    def __init__(self, sense="max"):
        self.sense, self.size, self.title = sense, 4, "A subset"

    def score(self, solution):
        return sum(WEIGHTS[item] for item in solution)


def try_all(problem, best, budget):
    chosen = set()
    for taken in product((0, 1), repeat=4):
        chosen.clear()  # The incumbent must keep its own copy.
        chosen.update(np.flatnonzero(taken).tolist())
        best.offer(chosen)
    best.prove_exhausted("trying all")


def test_a_bare_problem_prints_stores_and_verifies(file):
    result = gapless.solve(Subset(), heuristic=lambda problem: {0}, exact=try_all)
    assert (result.status, result.best, result.gap.absolute) == ("optimal", {0, 2}, [4, 4])
    assert "solution: [0, 2]" in str(result)
    assert gapless.verify(result, Subset()).ok
    stored = file(result.to_json(), "result.json")
    assert gapless.verify(stored, Subset()).status == 3
    assert gapless.verify(stored, Subset(), exact=try_all).ok
    assert gapless.verify(stored, Subset("min"), exact=try_all).status == 1


def test_a_false_proof_of_a_bare_problem_is_caught_by_a_second_solver():
    def lazy(problem, best):
        best.offer({0})
        best.prove_exhausted("a hunch")

    assert gapless.verify(gapless.solve(Subset(), exact=lazy), Subset(), exact=try_all).status == 1


def test_a_problem_needs_a_sense():
    with pytest.raises(gapless.InputError, match="needs a `sense`"):
        gapless.solve(Subset("up"), heuristic=lambda problem: {0})


@pytest.mark.parametrize(
    "solution",
    [
        3,
        "a",
        [1, [2]],
        (),
        {(0, 1), (2, 3)},
        {1: [2], "b": {3}},
        ([1], frozenset("ab")),
        {"solution": 1},
    ],
)
def test_a_solution_returns_from_json_with_its_types(solution):
    returned = from_plain(*json.loads(json.dumps(to_plain(solution))))
    assert (returned, type(returned)) == (solution, type(solution))


def test_an_array_returns_from_json_as_one():
    returned = from_plain(*json.loads(json.dumps(to_plain([np.eye(2, dtype=bool)]))))
    assert (returned[0].dtype, returned[0].tolist()) == (bool, [[True, False], [False, True]])


def test_the_best_that_a_generator_yields_counts():
    def walk(problem):
        chosen = set()
        for item in (0, 2, 1):
            chosen.add(item)
            yield chosen

    assert gapless.solve(Subset(), heuristic=walk).best == {0, 2}


def test_an_endless_or_stuck_generator_loses_nothing():
    release = threading.Event()

    def endless(problem):
        while True:
            yield {0}

    def stuck(problem):
        yield {0}
        release.wait(60)

    results = [gapless.solve(Subset(), heuristic=h, time_limit=0.05) for h in (endless, stuck)]
    release.set()
    assert [(each.value, each.stopped) for each in results] == [(3, "time")] * 2


def test_a_generator_serves_at_every_node_of_a_tree():
    def first_apart(problem):
        yield [np.minimum(np.arange(length), 1) for length in problem.counts.shape]

    assert gapless.induce("lenses", heuristic=first_apart, exact="none").parts


def pick(problem, item=0, label="", loud=False):
    return {item}


@pytest.mark.parametrize(
    "choice",
    [
        {"name": pick, "parameters": {"item": 2, "label": "7", "loud": True}},
        {"name": pick, "parameters": {"item": "2", "label": "7", "loud": "TRUE"}},
        partial(pick, item=2, label="7", loud=True),
    ],
)
def test_parameters_arrive_typed_and_are_stored(choice):
    result = gapless.solve(Subset(), heuristic=choice)
    assert result.value == 4
    stored = json.loads(result.to_json())["heuristic"]["parameters"]
    assert stored == {"item": 2, "label": "7", "loud": True}


@pytest.mark.parametrize(
    ("choice", "cause"),
    [
        ("beam:wdth=3", "no parameter 'wdth'; it takes width, starts"),
        ("beam:width=wide", "width of beam must be a number"),
        ("greedy:width=3", "it takes none"),
    ],
)
def test_a_wrong_parameter_is_named(cli, choice, cause):
    outcome = cli("lowest", "vote", "--size", 2, "--heuristic", choice)
    assert (outcome.status, cause in outcome.err) == (2, True)


def modelled(problem, best, budget, sign=1, scale=1, shift=0):
    model = cp_model.CpModel()
    taken = [model.new_bool_var("") for _ in WEIGHTS]
    objective = shift + sum(
        scale * weight * each for weight, each in zip(WEIGHTS, taken, strict=True)
    )
    (model.maximize if (problem.sense == "max") == (sign > 0) else model.minimize)(objective)

    def decode(solver):
        return {item for item, each in enumerate(taken) if solver.value(each)}

    gapless.solve_cpsat(model, decode, best, budget, scale=scale)


def by_clauses(problem, best, budget):
    sign = 1 if problem.sense == "max" else -1

    def reaching(value):
        for taken in product((0, 1), repeat=4):
            if value is not None and sign * (problem.score(np.flatnonzero(taken)) - value) < 0:
                yield [-(item + 1) if bit else item + 1 for item, bit in enumerate(taken)]

    gapless.solve_cnf(reaching, lambda true: {each - 1 for each in true}, best, budget)


@pytest.mark.parametrize(("sense", "optimum"), [("max", 7), ("min", -3)])
@pytest.mark.parametrize("solver", [modelled, partial(modelled, scale=10), by_clauses])
def test_the_helpers_keep_the_contract(solver, sense, optimum):
    gapless.testing.check_solver(Subset(sense), "exact", solver, optimum)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [({"sign": -1}, "must maximize"), ({"shift": 1}, "scores 7"), ({"scale": 0.5}, "floats")],
)
def test_a_model_that_is_not_the_problem_proves_nothing(fault, cause):
    with pytest.raises(gapless.SolverError, match=cause):
        gapless.solve(Subset(), exact=partial(modelled, **fault))


PLUGIN = """
import gapless

class Nearest(gapless.Problem):
    sense = "min"
    def __init__(self, numbers, goal: int, squared=False):
        self.numbers, self.goal, self.power = numbers, goal, 1 + squared
    def score(self, solution):
        return abs(self.numbers[solution] - self.goal) ** self.power

def at(problem, place=0):
    return place

def scan(problem, best, budget, step=1):
    for place in range(0, len(problem.numbers), step):
        best.offer(place)
    if step == 1:
        best.prove_exhausted("a scan")

def rising(length=5, seed=0):
    return list(range(seed, seed + length))

print("loaded")
gapless.register.problem(Nearest, reads=lambda text: [int(word) for word in text.split()])
gapless.register.heuristic(Nearest, at)
gapless.register.generator(rising)
"""


@pytest.fixture
def plugin(file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file("1 5 9", "numbers.txt")
    for table in (gapless.registry.commands, gapless.registry.generators):
        table.loaded()
        monkeypatch.setattr(table, "_entries", dict(table._entries))
    yield file(PLUGIN, "nearest.py").name
    gapless.registry.solvers["heuristic"].pop("nearest", None)


def test_a_file_gives_a_command_with_options_and_an_exact_solver(cli, file, plugin):
    line = f"nearest numbers.txt --goal 7 --squared --exact {plugin}:scan --json --plugin {plugin}"
    outcome = cli(*line.split())
    result = outcome.json()
    assert (result["heuristic"]["value"], result["exact"]["value"]) == (36, 4)
    assert (result["status"], result["exact"]["parameters"]) == ("optimal", {"step": 1})
    stored = file(outcome.out, "result.json")
    assert "--exact" in cli("verify", stored, "numbers.txt").out
    assert cli("verify", stored, "numbers.txt", "--exact", f"{plugin}:scan").status == 0
    assert "needs --goal" in cli("nearest", "numbers.txt").err
    assert "cannot be read" in cli("nearest", file("1 two"), "--goal", 1).err


def test_a_suite_takes_a_file_with_its_problem_solvers_and_generator(file, plugin):
    suite = file(
        f"""
        plugins = "{plugin}"
        [[nearest]]
        instances = ["numbers.txt", "rising:length=4"]
        options = {{ goal = 2 }}
        heuristics = {{ name = "at", parameters = {{ place = [0, 2] }} }}
        exact = ["{plugin}:scan", "{plugin}:scan:step=2"]
        """,
        "suite.toml",
    )
    assert gapless.bench(suite, "study", workers=1) == (8, 0, 0)
    assert gapless.bench(suite, "study", workers=1) == (0, 8, 0)
    report = gapless.report("study")
    assert not report.conflicts
    assert all(name in report.to_csv() for name in ("at:place=0", "at:place=2", "scan:step=2"))
    file(PLUGIN + "# An edit.", plugin)
    assert gapless.bench(suite, "study", workers=1) == (8, 0, 0)


def test_a_name_that_is_taken_is_refused():
    with pytest.raises(gapless.InputError, match="already registered"):
        gapless.register.heuristic("grouping/table", pick, "greedy")
    with pytest.raises(gapless.InputError, match="cannot be the name"):
        gapless.register.problem(Subset, "graph", "verify")


MEASURE = """
import gapless

def excess(share, row_share, col_share):
    return abs(share - row_share * col_share)

gapless.register.measure(gapless.Measure("excess", block=excess))
"""


def test_a_registered_measure_serves_commands_verify_and_suites(cli, file, plugin, monkeypatch):
    monkeypatch.setattr(
        gapless.registry.measures, "_entries", {**gapless.registry.measures._entries}
    )
    file(MEASURE, "excess.py")
    line = "group hair_eye --measure excess --shape 2x3 --json --plugin excess.py"
    outcome = cli(*line.split())
    assert (outcome.json()["status"], outcome.json()["objective"]) == ("optimal", "excess")
    assert "another engine" in cli("verify", file(outcome.out, "result.json"), "hair_eye").out
    suite = 'plugins = "excess.py"\n[[group]]\ninstances = "hair_eye"\noptions.measure = "excess"'
    assert gapless.bench(file(suite, "suite.toml"), "study", workers=1) == (2, 0, 0)


def test_a_measure_that_is_not_registered_serves_python():
    diagonal = gapless.Measure("diagonal", lambda counts: counts.trace() / counts.sum())
    result = gapless.group("hair_eye", measure=diagonal, shape="2x2")
    assert json.loads(result.to_json())["options"]["measure"] == "diagonal"
    verdict = gapless.verify(result, "hair_eye")
    assert verdict.ok
    assert "the engine that claimed it" in str(verdict)
    rows, classes = [["a"], ["b"], ["c"]] * 10, ["yes", "no", "yes"] * 10
    assert gapless.ArbogodaiClassifier(diagonal).fit(rows, classes).score(rows, classes) == 1


class Scored(gapless.Problem):
    sense = "max"

    def __init__(self, score):
        self.score = score

    def score(self, solution): ...


def offering(*solutions):
    def solver(problem, best):
        for solution in solutions:
            best.offer(solution)
        best.prove_exhausted("a list")

    return solver


@pytest.mark.parametrize("kind", [np.uint8, np.float32, Fraction, Decimal])
def test_any_kind_of_number_serves_as_a_score(kind):
    result = gapless.solve(Scored(kind), exact=offering(10, 1))
    assert json.loads(result.to_json())["exact"]["value"] == 10


def test_large_sums_may_round_but_whole_numbers_are_exact():
    def proving(bound):
        return lambda problem, best: best.offer(0) and best.prove(bound, "a model")

    assert gapless.solve(Scored(lambda _: 9172498.16), exact=proving(9172498.159999998)).value
    assert gapless.solve(Scored(lambda _: 10**14), exact=proving(1e14 + 1)).status == "feasible"


@dataclass
class Box:
    number: int


def test_a_solution_of_any_class_is_kept_as_it_was_offered():
    def solver(problem, best):
        best.offer(box := Box(1))
        box.number = 9

    result = gapless.solve(Scored(lambda box: box.number), exact=solver)
    assert (result.value, result.best) == (1, Box(1))
    assert "add `describe` and `parse`" in result.notes[0]


def test_a_solver_that_alters_the_problem_or_returns_its_answer_is_an_error():
    def altering(problem, best):
        best.offer(1)
        problem.score = lambda solution: 5

    with pytest.raises(gapless.SolverError, match="must not alter"):
        gapless.solve(Scored(int), exact=altering)
    with pytest.raises(gapless.SolverError, match=r"best\.offer"):
        gapless.solve(Scored(int), exact=lambda problem, best: [1])


def test_both_sides_may_hand_in_a_dict_or_a_description():
    assert gapless.solve(Scored(len), heuristic=lambda problem: {"a": 1, "b": 2}).value == 2
    described = gapless.group("hair_eye").solution
    assert gapless.group("hair_eye", exact=offering(described)).solution == described


@dataclass
class Avoiding(gapless.Problem):
    data: object
    most: int = 1
    avoid: list = field(default_factory=list)
    sense = "max"

    def score(self, solution):
        return max({0, 1, 2, 3}.difference(self.avoid))


def test_options_take_the_types_of_their_defaults(cli, file, plugin):
    gapless.register.problem(Avoiding, reads=str)
    for typed, value in (([], 3), (["--avoid", "3,2"], 1)):
        line = "avoiding", "numbers.txt", "--heuristic", f"{plugin}:at", "--json", *typed
        outcome = cli(*line)
        assert outcome.json()["heuristic"]["value"] == value
        assert cli("verify", file(outcome.out, "result.json"), "numbers.txt").status == 0
    assert "whole number" in cli("avoiding", "numbers.txt", "--most", 2.5).err


def test_a_solver_for_an_unknown_problem_is_refused():
    with pytest.raises(gapless.InputError, match="choose from grouping/table"):
        gapless.register.heuristic("group", pick)


def test_every_part_keeps_the_exact_solvers_parameters():
    def idle(problem, best, effort=3):
        pass

    results = (
        gapless.lowest("vote", size=2, top=2, exact=idle),
        gapless.induce("lenses", exact=idle),
    )
    for result in results:
        assert result.parts
        assert all(each.exact.parameters == {"effort": 3} for each in (result, *result.parts))


def test_a_stopped_exact_solver_may_return_what_it_likes():
    def returning(problem, best):
        best.offer(1)
        return best.solution

    assert gapless.solve(Scored(int), exact=returning, time_limit=0).value == 1


def test_a_rounded_model_gives_a_bound_that_allows_for_its_rounding():
    worths = [1.4, 1.6, 2.4]

    def rounded(problem, best, budget, sign=1):
        model = cp_model.CpModel()
        taken = [model.new_bool_var("") for _ in worths]
        model.add_exactly_one(taken)
        # The model cannot tell 1.6 from 2.4, and is told to take the worse.
        model.add(taken[2] == 0)
        objective = sum(
            sign * round(worth) * each for worth, each in zip(worths, taken, strict=True)
        )
        (model.maximize if sign > 0 else model.minimize)(objective)
        gapless.solve_cpsat(model, lambda solver: 1, best, budget, rounding=0.5)

    for sense, sign in (("max", 1), ("min", -1)):
        problem = Scored(lambda item, sign=sign: sign * worths[item])
        problem.sense = sense
        result = gapless.solve(problem, exact=partial(rounded, sign=sign))
        assert (result.status, result.exact.bound) == ("feasible", sign * 2.5)
