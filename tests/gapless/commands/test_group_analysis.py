import csv
import io
import json
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import chi2_contingency

import gapless
from gapless.commands.group import Group
from gapless.core.budget import Budget


def chi2(counts):
    return chi2_contingency(counts, correction=False).statistic


def test_every_shape_says_what_it_keeps():
    result = gapless.group("mobility_erikson_ew", frontier=True, max_shape="3x3")
    for each in (result, *result.parts):
        share = chi2(each.instance.merged(each.best)) / chi2(each.instance.counts)
        assert each.details["chi2_share"] == pytest.approx(share)
        assert f"{share:.1%}" in str(result)


def test_crossed_predictors_keep_a_share_of_their_combinations_chi2():
    result = gapless.group("car", rows="safety,persons", cols="acceptability")
    share = chi2(result.instance.merged(result.best)) / chi2(result.instance.counts)
    assert result.details["chi2_share"] == pytest.approx(share)


def test_an_independent_table_has_no_share():
    result = gapless.group(np.outer([1, 3, 7], [10, 20, 30]))
    assert result.details["chi2_share"] is None
    assert gapless.verify(result, np.outer([1, 3, 7], [10, 20, 30])).ok


LONE_CASE = pd.DataFrame([[300, 200, 0], [200, 300, 0], [0, 0, 1]], [*"ab", "odd"], [*"xy", "rare"])


def test_a_tiny_group_is_named_with_a_way_out_that_works():
    (note,) = gapless.group(LONE_CASE).notes
    assert "odd (1 case, 0.10%); rare (1 case, 0.10%)" in note
    assert "--min-share 0.05" in note
    assert gapless.group(LONE_CASE, min_share=0.05).notes == []


def test_weights_are_not_called_cases():
    (note,) = gapless.group(LONE_CASE / 7).notes
    assert "odd (0.10%)" in note


def test_a_side_that_was_left_unmerged_is_not_called_tiny():
    (note,) = gapless.group(LONE_CASE, unmerged="cols").notes
    assert "rare" not in note


def test_the_bootstrap_estimates_the_exact_chance_of_staying_together():
    counts = np.array([[2, 0], [1, 1], [0, 1]])
    present, joined = np.zeros((3, 3)), np.zeros((3, 3))
    cases = [cell for cell, count in np.ndenumerate(counts) for _ in range(count)]
    solved = {}
    for sample in product(cases, repeat=len(cases)):
        key = tuple(sorted(sample))
        if key not in solved:
            drawn = np.zeros_like(counts)
            np.add.at(drawn, tuple(zip(*key, strict=True)), 1)
            solvable = (drawn.sum(1) > 0).sum() > 1 and drawn.sum(0).all()
            solved[key] = (
                gapless.group(drawn, heuristic="none").solution["rows"] if solvable else []
            )
        seen = [row for group in solved[key] for row in group]
        present[np.ix_(seen, seen)] += 1
        for group in solved[key]:
            joined[np.ix_(group, group)] += 1
    found = gapless.group(counts, bootstrap=400).details["bootstrap"]
    assert found["unfinished"] == 0 < found["grouped"] < 400
    assert np.array(found["rows"]["together"]) == pytest.approx(joined / present, abs=0.09)


@pytest.mark.parametrize("options", [{}, {"exact": "none"}])
def test_a_bootstrap_heeds_the_constraints_and_is_verified(options, file):
    result = gapless.group("hair_eye", bootstrap=9, apart="rows=Black,Brown", **options)
    assert result.details["bootstrap"]["rows"]["together"][0][:2] == [1, 0]
    assert gapless.verify(file(result.to_json()), "hair_eye").ok
    forged = result.to_dict()
    forged["details"]["bootstrap"]["rows"]["together"][0][1] = 0.5
    assert gapless.verify(file(json.dumps(forged)), "hair_eye").mismatches


def test_a_stopped_bootstrap_says_how_far_it_came(monkeypatch):
    monkeypatch.setattr(Group, "budget", lambda _: Budget(max_polls=20))
    result = gapless.group("hair_eye", bootstrap=1000)
    assert result.stopped == "time"
    assert "were not finished" in str(result)
    assert not gapless.verify(result, "hair_eye", quick=True).mismatches


