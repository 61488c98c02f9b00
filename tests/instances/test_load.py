from contextlib import suppress

import networkx as nx
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import gapless
from gapless.core.errors import InputError
from gapless.instances.baskets import read_baskets
from gapless.instances.graphs import read_dimacs
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_records
from gapless.instances.sheets import Sheet, frame_of_sheet
from gapless.instances.tables import as_table
from gapless.instances.text import row_splitter

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=300)


def contents(baskets):
    spans = zip(baskets.starts, baskets.starts[1:], strict=False)
    return [[baskets.names[item] for item in baskets.items[start:end]] for start, end in spans]


@pytest.mark.parametrize(
    "text",
    [
        "c x\np edge 3 1\ne 1 2\n",
        "p col 3 2\r\ne 1 2\r\ne 2 1",
        "P EDGE 3 1\n\nE 2 1\n",
        "p edge 3 2\ne 1 2\ne 3 3\n",
    ],
)
def test_dimacs_dialects_give_one_graph(file, text):
    graph = load(file(text, "graph"))
    assert (graph.vertices, graph.edges.tolist()) == ((1, 2, 3), [[0, 1]])
    assert graph.notes == (["dropped 1 self-loop"] if "e 3 3" in text else [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("p edge 1000000000 1\ne 1 2\n", "too many vertices"),
        ("p edge 3 1\ne 1 4\n", "line 2: an edge must join vertices from 1 to 3"),
        ("p edge 3 3\ne 1 2\n", "promises 3 edges"),
        ("e 1 2\n", "line 1 should read 'p edge"),
    ],
)
def test_a_faulty_graph_is_refused(file, text, cause):
    with pytest.raises(InputError, match=cause):
        load(file(text, "graph.col"))


def test_a_networkx_graph_keeps_its_labels():
    graph = load(nx.MultiDiGraph([("a", 7), (7, "a"), (7, (0, 1))]))
    assert (graph.vertices, graph.edges.tolist()) == (("a", 7, "0 / 1"), [[0, 1], [1, 2]])


def test_an_empty_line_is_an_all_zero_row(file):
    baskets = load(file("10 2 2\n\n2\n", "data.dat"))
    assert contents(baskets) == [["2", "10"], [], ["2"]]
    assert baskets.notes == ["1 empty line read as all-zero rows"]


def test_baskets_of_words_and_of_named_numbers(file):
    expected = [["whole milk", "tea"], ["tea"]]
    assert contents(load(file("whole milk,tea\ntea\n", "words.dat"))) == expected
    file("whole milk\ntea\n", "numbers.names")
    path = file("# a comment\n1 2\n2\n", "numbers.dat")
    assert contents(load(path)) == expected
    assert contents(load(path, Reading(ignore=["tea"]))) == [["whole milk"], []]


def test_a_sparse_array():
    assert contents(load(scipy.sparse.coo_array([[1, 0, 1], [0, 0, 0]]))) == [["0", "2"], []]


@pytest.mark.parametrize("instance", gapless.list_instances(), ids=lambda instance: instance.name)
def test_built_in_instances_have_their_listed_size_and_a_credit(instance):
    if instance.kind == "table":
        shape = as_table(load(instance.name), Reading()).counts.shape
    else:
        shape = as_records(load(instance.name), Reading()).codes().shape
    assert "{}x{}".format(*shape) == instance.size
    assert instance.credit


def test_a_generator_is_an_input_and_repeats():
    table = load("noise:rows=3,cols=4,seed=5")
    assert (
        table.counts.tolist() == gapless.generate("noise", rows=3, cols=4, seed=5).counts.tolist()
    )
    assert table.counts.tolist() != load("noise:rows=3,cols=4,seed=6").counts.tolist()
    with pytest.raises(InputError, match="it takes rows"):
        load("noise:height=3")


def lines_of(*words):
    line = st.lists(st.sampled_from(words) | st.text(max_size=2), max_size=4).map(" ".join)
    return st.lists(line, max_size=6).map("\n".join)


@seeded
@given(
    st.sampled_from(["", "p edge 3 0\n"]), lines_of("p", "e", "e 1", "edge", "0", "2", "-1", "²")
)
def test_any_text_gives_a_graph_or_a_clear_error(header, text):
    with suppress(InputError):
        graph = read_dimacs(header + text, [])
        assert all(0 <= low < high < len(graph.vertices) for low, high in graph.edges)


@seeded
@given(
    lines_of("1", "0", "02", "milk", ",", ";", '"', "#", "9" * 30), st.sampled_from([None, ["a"]])
)
def test_any_text_gives_baskets_or_a_clear_error(text, names):
    with suppress(InputError):
        baskets = read_baskets(text, Sheet(row_splitter(text, ","), ","), Reading(), names, [])
        assert {name for row in contents(baskets) for name in row} == set(baskets.names)


CELLS = st.sampled_from(["", "", "a", "b", "A", "1", "2", "1,5", "?", "Total", "# x", "-"])


@seeded
@given(st.lists(st.lists(CELLS, max_size=4), max_size=6), st.sampled_from([None, True, False]))
def test_any_sheet_gives_data_or_a_clear_error(cells, header):
    with suppress(InputError):
        table = as_table(
            frame_of_sheet(Sheet(lambda: cells, ";"), Reading(header=header), []), Reading()
        )
        assert table.counts.shape == (len(table.rows.values), len(table.cols.values))
    with suppress(InputError):
        records = as_records(
            frame_of_sheet(Sheet(lambda: cells, ";"), Reading(header=header), []), Reading()
        )
        assert records.codes().shape == (len(records), len(records.names))


def test_a_carriage_return_inside_a_dimacs_line_is_a_space(file):
    assert load(file("p edge 3 2\ne 1\r 2\ne 1\r 3\n", "graph.col")).edges.tolist() == [
        [0, 1],
        [0, 2],
    ]
