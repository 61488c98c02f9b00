"""Files as their owners write them are read right, or refused with advice that works."""

import io
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
import scipy.sparse

import gapless
from gapless.core.errors import InputError
from gapless.core.polling import Stopped, stoppable
from gapless.instances.frames import column_of
from gapless.instances.identifiers import is_identifier
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_records
from gapless.instances.text import decode

FILES = Path(__file__).parent / "files"
CLEAN, SQUARE = 0.58165, 0.577730
BODY = "north,30,10,5\neast,25,12,0\nsouth,6,28,14\nwest,4,22,19\n"
TABLE = ",bus,car,bike\n" + BODY
LONG = "--rows region --cols mode --weight persons"
FRAME = pd.read_csv(io.StringIO(TABLE), index_col=0).rename_axis(index="region", columns="mode")
CELLS = FRAME.stack().rename("persons").reset_index()
HALVES = (
    "half,region,bus,car,bike\nA,north,30,10,5\n,east,25,12,0\nA Total,,55,22,5\n"
    "B,south,6,28,14\n,west,4,22,19\nB Total,,10,50,33\nGrand Total,,65,72,38\n"
)
BY_SEX = pd.concat(
    CELLS.assign(sex=sex, persons=CELLS.persons * share)
    for sex, share in (("f", 0.25), ("m", 0.75), ("Total", 1))
)

