"""pandas, NumPy, polars, Arrow and Parquet give the same columns."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from gapless.instances.frames import column_of
from gapless.instances.load import load

BIG = 617700169958293501
KINDS = {
    "big": (pl.Series([BIG, None, BIG + 1]), [BIG, "missing", BIG + 1]),
    "float32": (pl.Series([0.1, 2.7, 0.1], dtype=pl.Float32), [0.1, 2.7, 0.1]),
    "float32 and null": (pl.Series([0.1, None, 2.7], dtype=pl.Float32), [0.1, "missing", 2.7]),
    "flag": (pl.Series([True, None, False]), [True, "missing", False]),
    "text": (pl.Series(["b", None, "a"]), ["b", "missing", "a"]),
    "category": (pl.Series(["b", None, "a"], dtype=pl.Categorical), ["b", "missing", "a"]),
    "day": (pl.Series([date(2026, 1, 2), None]), ["2026-01-02", "missing"]),
    "moment": (
        pl.Series([datetime(2026, 1, 2), None, datetime(2026, 1, 2, 3, 4)]).dt.cast_time_unit("ns"),
        ["2026-01-02", "missing", "2026-01-02T03:04:00"],
    ),
    "zone": (pl.Series([datetime(2026, 1, 2, 3, tzinfo=UTC)]), ["2026-01-02T03:00:00+00:00"]),
    "duration": (pl.Series([timedelta(hours=26), None]), ["1 day, 2:00:00", "missing"]),
    "enum": (
        pl.Series(["hi", None, "lo"], dtype=pl.Enum(["lo", "mid", "hi"])),
        ["hi", "missing", "lo"],
    ),
}


def cells(column):
    return [column.values[code] for code in column.codes]


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_is_the_same_from_every_library(kind, tmp_path):
    series, expected = KINDS[kind]
    frame = pl.DataFrame({"z": series, "a": series})
    frame.write_parquet(tmp_path / "a.parquet")
    sources = [frame, frame.to_arrow(), frame.to_pandas(use_pyarrow_extension_array=True)]
    sources += [tmp_path / "a.parquet"] + [frame.to_pandas()] * (kind != "big")
    for source in sources:
        first, second = load(source).columns
        assert (first.name, second.name, cells(first)) == ("z", "a", expected)
        assert first.ordered == (kind == "enum")
        assert first.values == column_of("", series).values
    assert cells(column_of("", series.to_arrow())) == expected


def test_declared_orders():
    enum = KINDS["enum"][0]
    dictionary = pa.DictionaryArray.from_arrays([2, None, 0], ["lo", "mid", "hi"], ordered=True)
    for values in (enum, dictionary, pa.chunked_array([dictionary, dictionary])):
        column = column_of("", values)
        assert (column.values, column.ordered) == (("lo", "hi", "missing"), True)


@pytest.mark.parametrize("unit", ["D", "s", "ns"])
def test_numpy_dates(unit):
    days = np.array(["2026-01-02", "NaT"], dtype=f"datetime64[{unit}]")
    assert cells(column_of("", days)) == ["2026-01-02", "missing"]


def test_short_floats_in_every_container():
    short = np.array([0.1, np.nan], dtype=np.float32)
    series = pd.Series(short)
    for values in (short, list(short), series, series.astype("Float32"), series.astype("category")):
        assert cells(column_of("", values)) == [0.1, "missing"]


def test_columns_named_nodes_and_edges_make_no_graph():
    frame = load(pd.DataFrame({"nodes": [1, 2], "edges": [3, 4]}))
    assert [column.name for column in frame.columns] == ["nodes", "edges"]
