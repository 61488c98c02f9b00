import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gapless.core.errors import InputError
from gapless.study.plan import plan_runs
from gapless.study.suite import read_suite


def plan(path):
    return plan_runs(read_suite(path), [], {})


@pytest.mark.parametrize(
    "name", ["classic", "grouping-simulation", "coloring-gaps", "hierarchy-gaps", "entropy-gaps"]
)
def test_built_in_suites_are_valid(name):
    suite = read_suite(name)
    for experiment in suite.experiments:
        experiment.seeds = 1
    assert {run.side for run in plan_runs(suite, [], {})} == {"heuristic", "exact"}


def test_globs_are_relative_to_the_suite_and_keys_follow_content(file):
    for name, count in (("a", 1), ("b", 1), ("c", 2)):
        file(f",p,q\nx,{count},2\ny,3,4\n", f"{name}.csv")
    runs = plan(file('[group]\ninstances = "*.csv"\nheuristics = []\n', "suite.toml"))
    assert [run.source.name for run in runs] == ["a.csv", "b.csv", "c.csv"]
    assert runs[0].key == runs[1].key != runs[2].key


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[group", "not valid TOML"),
        ("time_limit = 3", "needs a table"),
        ("[group]\ninstances = 'nothing*'", "matches no file"),
        ("[group]\ninstances = 'hair_eye'\ncolour = 1", "colour"),
        ("[group]\ninstances = 'hair_eye'\nheuristics = 'magic'", "no heuristic 'magic'"),
        ("[group]\ninstances = 'hair_eye'\noptions = { measure = 'x' }", "--measure must be"),
        ("[group]\ninstances = 'hair_eye'\noptions = { plot = 'a.png' }", "plot cannot"),
        ("[group]\ninstances = 'noise'\nseeds = 1000000000", "seeds"),
        ("[lowest]\ninstances = 'vote'", "needs --size"),
    ],
)
def test_a_faulty_suite_is_refused_before_any_run(file, text, cause):
    with pytest.raises(InputError, match=cause):
        plan(file(text, "suite.toml"))


WORDS = st.sampled_from(["hair_eye", "noise:rows=2", "noise:rows=x", "greedy", "a.py:f", "", "["])
KEYS = st.sampled_from(
    [
        "instances",
        "seeds",
        "options",
        "heuristics",
        "exact",
        "time_limit",
        "memory_limit",
        "workers",
    ]
)
VALUES = st.recursive(WORDS | st.integers(-1, 3) | st.booleans(), lambda s: st.lists(s, max_size=2))


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    st.dictionaries(KEYS, VALUES, max_size=2), st.sampled_from(["shape", "order", "rows"]), VALUES
)
def test_any_suite_gives_runs_or_a_clear_error(file, table, option, value):
    entries = {key: json.dumps(item) for key, item in ({"instances": "hair_eye"} | table).items()}
    entries.setdefault("options", f"{{ {option} = {json.dumps(value)} }}")
    text = "[group]\n" + "\n".join(f"{key} = {item}" for key, item in entries.items())
    with suppress(InputError):
        assert all(run.command == "group" for run in plan(file(text, "suite.toml")))


def test_an_edit_to_a_module_beside_a_plug_in_changes_its_key(file):
    file("import numpy\nfrom beside_mine import answer\n", "mine.py")
    suite = file('[group]\ninstances = "hair_eye"\nheuristics = "mine.py:answer"\n', "suite.toml")
    keys = []
    for value in ("None", "[]"):
        file(f"def answer(problem):\n    return {value}\n", "beside_mine.py")
        keys.append([run.key for run in plan(suite)])
    assert (keys[0][0] == keys[1][0], keys[0][1] == keys[1][1]) == (True, False)