# The file or its text, the options, the advice that must be given and followed, and the value.
GROUPED = [
    ("survey_export.csv", "--rows Q1 --cols Q2", "--header-rows 3", 0.507093),
    ("pivot_01.csv", "", "--header-rows 2", 0.544097),
    ("pivot_blank.csv", "", "", CLEAN),
    ("dash_for_zero.csv", "", "", CLEAN),
    ("spanning_header.csv", "", "", CLEAN),
    ("r_square.txt", "", "", SQUARE),
    ("r_spaced_labels.txt", "", "", CLEAN),
    ("comma_keys.tsv", "", "", CLEAN),
    ("spss.csv", "", "", CLEAN),
    ("spss.csv", "--skip 2 --header-rows 2 --label-column 1,2", "", CLEAN),
    ("long_totals.csv", LONG, "", CLEAN),
    ("long_totals.csv", "", LONG, CLEAN),
    ("total_other_name.csv", "", "--totals drop", CLEAN),
    ("r_freq_codes.csv", "", "--rows father --cols son --weight Freq", SQUARE),
    ("r_freq.csv", "--rows region --cols mode", "--weight Freq", CLEAN),
    ("r_freq.csv", "", "--rows region --cols mode --weight Freq", CLEAN),
    (BODY, "", "--no-header", CLEAN),
    ("bus,car,bike\n30,10,5\n25,12,0\n6,28,14\n4,22,19\n", "", "--label-column none", CLEAN),
    (
        "zip,a,b,c\n71,30,10,5\n13,25,12,0\n55,6,28,14\n20,4,22,19\n",
        "",
        "--label-column zip",
        CLEAN,
    ),
    (TABLE.replace(",0\n", ",\n"), "", "--blanks zero", CLEAN),
    (TABLE + "Total,99,99,99\n", "", "--totals drop", CLEAN),
    (TABLE.replace("south", "top,55,22,5\nsouth").replace("top", "Total top"), "", "", CLEAN),
    (FRAME.assign(any=FRAME.sum(axis=1)).to_csv(), "", "--totals drop", CLEAN),
    (HALVES, "", "", CLEAN),
    (FRAME.set_axis([0, 5, 10, 50]).rename_axis("dose").to_csv(), "", "", CLEAN),
    (FRAME.set_axis([10, 20, 50], axis=1).to_csv(), "", "", CLEAN),
    (FRAME.set_axis(["0", "1", "2", "3+"]).rename_axis("children").to_csv(), "", "", CLEAN),
    (FRAME.reset_index().to_csv(), "", "", CLEAN),
    (FRAME.reset_index().set_axis([71, 13, 55, 20]).rename_axis("code").to_csv(), "", "", CLEAN),
    ("Title,Commuters,,\nYear,2020,,\n,,,\n" + TABLE, "", "", CLEAN),
    (",,b,,Total\n,,1,2,\na,1,5,0,5\n,2,0,7,7\nTotal,,5,7,12\n", "", "--header-rows 2", 1),
    ("age,m,f,Both sexes\nyoung,5,0,5\nold,0,7,7\n", "", "", 1),
    (
        "k,,m,m,o\nd,,x,y,z\ns,r,,,\n" + BODY.replace("h,", "h,f,").replace("t,", "t,m,"),
        "",
        "--skip 1 --header-rows 2",
        CLEAN,
    ),
    ("a,b,n\nu,x,10\nu,y,3\nv,x,3\nv,y,10\n", "--rows a --cols b", "--weight n", 7 / 13),
    ("a,b,n\nu,x,10\nu,y,20\nv,x,30\nv,y,40\n", "--rows a --cols b", "--weight n", 0.089087),
    (
        CELLS.assign(percent=CELLS.persons / 1.75).to_csv(),
        "--rows region --cols mode",
        "--weight persons",
        CLEAN,
    ),
    ("a,b\nHow often?,How well?\nu,x\nv,y\nw,z\n", "--rows a --cols b", "--header-rows 2", 1),
    ("c,x,x,y\nd,m,n,m\nregion,,,\n" + BODY, "", "--header-rows 3", CLEAN),
    (",,mode,,Total\n,,a,b,\nsex,f,5,0,5\n,m,0,7,7\nTotal,,5,7,12\n", "", "", 1),
    (
        "id,Q1,,Q2\n,a,b,Reply\n1,a,,3\n2,c,b,4\n3,a,b,3\n4,c,,4\n",
        "--rows Q1 --cols Q2",
        "--header-rows 2",
        1,
    ),
    (",Year,Year,Year\n,2019,2020,2021\n" + BODY, "", "", CLEAN),
    ("Count,Column Labels,,\nRow Labels,1,2,3\n" + BODY, "", "--header-rows 2", CLEAN),
    (",motor,,own\n,a,b,a\n" + BODY, "", "", CLEAN),
    (",bus,car,bike\nunit,persons,persons,persons\n" + BODY, "", "--header-rows 2", CLEAN),
    ('"a" "b" "c"\n' + BODY.replace(",", " ").replace("north", r'"5\" tall"'), "", "", CLEAN),
    ("a b c\n" + BODY.replace(",", " ").replace("0 ", "0,0 "), "", "", CLEAN),
    ("a\tb\tc\n" + BODY.replace(",", "\t"), "", "", CLEAN),
    (TABLE.replace(",", ":"), "--separator :", "", CLEAN),
    (TABLE.replace(",", ";").replace("t;", "t, a, b, c;"), "", "", CLEAN),
    (BY_SEX.to_csv(index=False), LONG, "", CLEAN),
    (CELLS.to_csv(index=False) + "Total,Total,175\n", LONG, "", CLEAN),
    (
        CELLS.to_csv(index=False) + "UK,bus,65\nUK,car,72\nUK,bike,38\n",
        LONG,
        "--totals drop",
        CLEAN,
    ),
]


@pytest.mark.parametrize(("source", "options", "advice", "value"), GROUPED)
def test_a_table_is_read_or_the_advice_works(cli, file, source, options, advice, value):
    path = file(source, "table.txt") if "\n" in source else FILES / source
    if advice:
        refusal = cli("group", path, *options.split())
        assert refusal.status
        assert advice in refusal.err
    outcome = cli("group", path, *options.split(), *advice.split(), "--json")
    assert outcome.status == 0, outcome.err
    assert outcome.json()["exact"]["value"] == pytest.approx(value, abs=1e-5)


def read_line(source, command=gapless.sets, **options):
    options |= {"threshold": 1.6} if command is gapless.sets else {}
    return command(source, **options).provenance["read"]


