"""External programs as solvers."""

import json
import shutil
import signal
import sys

import pytest
from distributed import LocalCluster

import gapless
from gapless.study.plan import plan_runs
from gapless.study.suite import read_suite

PATH = "p edge 4 3\ne 1 2\ne 2 3\ne 3 4\n"
# It prints without flushing, and takes its behavior from its second argument.
PROGRAM = """
mode = sys.argv[2]
print("c a comment")
if mode == "improves":
    for colors in ("0 1 2 3", "0,1,2,0", "[0, 1, 2, 3]", '{"colors": [[1, 3], [2, 4]]}'):
        print("solution:", colors)
if mode in ("runs_on", "deaf", "last_words", "hoards"):
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    note_processes(os.getpid(), subprocess.Popen(["sleep", "600"]).pid)
    if mode != "deaf":
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if mode == "last_words":
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(print("solution: 0 1 0 1")))
    print("solution: 0 1 2 0")
    if mode == "runs_on":
        print("solution: 0 1", end="", flush=True)
    hoard = []
    while True:
        time.sleep(0.05)
        hoard += [b"x" * 10**7] * (mode == "hoards")
if mode == "fails":
    print("solution: 0 1 0 1")
    sys.exit("out of luck")
if mode == "dies":
    os.abort()
if mode == "wrong":
    print("solution: 0 0 0 0")
if mode == "garbled":
    os.write(1, b"solution: \\xff\\x00 1\\n")
if mode == "gives_up":
    print("solution: none", end="")
if mode == "proves":
    print("bound: 2\\nsolution: 0 1 2 0\\nsolution: 0 1 0 1\\nstatus: optimal")
if mode == "boasts":
    print("status: optimal")
if mode == "babbles":
    print("bound: nan")
if mode == "contradicts":
    print("solution: 0 1 0 1\\nbound: 3")
"""
ECHO = """
with open(sys.argv[1]) as instance, open(os.environ["SEEN"], "a") as seen:
    seen.write(instance.read())
print("solution:", sys.argv[2])
"""


@pytest.fixture(autouse=True)
def _in_the_suites_folder(study, monkeypatch):
    monkeypatch.chdir(study.home)
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    monkeypatch.setenv("SEEN", str(study.home / "seen"))
    (study.home / "path.col").write_text(PATH)
    study.plug_in(PROGRAM, "program.py")
    study.plug_in(ECHO, "echo.py")


def modes(*names):
    command = [sys.executable, "program.py", "{dimacs}", "{mode}"]
    return {"command": command, "label": "{mode}", "parameters": {"mode": list(names)}}


def coloring(heuristics=(), exact=(), **more):
    return {"color": {"instances": "path.col", "heuristics": heuristics, "exact": exact} | more}


def by_label(study):
    return {line["label"]: line for line in study.lines()}


def script(study, name, text):
    (study.home / name).write_text(f"#!/bin/sh\n{text}\n")
    (study.home / name).chmod(0o755)


def test_what_a_program_prints_is_checked_and_its_failures_are_named(study):
    failures = {
        "fails": ("crashed", "status 1: 'out of luck'"),
        "dies": ("crashed", "Aborted"),
        "wrong": ("invalid", "share a color, in 'solution: 0 0 0 0'"),
        "garbled": ("invalid", "neither JSON nor"),
        "silent": ("invalid", "no line that starts with 'solution:'; its last was 'c a comment'"),
        "boasts": ("invalid", "says optimal, but printed no solution"),
        "babbles": ("invalid", "a bound that is no number"),
        "contradicts": ("crashed", "contradicts the bound 3"),
    }
    heuristics = modes("improves", "gives_up", "fails", "dies", "wrong", "garbled", "silent")
    told = []
    suite = coloring(heuristics, modes("proves", "boasts", "babbles", "contradicts"))
    assert gapless.bench(suite, study.out, workers=1, on_failure=told.append) == (11, 0, 8)
    lines = by_label(study)
    for name, (outcome, cause) in failures.items():
        assert lines[name]["outcome"] == outcome
        assert cause in lines[name]["error"]
        assert any(f"{name} on path.col" in each and cause in each for each in told)
    improved = lines["improves"]["result"]["heuristic"]
    assert [value for _, value, _ in improved["trace"]] == [4, 3, 2]
    assert improved["parameters"] == {"mode": "improves"}
    assert lines["gives_up"]["result"]["heuristic"]["value"] is None
    assert lines["proves"]["result"]["status"] == "optimal"


