import io

import numpy as np
import pandas as pd
import pytest

from gapless.core.errors import InputError
from gapless.instances.encoder import encode
from gapless.instances.frames import column_of
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_records, cross

CLEAN = "size,n,y\nmid,10,no\nlo,9,yes\n?,10,yes\nhi,,no\n"
ROWS = [["mid", "10", "no"], ["lo", "9", "yes"], ["missing", "10", "yes"], ["hi", "missing", "no"]]
ARFF = (
    "@relation r\n@attribute size {lo,mid,hi}\n@attribute n numeric\n@attribute y {no,yes}\n"
    "@data\nmid,10,no\nlo,9,yes\n?,10,yes\nhi,?,no\n"
)


def read(source, reading=None, **options):
    reading = reading or Reading()
    return as_records(load(source, reading), reading, **options)


def rows(records):
    columns = [*records.attributes, records.target]
    return [[column.values[column.codes[row]] for column in columns] for row in range(len(records))]


def test_values_keep_their_order_but_numbers_sort_and_missing_is_last(file):
    size, number = read(file(CLEAN)).attributes
    assert size.values == ("mid", "lo", "hi", "missing")
    assert number.values == ("9", "10", "missing")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.arff", ARFF),
        ("a.txt", ARFF),
        ("a.TSV", CLEAN.replace(",", "\t")),
        ("a.csv", "Report\nExported:,today\n\n" + CLEAN + "Source: a survey\n"),
        ("a.csv", CLEAN.replace("?", "size,n,y\n?")),
        ("a.csv", pd.read_csv(io.StringIO(CLEAN), dtype=str).to_csv()),
        ("a.parquet", pd.read_csv(io.StringIO(CLEAN), dtype=str).to_parquet()),
    ],
    ids=["arff", "arff by content", "tsv", "title", "joined files", "pandas index", "parquet"],
)
def test_every_format_gives_the_same_records(file, name, content):
    assert rows(read(file(content, name))) == ROWS


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    assert rows(read("-")) == ROWS


def test_rows_without_a_target_are_left_out_and_counted(file):
    records = read(file(CLEAN + "huge,3,?\n"))
    assert rows(records) == ROWS
    assert "huge" not in records.attributes[0].values
    assert records.notes == ["left out 1 row without a target"]


def test_a_last_row_with_blanks_is_data(file):
    assert len(read(file(CLEAN + "lo,,\n"), target=False)) == 5


def test_choice_of_columns_target_and_weight(file):
    path = file("a,b,y,w\np,q,no,2\nr,q,yes,0.5\n")
    records = read(path, Reading(ignore=["B"]), weight="w")
    assert (records.names, records.target.name) == (["a"], "y")
    assert records.weights.tolist() == [2, 0.5]
    assert read(path, Reading(columns=["y", "b"]), target="a").names == ["y", "b"]


def test_a_declared_order(file):
    records = read(file(CLEAN), Reading(order={"size": ["lo", "mid", "hi", "huge"]}))
    assert records.attributes[0].values == ("lo", "mid", "hi", "missing")
    assert rows(records) == ROWS
    with pytest.raises(InputError, match="leaves out 'hi'"):
        read(file(CLEAN), Reading(order={"size": ["lo", "mid"]}))


@pytest.mark.parametrize(("count", "kept"), [(19, 4), (20, 2)])
def test_identifiers_are_left_out_from_twenty_rows(count, kept):
    numbers = np.arange(count)
    data = {"id": numbers + 1, "name": [f"n{i}" for i in numbers], "cm": np.sin(numbers)}
    data |= {"a": numbers % 2, "y": numbers % 3}
    assert read(data, drop_identifiers=True).names == ["id", "name", "cm", "a"][-kept:]
    assert read(data, Reading(columns=["id"]), drop_identifiers=True).names == ["id"]


def test_values_that_differ_in_case_need_a_decision(file):
    path = file("a,y\nYes,p\nyes,p\nyes,q\nno,q\n")
    with pytest.raises(InputError, match="row 2 of the column 'a': 'Yes' and 'yes'"):
        read(path)
    assert read(path, Reading(spelling="merge")).attributes[0].values == ("yes", "no")
    assert read(path, Reading(spelling="keep")).attributes[0].values == ("Yes", "yes", "no")


def test_a_file_without_a_header_is_noticed(file):
    path = file("p,u,no\nq,u,yes\np,v,no\nq,v,no\np,u,yes\n")
    with pytest.raises(InputError, match="--no-header"):
        read(path)
    assert len(read(path, Reading(header=False))) == 5


def test_every_kind_of_missing_value_in_python():
    column = column_of("a", pd.Series(["x", None, np.nan, pd.NA, " ", "?"], dtype=object))
    assert (column.values, column.codes.tolist()) == (("x", "missing"), [0, 1, 1, 1, 1, 1])


def test_encode_matches_numbers_to_their_text():
    assert encode(column_of("a", ["2", "4", "?"]), [4.0, 7, None, "2"], []).tolist() == [
        1,
        -1,
        2,
        0,
    ]


def test_two_identifiers_are_not_crossed():
    column = column_of("id", np.arange(100_000))
    with pytest.raises(InputError, match="100,000 x 100,000"):
        cross(column, column)


def test_a_cell_merged_down_a_column_counts_for_each_row(tmp_path):
    table = pd.DataFrame({"a": list("ppq"), "b": list("uvu"), "y": list("yny")})
    table.set_index(["a", "b"]).to_excel(tmp_path / "book.xlsx")
    assert rows(read(tmp_path / "book.xlsx")) == table.to_numpy().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "name,city,y\n\nann,rome,p\nbob,oslo,q\ncy,bern,p\n",
        "name,city,y,\nann,rome,p,\nbob,oslo,q,check this\ncy,bern,p,\n",
    ],
    ids=["blank row under the header", "remark in the margin"],
)
def test_the_header_and_target_survive(file, text):
    records = read(file(text))
    assert (records.names, records.target.name, len(records)) == (["name", "city"], "y", 3)


def test_the_typed_word_missing_is_a_class(file):
    records = read(file("a,y\nu,missing\nv,found\nw,\nx,missing\n"))
    assert [row[1] for row in rows(records)] == ["missing", "found", "missing"]
    assert len(read(file("a,y\nu,missing\nv,found\n"))) == 2