def test_an_ignored_first_column_hands_the_labels_on():
    line = read_line(FILES / "constant_first.csv", gapless.group, ignore="Jahr")
    assert line.startswith("a 3x2 table of 111 cases; rows (Alter): young")


def test_the_read_line_names_the_roles_and_fits():
    roles = {"rows": "region", "cols": "mode", "weight": "persons"}
    line = read_line(FILES / "long_totals.csv", gapless.group, **roles)
    assert line == "12 records weighted by persons; target mode; 1 attribute: region"
    assert len(read_line("splice", gapless.lowest, size=1)) <= 94


@pytest.mark.parametrize("name", ["baskets_padded.csv", "baskets_ragged.csv"])
def test_baskets_in_a_csv_file_are_asked_about(name):
    with pytest.raises(InputError, match="--format baskets"):
        read_line(FILES / name)
    assert " baskets; " in read_line(FILES / name, format="baskets")


def test_padded_baskets_give_their_sets(cli):
    path = FILES / "baskets_padded.csv"
    out = cli("sets", path, "--threshold", 1.6, "--count", "--format", "baskets").out
    assert "130" in out
    assert "9 items" in out
    assert "7 records" in read_line(path, header=True)
    assert "7 records" in read_line(path, format="csv")


def test_records_separated_by_spaces():
    result = gapless.lowest(FILES / "spaces.data", header=False, size=2)
    assert (result.value, result.provenance["read"]) == (1, "6 records; 3 attributes: 1, 2, 3")


@pytest.mark.parametrize("text", ["1 3\n2 3\n1 2\n", "3 1 2\n2\n1 3\n", "a b\nb\nc a b\n"])
def test_baskets_separated_by_spaces(file, text):
    assert read_line(file(text, "a.txt")).startswith("3 baskets; 3 items")


def test_baskets_in_python():
    lists = [["tea", "milk"], ["milk", "tea"]]
    for source in (lists, [*lists, ["jam"]], [[7, 9], [9, 7]]):
        with pytest.raises(InputError, match=r"format.*baskets"):
            read_line(source)
    sources = lists, pd.Series(lists), pl.Series(lists), pd.DataFrame(lists), dict(enumerate(lists))
    for source in sources:
        assert read_line(source, format="baskets") == "2 baskets; 2 items: tea, milk"
    assert read_line(np.eye(3, dtype=int), format="baskets").startswith("3 records; 3 attr")
    assert read_line([{"a", "b"}, set(), {"a"}]) == "3 baskets; 2 items: a, b"
    assert read_line(lists, format="csv").startswith("2 records")


def test_numeric_labels_in_a_frame_are_not_counted():
    frame = FRAME.set_axis([10, 20, 30, 40]).rename_axis("age").reset_index()
    for source in (frame, pl.from_pandas(frame)):
        with pytest.raises(InputError, match="--label-column"):
            gapless.group(source)
        assert gapless.group(source, label_column="age").value == pytest.approx(CLEAN, abs=1e-5)


def test_numeric_labels_in_a_filtered_frame_are_not_counted():
    frame = FRAME.set_axis([10, 20, 30, 40]).rename_axis("age").reset_index()
    with pytest.raises(InputError, match="--label-column"):
        gapless.group(frame[frame.age > 10])


def test_a_plain_frame_of_counts_is_read_with_a_note():
    result = gapless.group(FRAME.to_dict("list"))
    assert result.value == pytest.approx(CLEAN, abs=1e-5)
    assert "'bus', is read as counts" in result.notes[0]


def test_an_array_is_never_in_long_form():
    counts = np.array([[1, 2, 5], [1, 3, 4], [2, 2, 7], [2, 3, 3]])
    assert read_line(counts, gapless.group).startswith("a 4x3 table")


def test_records_given_as_a_table_get_the_advice_for_records(file):
    with pytest.raises(InputError, match="--rows and --cols"):
        gapless.group(file("sex,age,job,y\nm,31,p,1\nf,45,q,0\nf,27,p,1\nm,50,q,1\n"))


