"""Patterns in files, in the terminal and as graphs."""

import csv
import json

import numpy as np
import pandas as pd
import pytest

import gapless

NAMES = ["=1+1", '"x"', "a;b", "c->d", "£\\", "two\nlines"]
DATA = pd.DataFrame(np.random.default_rng(0).integers(2, size=(30, 6)), columns=NAMES)


@pytest.mark.parametrize("kind", [{}, {"kind": "d"}, {"kind": "u"}])
def test_a_json_lines_file_holds_the_listing(tmp_path, kind):
    command, out = gapless.trees if kind else gapless.sets, tmp_path / "patterns.jsonl"
    assert command(DATA, threshold=3, out=out, **kind).patterns is None
    written = [json.loads(line) for line in out.read_text(encoding="utf-8").splitlines()]
    listed = [each | {"format": 1} for each in command(DATA, threshold=3, **kind).patterns]
    for patterns in (written, listed):
        patterns.sort(key=lambda each: (each["attributes"], each.get("edges")))
    for line, pattern in zip(written, listed, strict=True):
        numbers = {key: pytest.approx(pattern[key], abs=1e-12) for key in ("score", "saved")}
        assert line == pattern | numbers


def test_labels_stay_text_in_a_csv_file(tmp_path):
    result = gapless.trees(DATA, kind="u", threshold=2, out=tmp_path / "trees.csv")
    with (tmp_path / "trees.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == result.count
    singles = {row["attributes"] for row in rows if row["size"] == "1"}
    assert singles == {"'=1+1", '"x"', "a\\;b", "c-\\>d", "£\\\\", "two\\nlines"}
    assert {"attributes": '"x";a\\;b', "edges": 'a\\;b->"x"'} in [
        {key: row[key] for key in ("attributes", "edges")} for row in rows
    ]


def test_a_set_is_shown_with_its_commonest_combinations():
    shown = str(gapless.lowest([["y", "n"]] * 3 + [["n", "n"]], size=2))
    assert ["75.0%", "y", "n"] in [line.split() for line in shown.splitlines()]


def test_a_u_tree_points_to_its_root_in_every_form(tmp_path):
    xor = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    files = {"dot": tmp_path / "tree.dot", "plot": tmp_path / "tree.svg"}
    result = gapless.lowest(xor, kind="u-tree", size=3, **files)
    assert result.to_networkx().in_degree[result.solution["root"]] == 2
    assert files["dot"].read_text().count("dir=back") == 2
    assert "<svg" in files["plot"].read_text()


@pytest.mark.parametrize(
    ("command", "source", "options"),
    [
        ("lowest", "vote", {"kind": "u-tree", "size": 5, "top": 3}),
        ("trees", "vote", {"kind": "d", "threshold": 3.3}),
        ("sets", "vote", {"threshold": 4}),
        ("lowest", "planted_trees:rows=200,attributes=90", {"size": 70, "exact": "none"}),
    ],
)
def test_the_terminal_needs_only_100_columns(monkeypatch, command, source, options):
    monkeypatch.setenv("COLUMNS", "300")
    shown = str(getattr(gapless, command)(source, **options))
    assert max(map(len, shown.splitlines())) <= 100


def test_a_tree_in_a_table_names_each_node_once():
    parity = [[0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]]
    assert "0 <- (1, 2)" in str(gapless.lowest(parity, kind="u-tree", size=3, top=3)).replace(
        "(2, 1)", "(1, 2)"
    )


def test_a_large_tree_is_drawn_in_part_and_counts_the_rest():
    result = gapless.lowest([[1] * 75], kind="d-tree", size=75, exact="none")
    assert "15 more nodes" in result.to_dot()
    assert len(result.to_networkx()) == 75


def test_a_set_is_drawn_as_bars():
    figure = gapless.lowest([[0, 0], [0, 0], [0, 1], [1, 1]], size=2).plot()
    assert [bar.get_width() for bar in figure.axes[0].patches] == [0.5, 0.25, 0.25]