def test_a_program_is_stopped_with_its_children_and_keeps_its_best(study):
    suite = coloring(modes("runs_on", "deaf", "last_words"), time_limit=2)
    assert gapless.bench(suite, study.out, workers=1) == (3, 0, 0)
    suite = coloring(modes("hoards"), memory_limit="700MB")
    assert gapless.bench(suite, study.out, workers=1) == (1, 0, 0)
    assert {
        label: (line["result"]["heuristic"]["value"], line["result"]["stopped"])
        for label, line in by_label(study).items()
    } == {
        "runs_on": (3, "time"),
        "deaf": (3, "time"),
        "last_words": (2, "time"),
        "hoards": (3, "memory"),
    }
    study.assert_nothing_left()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_program_ends_with_its_study(study, number):
    command = json.dumps([sys.executable, "program.py", "{dimacs}", "deaf"])
    study.suite.write_text(
        f'[color]\ninstances = "path.col"\nexact = []\nheuristics = {{ command = {command} }}'
    )
    process = study.start()
    study.wait_until(study.pids)
    process.send_signal(number)
    process.wait()
    study.wait_until(lambda: not study.survivors())
    assert not study.lines()


def test_values_reach_a_program_as_text(study):
    script(study, "show", 'printf "%s\\n" "$@" > "$SEEN"; cat >> "$SEEN"; echo v 0 1 0 1')
    text = "$(touch x); {seed} 'a b'"
    table = {
        "command": "./show --text={text} {seed} {{seed}} {flag} {time-limit}",
        "parameters": {"text": text, "flag": True},
        "stdin": "{dimacs}",
        "prefix": "v",
    }
    suite = coloring(table, seed=7, time_limit=float("inf"))
    assert gapless.bench(suite, study.out) == (1, 0, 0)
    expected = f"--text={text}\n7\n{{seed}}\ntrue\n1000000000\n{PATH}"
    assert (study.home / "seen").read_text() == expected


def test_the_binary_and_its_files_are_in_the_key(study):
    def key():
        table = {"command": "./solver --in={dimacs} --config=a.ini", "files": "data"}
        return plan_runs(read_suite(coloring(table)), [], {})[0].key

    (study.home / "data").mkdir()
    for name in ("a.ini", "data/b.txt", "unrelated.txt"):
        (study.home / name).write_text("")
    script(study, "solver", "")
    keys = [key()]
    for name in ("solver", "a.ini", "data/b.txt", "unrelated.txt"):
        with (study.home / name).open("a") as file:
            file.write("# edited")
        keys.append(key())
    assert len(set(keys)) == 4
    assert keys[-1] == keys[-2]


def test_a_program_travels_to_a_cluster_or_says_why_not(study, tmp_path):
    script(study, "solver", "cat data/answer")
    (study.home / "data").mkdir()
    (study.home / "data" / "answer").write_text("solution: 0 1 0 1\n")
    outside = shutil.copy(study.home / "solver", tmp_path)
    tables = [
        {"name": "travels", "command": "./solver {instance}", "files": ["data/*"]},
        {"name": "undeclared", "command": "./solver {dimacs}"},
        {"name": "stays", "command": [outside, "{instance}"]},
    ]

    def take_the_files_away(done, total):
        if not done:
            shutil.rmtree(study.home / "data")
            (study.home / "solver").unlink()
            (tmp_path / "solver").unlink()

    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=1, threads_per_worker=1, **quiet) as cluster:
        address = cluster.scheduler_address
        gapless.bench(
            coloring(tables), study.out, scheduler=address, on_progress=take_the_files_away
        )
    lines = by_label(study)
    assert lines["travels"]["result"]["heuristic"]["value"] == 2
    assert "list what it reads under `files`" in lines["undeclared"]["error"]
    assert "is missing on this worker" in lines["stays"]["error"]