def test_unsorted_codes_in_a_frame_are_not_counted():
    with pytest.raises(InputError, match="--label-column code"):
        gapless.group(pl.DataFrame({"code": [3, 1, 2], "no": [30, 41, 9], "yes": [8, 15, 22]}))


def test_an_index_of_numbers_labels_counts_that_happen_to_rise():
    frame = pd.DataFrame([[1, 5, 3], [4, 2, 6], [9, 1, 1]], [1990, 2000, 2010], list("abc"))
    assert read_line(frame, gapless.group).startswith("a 3x3 table of 32 cases")


@pytest.mark.parametrize(
    "top", ["Details,Values,,\na,b,c,y\n", "a,b,c,y\n,(cm),,\n", "a,b,c,y\n(-),(cm),(-),(-)\n"]
)
def test_titles_and_units_are_neither_names_nor_records(file, top):
    line = read_line(file(top + "u,1,p,no\nv,2,p,yes\n" * 3))
    assert line == "6 records; 4 attributes: a, b, c, y"


def test_a_first_record_of_minus_signs_is_no_underline(file):
    assert read_line(file("a,b\n-,-\n+,-\n-,+\n+,+\n")).startswith("4 records")


def test_advice_names_the_label_column_where_its_number_names_another():
    frame = FRAME.set_axis([1, 2, 3], axis=1).set_axis([9, 4, 7, 1]).rename_axis("age")
    with pytest.raises(InputError, match="--label-column age"):
        gapless.group(frame.reset_index())


@pytest.mark.parametrize("header", [["", "bus", "car", "bike"], ["region", 2019, 2020, 2021]])
def test_a_header_in_a_list_of_rows_is_not_counted(header):
    rows = [header, *FRAME.reset_index().to_numpy().tolist()]
    assert gapless.group(rows).value == pytest.approx(CLEAN, abs=1e-5)


def test_a_dat_file_of_words_beside_numbers_holds_records(file):
    path = file("m 31 yes\nf 45 no\nf 27 yes\n", "a.dat")
    with pytest.raises(InputError, match="--no-header"):
        read_line(path)


def test_a_sparse_table_of_zeros_and_ones():
    assert gapless.group(scipy.sparse.csr_array(np.eye(2))).value == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        (FILES / "edges.txt").read_text(),
        "# a comment\n0\t1\n1\t2\n2\t0\n2\t3\n",
        "source,target\na,b\nb,c\nc,a\nc,d\n",
        "a b {}\nb c {'weight': 2}\nc a {}\nc d {}\n",
        "1 2 0.5\n2 3 1\n3 1 2\n3 4 1\n",
        "p edge 4 4\nd 2 L2\nv 1 0 0\nx SEED 1\ne 1 2\ne 2 3\ne 3 1\ne 3 4\n",
    ],
)
def test_edge_lists(file, text):
    result = gapless.color(file(text, "graph.txt"))
    assert (result.value, result.provenance["read"]) == (3, "a graph of 4 vertices and 4 edges")


def test_a_first_line_that_may_count_the_edges(file):
    path = file("3 2\n1 2\n1 3\n", "graph.txt")
    with pytest.raises(InputError, match="--header"):
        gapless.color(path)
    assert [gapless.color(path, header=header).value for header in (True, False)] == [2, 3]


def test_a_graph_that_may_be_cut_short(file):
    assert "cut short" in load(file("p edge 4 6\ne 1 2\ne 1 3\ne 1 4\n")).notes[0]


@pytest.mark.parametrize(
    ("text", "name"),
    [(".i 2\n.o 1\n01 1\n.e\n", "PLA"), ('<?xml version="1.0"?>\n<DEXi>\n</DEXi>', "DEXi")],
)
def test_other_formats_are_named(file, text, name):
    with pytest.raises(InputError, match=name):
        load(file(text, "input"))


def test_a_header_that_starts_like_parquet(file):
    assert load(file("PAR1,PAR2\nu,v\nw,v\n")).names == ["PAR1", "PAR2"]


