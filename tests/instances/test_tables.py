import gzip
import io

import numpy as np
import pandas as pd
import pytest

from gapless.core.errors import InputError
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.tables import as_table

CLEAN = ",a,b,c\nx,1.5,2,3\ny,4,5,6\nz,7,8,1000\n"
COUNTS = [[1.5, 2, 3], [4, 5, 6], [7, 8, 1000]]


def read(source, **options):
    reading = Reading(**options)
    return as_table(load(source, reading), reading)


SAVED = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "thousands": CLEAN.replace("1000", '"1,000"'),
    "european thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1000", "1.000"),
    "spaces": CLEAN.replace(",", " , "),
    "title": "Survey, 2020\n\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "export details": "# Exported: today\n# Source: here, there\n" + CLEAN,
    "two header rows": "Details,Values,,\n" + CLEAN,
    "source note": CLEAN + "\nSource: Snee, 1974\nSee also page 2\n",
    "blank rows": "\n" + CLEAN.replace("\n", "\n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "offset": "Title\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "double spaced": CLEAN.replace("\n", "\r\r\n"),
    "total in other words": CLEAN + "All ages,12.5,15,1009\n",
    "rounded total": CLEAN + "Total,12.6,15,1009\n",
    "no corner": CLEAN[1:],
    "markdown": "| |a|b|c|\n|-|-|-|-|\n|x|1.5|2|3|\n|y|4|5|6|\n|z|7|8|1000|\n",
    "labels last": "a,b,c,\n1.5,2,3,x\n4,5,6,y\n7,8,1000,z\n",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(file, way):
    table = read(file(SAVED[way]))
    assert table.counts.tolist() == COUNTS
    assert (table.rows.values, table.cols.values) == (("x", "y", "z"), ("a", "b", "c"))


def test_labels_stay_as_typed(file):
    labels = ("None", "NA", "01", "1.0", "£10", "1")
    assert (
        read(file(",a,b\n" + "".join(f"{label},1,2\n" for label in labels))).rows.values == labels
    )


def test_totals_are_left_out_and_mentioned(file):
    table = read(file(",a,b,TOTAL\nx,1,2,3\ny,3,1,4\nTotal,4,3,7\n"))
    assert table.counts.tolist() == [[1, 2], [3, 1]]
    assert table.notes == ["left out the total row 'Total'", "left out the total column 'TOTAL'"]


@pytest.mark.parametrize("last", ["c,4,3", "All,9,9"])
def test_a_total_needs_both_the_label_and_the_sums(file, last):
    assert len(read(file(f",x,y\na,1,2\nb,3,1\n{last}\n")).counts) == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b\nx,1,-2\ny,3,4\n", "row 'x', column 'b' is negative"),
        (",a,b\nx,1,2\ny,,4\n", "row 'y', column 'a' is blank"),
        (",a,b\nx,1,2\ny,3,inf\n", "row 'y', column 'b' is not a number"),
        (",a,b\nx,1,2\ny,3\nz,5,6\n", "row 3 has 2 cells"),
        (",a,b\nx,1,2\nx,3,4\n", "two rows of the table have the label 'x'"),
        (",a,b\nx,1,2\ny,3,4\nTotal,9,9\n", "not the sum"),
        (";a;b\nx;1.234;2\ny;3;4\n", "--decimal"),
        ("1,2,3\n4,5,6\n7,8,9\n", "--no-header"),
        ("a,b,c\n5,2,3\n9,5,6\n7,8,9\n", "looks like counts"),
        ("a,b,c\nx,u,p\nx,v,q\n", "--rows and --cols"),
        (',a,b\nx,1,"2\ny,3,4\n', "quote"),
        ("x,3,10,7\ny,3,4,1\nz,1,7,2\n", "--no-header"),
        ("Region,Year,\nName,2019,2020\nx,1,2\ny,3,4\n", "row 2 may be the header"),
        (",a,b\nx,1,2\ny,3,4\nz,,\n", "row 'z', column 'a' is blank"),
        (",a,b\n", "no data rows"),
        ("\n\n", "empty"),
    ],
)
def test_a_faulty_table_is_refused_with_its_cause(file, text, cause):
    with pytest.raises(InputError, match=cause):
        read(file(text))