def test_a_long_side_lists_its_least_stable_categories_and_is_drawn_sharply():
    result = gapless.group("noise:rows=300,cols=3", bootstrap=3, exact="none")
    assert "The least stable of rows" in str(result)
    images = [image for axes in result.plot().axes for image in axes.images]
    assert [image.get_interpolation() for image in images] == ["nearest"] * 4


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (LONE_CASE / 7, {"bootstrap": 5}, "--bootstrap needs whole counts"),
        ("car", {"bootstrap": 5, "rows": "safety,persons"}, "--bootstrap takes one predictor"),
        (np.ones((1001, 2)), {"bootstrap": 5}, "at most 1,000 categories"),
        ("hair_eye", {"recode": "out.csv"}, "--recode needs records"),
    ],
)
def test_refusals(data, options, cause):
    with pytest.raises(gapless.InputError, match=cause):
        gapless.group(data, **options)


MESSY = {
    "color": [" red", "red ", "blue", "green", None, "?", "blue", "red", "green", None],
    "size": [1.5, 1.5, 2.0, 2.0, np.nan, np.nan, 2.0, 1.5, 3.0, 3.0],
    "sold": ["y", "y", "n", "n", "y", "y", None, "NA", "n", "y"],
}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("predictor", ["color", "size"])
def test_recoded_records_give_the_merged_table(kind, predictor):
    records = kind(MESSY)
    result = gapless.group(records, rows=predictor, cols="sold")
    recoded = result.recode(records)
    assert type(recoded) is type(records)
    frame = pd.DataFrame(recoded.to_pandas() if hasattr(recoded, "to_pandas") else recoded)
    assert list(frame) == [*MESSY, f"{predictor}_group", "sold_group"]
    assert frame[f"{predictor}_group"].notna().all()
    assert frame["sold_group"].isna().tolist() == [label is None for label in MESSY["sold"]]
    merged = pd.crosstab(frame[f"{predictor}_group"], frame["sold_group"])
    assert merged.to_numpy().tolist() == result.instance.merged(result.best).tolist()


def test_recoding_keeps_the_index_and_every_column_and_names_unseen_values():
    result = gapless.group(MESSY, rows="color", cols="sold")
    new = pd.DataFrame({"Color": ["RED", "pink"], "Color_group": [1, 2]}, index=[7, 7])
    with pytest.warns(UserWarning, match="in no group: pink"):
        recoded = result.recode(new)
    assert recoded[["Color", "Color_group"]].equals(new)
    assert recoded["Color_group_"].isna().tolist() == [False, True]


def test_a_table_without_names_asks_for_the_columns():
    result, records = gapless.group("hair_eye"), {"hair": ["Blond"], "eye": ["Blue"]}
    with pytest.raises(gapless.InputError, match="`rows=` and `cols=`"):
        result.recode(records)
    assert result.recode(records, cols="eye") == records | {"eye_group": ["C2"]}


def test_crossed_predictors_are_each_recoded():
    result = gapless.group("car", rows="safety,persons", cols="acceptability")
    recoded = result.recode("car")
    for name, groups in result.solution["rows"].items():
        members = recoded.groupby(f"{name}_group", observed=True)[name].unique()
        assert [list(each) for each in members] == groups


def test_the_recoded_file_has_the_inputs_own_cells(cli, monkeypatch, tmp_path):
    text = 'Sales\n\nid;color;sold;note\n1;red ;y;"a\nb"\n2;?;y;0,5\n\n3;blue;n;=A1\n4;blue;;-3\n'
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    out = tmp_path / "out.csv"
    assert cli("group", "-", "--rows", "color", "--cols", "sold", "--recode", out).status == 0
    assert list(csv.reader(io.StringIO(out.read_text()), delimiter=";")) == [
        ["id", "color", "sold", "note", "color_group", "sold_group"],
        ["1", "red ", "y", "a\nb", "R1", "C1"],
        ["2", "?", "y", "0,5", "R1", "C1"],
        ["3", "blue", "n", "'=A1", "R2", "C2"],
        ["4", "blue", "", "-3", "R2", ""],
    ]


def test_only_a_grouping_recodes():
    for result in (gapless.induce("lenses", max_depth=1), gapless.lowest("lenses", size=2)):
        with pytest.raises(gapless.InputError, match="only a result of `group`"):
            result.recode("lenses")


def test_recoding_names_a_missing_predictor_that_has_no_group_and_takes_no_rows():
    records = pd.DataFrame({"a": ["x", "y", None], "b": ["p", "q", "p"]})
    result = gapless.group(pd.crosstab(records.a, records.b))
    with pytest.warns(UserWarning, match="values of 'a' that are in no group: missing"):
        result.recode(records)
    assert list(result.recode(records[:0])) == ["a", "b", "a_group", "b_group"]


def test_a_stable_long_side_lists_no_category():
    result = gapless.group(np.tile([[90, 0], [0, 90]], (7, 1)), bootstrap=3)
    assert "Every draw groups rows alike" in str(result)
