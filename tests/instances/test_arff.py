from pathlib import Path

import pytest

from gapless.core.errors import InputError
from gapless.instances.load import load
from gapless.instances.reading import Reading
from gapless.instances.records import as_records

FILES = Path(__file__).parent / "files"


def read(path, **options):
    return as_records(load(path), Reading(**options), target=False)


def cells(records):
    return [[column.values[code] for code in column.codes] for column in records.attributes]


@pytest.mark.parametrize("name", ["comment", "range", "date", "weights"])
def test_ordinary_files(name):
    records = read(FILES / f"{name}.arff")
    weights = None if records.weights is None else records.weights.tolist()
    assert (len(records), weights) == (4, [5, 3, 1, 1] if name == "weights" else None)


def test_values_are_as_written(file):
    many = ",".join(f"v{number}" for number in range(40))
    text = (
        f"@relation r\n@attribute n integer\n@attribute k {{3,1,2}}\n@attribute m {{{many}}} % x\n"
    )
    n, k, _ = read(file(text + "@data\n1.2,1,v0\n1.7,2,v0\n2.0 3 v1 % y\n")).attributes
    assert (n.values, k.values, k.ordered) == (("1.2", "1.7", "2"), ("3", "1", "2"), False)


def test_sparse_rows_quotes_and_dates(file):
    text = r"""@RELATION 'a b'
@ATTRIBUTE 'it\'s' {'x, y','50\%','?'} {0.5}
@attribute n REAL
@attribute s string
@attribute d date 'dd.MM.yyyy HH:mm'
@data
{1 4, 2 "a\tb", 3 '02.01.2026 03:04'}, {2}
{0 '50\%', 2 z, 3 ?}
'?',?,'{','02.01.2026 00:00'
"""
    records = read(file(text))
    assert (records.names[0], records.weights.tolist()) == ("it's", [2, 1, 1])
    assert cells(records) == [
        ["x, y", "50%", "'?'"],
        ["4", "0", "missing"],
        ["a\tb", "z", "{"],
        ["2026-01-02T03:04:00", "missing", "2026-01-02"],
    ]


def test_a_relational_attribute_is_refused_until_it_is_ignored(file):
    path = file(
        "@relation r\n@attribute bag relational\n@attribute f real\n@end bag\n"
        "@attribute y {p,q}\n@data\n'1\\n2',p\n"
    )
    with pytest.raises(InputError, match="--ignore bag"):
        read(path)
    assert cells(read(path, ignore=["bag"])) == [["p"]]


@pytest.mark.parametrize("row", ["z,1", "x,one", "x", "'x,1", "{2 x}", "x,1,{-1}", "{0}"])
def test_a_faulty_row_is_named(file, row):
    with pytest.raises(InputError, match="line 6 is not valid ARFF"):
        read(file(f"@relation r\n@attribute a {{x}}\n@attribute n real\n@data\nx,1\n{row}\n"))