def test_two_separators_that_fit(file):
    path = file("a;b,c\nu;v,w\nu;x,w\n")
    with pytest.raises(InputError, match="--separator comma or semicolon"):
        load(path)
    assert load(path, Reading(separator=";")).names == ["a", "b,c"]


@pytest.mark.parametrize("text", ["Köln", "a,+AGEAYg-", "~{<:Ky~}", "BMI,ö", "a,\x1b[31m", "é"])
def test_utf_8_is_never_misread(text):
    assert decode(text.encode(), None, []) == decode(text.encode("utf-8-sig"), None, []) == text
    assert decode(text.encode("cp850"), "cp850", []) == text


def test_errors_and_formulas_in_a_workbook(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "book.xlsx"
    for row in (["a", "f", "y"], ["u", "=1+1", "p"], ["#N/A", "=2+2", "q"], ["u", "=3", "q"]):
        book.active.append(row)
    book.save(path)
    with pytest.raises(InputError, match="'f' holds formulas that were never computed"):
        as_records(load(path), Reading())
    assert "#N/A in A3" in as_records(load(path), Reading(ignore=["f"])).notes[0]


def test_measurements_and_dates_are_no_identifiers():
    numbers = [f"{number / 7:.3f}" for number in range(50)]
    days = pd.date_range("2026-01-01", periods=50, freq="7h")
    for values in ([*numbers, "NA"], [text.replace(".", ",") for text in numbers], days):
        assert not is_identifier(column_of("", values))


def test_only_the_columns_in_use_count(file, monkeypatch):
    frame = pd.DataFrame({f"c{column}": ["u", "v", "v"] * 700 for column in range(30)})
    sources = [file(frame.to_csv(index=False)), frame.assign(bad=[[1]] * len(frame))]
    sources.append(file(sources[1].to_parquet(), "a.parquet"))
    for module in ("frames", "sheets"):
        monkeypatch.setattr(f"gapless.instances.{module}.MAX_CELLS", 10_000)
    for source in sources:
        assert len(as_records(load(source), Reading(), target="c1", columns=["c0"])) == 2100
        with pytest.raises(InputError, match="too many cells"):
            as_records(load(source), Reading())


def test_a_long_file_keeps_its_rows_and_loses_its_notes(file):
    half = "a,b,y\n" + "u,1,p\nv,2,q\n" * 9000
    records = as_records(load(file(half + "\n" + half + "\nSource: us\n")), Reading())
    assert (len(records), records.lines[-1], records.target.values) == (36000, 36003, ("p", "q"))
    with pytest.raises(InputError, match="row 18002 has 2 cells"):
        as_records(load(file(half + "u,1\n" + half)), Reading())


@pytest.mark.parametrize(("name", "rows"), [("r_freq.csv", 12), ("weights.arff", 4)])
def test_rows_are_counted_when_no_column_is_used(name, rows):
    assert len(as_records(load(FILES / name), Reading(), target=False, columns=[])) == rows


def test_reading_heeds_a_stop():
    with stoppable(lambda: True), pytest.raises(Stopped):
        as_records(load("car"), Reading())


@pytest.mark.parametrize("first", ["a,3,11,26,48", "a,10,20,30,40"])
def test_a_first_row_of_rising_counts_is_not_lost(file, first):
    path = file(f"{first}\nb,40,30,20,10\nc,15,25,35,5\n")
    with pytest.raises(gapless.InputError, match="--no-header"):
        gapless.group(path)
    assert gapless.group(path, header=False).instance.counts.shape == (3, 4)


@pytest.mark.parametrize("first", ["age,20,30,40,50", "dose,5,10,25,50", "y,2019,2020,2022,2025"])
def test_numbers_that_are_unlike_the_counts_head_them(file, first):
    path = file(f"{first}\nb,41,30,22,10\nc,15,27,35,5\n")
    assert gapless.group(path).instance.counts.shape == (2, 4)