XOR = "a,b,c,y\n" + "".join(
    f"{n >> 2},{n >> 1 & 1},{n & 1},{n.bit_count() % 2}\n" for n in range(8)
)
PAIR = {"inputs": [0, 1], "values": 2, "table": [0, 1, 1, 0]}
OWN = """
import gapless

class Pick(gapless.Problem):
    sense = "max"
    def __init__(self, data, bonus=1):
        self.bonus = bonus
    def score(self, solution):
        return sum(solution) + self.bonus

gapless.register.problem(Pick, reads="graph", name="pick_vertices")
gapless.register.problem(Pick, reads=lambda text: text.split()[:2], name="pick_words")
"""
# A command, an input, options, a solution, its value, and a part of what the program must get.
PROBLEMS = [
    ("color", "path.col", {}, [0, 1, 0, 1], 2, {"edges": [[0, 1], [1, 2], [2, 3]]}),
    ("color", "xor.csv", {"bound": "a,b"}, [0, 1, 1, 0], 2, {"problem": "coloring/colors"}),
    ("color", "xor.csv", {"bound": "a,b", "colors": 1}, [0, 0, 0, 0], 4, {"sense": "min"}),
    ("group", "table.csv", {}, [[0, 1], [0, 1]], 1, {"counts": [[5, 0], [0, 5]]}),
    (
        "group",
        "xor.csv",
        {"rows": "a,b,c", "cols": "y"},
        [[[0, 1]] * 3, [0, 1]],
        7**-0.25,
        {"problem": "grouping/crossed"},
    ),
    ("induce", "copy.csv", {"prune": False}, [[0, 1], [0, 1]], 1, {"problem": "grouping/table"}),
    (
        "decompose",
        "xor.csv",
        {},
        PAIR | {"inputs": [PAIR, 2]},
        8,
        {"classes": [0, 1, 1, 0, 1, 0, 0, 1]},
    ),
    ("sets", "xor.csv", {"threshold": 2}, [0, 3], 2, {"weights": [1] * 8}),
    ("trees", "xor.csv", {"kind": "d-tree", "threshold": 2}, [[1, 0], [-1, 0]], 2, {}),
    ("lowest", "copy.csv", {"size": 2}, [0, 1], 1, {"records": [[0, 0], [1, 1]] * 4}),
    ("pick_vertices", "path.col", {"bonus": 2}, [1, 2], 5, {"vertices": [1, 2, 3, 4]}),
    ("pick_words", "path.col", {}, [1], 2, {"data": ["p", "edge"]}),
]


def test_every_problem_has_a_form_for_programs(study):
    inputs = {"xor.csv": XOR, "table.csv": ",p,q\nx,5,0\ny,0,5\nz,0,0\n", "own.py": OWN}
    for name, text in (inputs | {"copy.csv": "a,y\n" + "u,p\nv,q\n" * 4}).items():
        (study.home / name).write_text(text)
    suite = {"plugins": "own.py", "exact": []}
    for number, (command, source, options, solution, _, _) in enumerate(PROBLEMS):
        program = {"command": [sys.executable, "echo.py", "{instance}", json.dumps(solution)]}
        experiment = {"instances": source, "options": options, "heuristics": program}
        suite.setdefault(command, []).append(experiment | {"name": str(number)})
    gapless.bench(suite, study.out, workers=1)
    seen = list(map(json.loads, (study.home / "seen").read_text().splitlines()))
    for line in study.lines():
        *_, value, part = PROBLEMS[int(line["experiment"])]
        assert line["outcome"] == "finished", line
        assert line["result"]["heuristic"]["value"] == pytest.approx(value)
        assert any(part.items() <= instance.items() for instance in seen), part


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({"command": ""}, "is empty"),
        ({"command": 3}, "a text or a list"),
        ({"command": "./nothing {instance}"}, "no program './nothing' at"),
        ({"command": "no-such-program {instance}"}, "on the PATH"),
        ({"command": "program.py {instance}"}, "own is ./program.py"),
        ({"command": "./program.py {instance}"}, "not executable"),
        ({"command": "cat {instnace}"}, "unknown placeholder {instnace}"),
        ({"command": "cat"}, "needs the instance"),
        ({"command": "cat '{instance}"}, "cannot be split"),
        ({"command": "cat {instance} | sort"}, "no shell"),
        ({"command": "cat < {instance}"}, "no shell"),
        ({"command": "THREADS=1 cat {instance}"}, "no shell"),
        ({"command": "cat {instance}", "parameters": {"heat": 1}}, "no {heat}"),
        ({"command": "cat {instance} {seed}", "parameters": {"seed": 1}}, "cannot be named seed"),
        ({"command": "cat {instance}", "files": "lost.txt"}, "matches no file"),
        ({"command": "cat", "stdin": "path.col"}, "stdin must be"),
    ],
)
def test_a_faulty_command_is_refused_before_any_run(study, table, cause):
    with pytest.raises(gapless.InputError, match=cause):
        gapless.bench(coloring(table), study.out)
    assert not study.out.exists()