def test_the_user_settles_what_is_ambiguous(file):
    grid = file("1,2,3\n4,5,6\n7,8,9\n")
    assert read(grid, header=False).counts.shape == (3, 3)
    assert read(grid, header=True).counts.tolist() == [[5, 6], [8, 9]]
    assert read(file(";a;b\nx;1.234;2\ny;3;4\n"), decimal="comma").counts[0, 0] == 1234


def test_ignore_takes_rows_and_columns(file):
    assert read(file(CLEAN), ignore=["y", "B"]).counts.tolist() == [[1.5, 3], [7, 1000]]


def test_order_moves_the_counts_with_the_labels(file):
    table = read(file(CLEAN), order={"cols": ["c", "a", "b"]})
    assert (table.cols.values, table.cols.ordered) == (("c", "a", "b"), True)
    assert table.counts[0].tolist() == [3, 1.5, 2]


def test_a_crosstab_keeps_its_order_and_loses_its_margins():
    size = pd.Categorical(["hi", "lo", "mid", "lo"], ["lo", "mid", "hi"], ordered=True)
    records = pd.DataFrame({"size": size, "code": ["10", "2", "2", "1"]})
    table = read(pd.crosstab(records["size"], records["code"]))
    assert (table.rows.name, table.rows.values) == ("size", ("lo", "mid", "hi"))
    assert (table.rows.ordered, table.cols.ordered) == (True, False)
    assert table.cols.values == ("1", "2", "10")
    assert table.counts.tolist() == [[1, 1, 0], [0, 1, 0], [0, 0, 1]]
    assert read(pd.crosstab(records["size"], records["code"], margins=True)).counts.sum() == 4


@pytest.mark.parametrize(
    "source",
    [COUNTS, np.array(COUNTS), pd.DataFrame(COUNTS), pd.read_csv(io.StringIO(CLEAN))],
    ids=["lists", "array", "frame", "frame with a label column"],
)
def test_python_objects_give_the_same_counts(source):
    assert read(source).counts.tolist() == COUNTS


def test_a_workbook_needs_a_sheet_only_when_several_hold_tables(tmp_path):
    path, table = tmp_path / "book.xlsx", pd.DataFrame(COUNTS, [1, 2, 3], list("abc"))
    with pd.ExcelWriter(path) as book:
        table.to_excel(book, sheet_name="First", startrow=2, startcol=1)
        (2 * table).to_excel(book, sheet_name="Second")
    with pytest.raises(InputError, match="--sheet: First, Second"):
        read(path)
    first = read(path, sheet="first")
    assert (first.counts.tolist(), first.rows.values) == (COUNTS, ("1", "2", "3"))


def test_columns_separated_by_spaces(file):
    assert read(file("   a  b\nx 10  2\ny  3 14\n", "r.txt")).counts.tolist() == [[10, 2], [3, 14]]


def test_a_total_goes_even_when_a_part_of_it_is_ignored(file):
    path = file("g,a,b,c,All\nx,10,2,9,21\ny,3,4,2,9\nAll,13,6,11,30\n")
    assert read(path, ignore=["c"]).counts.tolist() == [[10, 2], [3, 4]]


def test_the_margins_of_a_crosstab_with_two_row_variables():
    p, q, r = (pd.Series(list(values)) for values in ("aabb", "uvuv", "xyyx"))
    assert read(pd.crosstab([p, q], r, margins=True)).counts.shape == (4, 2)


def test_a_full_row_is_never_a_note(file):
    assert len(read(file("g,a,b\nx,10,2\nSource: web,3,4\n# of others,1,7\n")).counts) == 3
