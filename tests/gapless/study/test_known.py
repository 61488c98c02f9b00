"""Files of known optima and bounds."""

import openpyxl
import pytest

import gapless
from gapless.study.plan import plan_runs
from gapless.study.suite import read_suite

TRIANGLE = "p edge 3 3\ne 1 2\ne 2 3\ne 1 3\n"
PATH = "p edge 3 2\ne 1 2\ne 2 3\n"
GRAPHS = {"color": {"instances": "*.col"}}
TABLE = {"group": {"instances": "hair_eye"}}
SIZES = {"lowest": {"instances": "vote", "options": [{"size": 2}, {"size": 3}]}}


@pytest.fixture
def known(file, tmp_path, monkeypatch):
    """The (best, bound) of each instance and setting, as a file gives them."""
    monkeypatch.chdir(tmp_path)
    file(TRIANGLE, "k3.1.col")
    file(PATH, "path.col")

    def read(content, suite=GRAPHS, name="known.csv", notices=None):
        if content is not None:
            file(content, name)
        on_notice = pytest.fail if notices is None else notices.append
        runs = plan_runs(read_suite({"known": name} | suite), [], {}, on_notice)
        return [run.known and (run.known.best, run.known.bound) for run in runs[::2]]

    return read


@pytest.mark.parametrize(
    "content",
    [
        "instance,best,bound\nk3.1.col,3,3\npath.col,3,\n",
        ",instance,upper,lower\n0,k3.1,3.0,3.0\n1,path,3.0,-inf\n",
        "\ufeffInstance;Best known;Lower bound;Source\r\nK3.1;3;3,0;Müller\r\npath;3;-;\r\n;;;\r\n",
        "Graph\tLB\tUB\nk3.1 \t3\t3\npath\t?\t3\nother\t1\t9\n".encode("utf-16"),
        "name, optimum, best, note\nk3.1, 3, , é\npath, n/a, 3.0, é\n".encode("cp1252"),
    ],
)
def test_a_file_as_users_save_it(known, content):
    assert known(content) == [(3, 3), (3, None)]


def test_a_workbook(known):
    book = openpyxl.Workbook()
    for row in (["instance", "optimum"], ["k3.1", 3], ["path", 2]):
        book.active.append(row)
    book.save("known.xlsx")
    assert known(None, name="known.xlsx") == [(3, 3), (2, 2)]


def test_lower_and_upper_follow_the_sense(known):
    assert known("instance;lower;upper\nhair_eye;0,25;0,5\n", TABLE) == [(0.25, 0.5)]


def test_a_column_says_which_options_a_row_is_for(known):
    content = "instance,size,optimum\nvote,3,2.5\nvote,2,1.5\n"
    assert known(content, SIZES) == [(1.5, 1.5), (2.5, 2.5)]


def test_bench_flags_a_value_that_a_run_contradicts(known, file, cli):
    file("instance,optimum\nk3.1,2\npath,3\n", "known.csv")
    suite = file('known = "known.csv"\n[color]\ninstances = "*.col"', "suite.toml")
    conflicts = cli("bench", suite, "--out", "study", "--workers", 1).err.splitlines()[:-1]
    assert len(conflicts) == 2
    assert all(line.startswith("CONFLICT") and "known.csv" in line for line in conflicts)


def test_a_misspelled_instance_is_pointed_out(known):
    notices = []
    assert known("instance,best\nk3.1,3\npaht,2\n", notices=notices) == [(3, None), None]
    assert "no row for path.col" in notices[0]
    assert "paht" in notices[0]


@pytest.mark.parametrize(
    ("content", "suite", "cause"),
    [
        (None, GRAPHS, "no file of known values"),
        ("", GRAPHS, "known.csv: .*empty"),
        ("k3.1,3\npath,2\n", GRAPHS, "needs the column instance"),
        ("instance,colors\npath,2\n", GRAPHS, "one of optimum"),
        ("instance,lb,lower\npath,2,2\n", GRAPHS, "two columns"),
        ("instance,best\npath,2*\n", GRAPHS, "the best of path is not a number"),
        ("instance;best\npath;1,234\n", GRAPHS, "may be 1234 or 1.234"),
        ("instance,best,bound\npath,2,3\n", GRAPHS, "beats its bound"),
        ("instance,best\npath,2\npath,3\n", GRAPHS, "rows for path.col that differ"),
        ("instance,best\nother,2\n", GRAPHS, "no row for the suite's instances"),
        ("instance,best\nvote,2\n", SIZES, "add a column for size"),
        (
            "instance,best\npath,2\n",
            {"color": [{"instances": "*.col"}, {"instances": "*.col", "options": {"colors": 2}}]},
            "add a column experiment",
        ),
    ],
)
def test_a_faulty_or_ambiguous_file_is_refused(known, content, suite, cause):
    with pytest.raises(gapless.InputError, match=cause):
        known(content, suite)
