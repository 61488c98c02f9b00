"""Every model reads new rows as it read its training rows, whatever holds them."""

import csv
import io
import pickle
import warnings
from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import gapless
from gapless import ArbogodaiClassifier, CategoryGrouper, HierarchyClassifier

LEVELS = ["low", "mid", "high", "top"]
START = datetime(2021, 3, 1)

# Each turns a number from 0 to 99 into a cell, so that cells below 50 differ from the others.
KINDS = {
    "labels": lambda n: "abcd"[n // 25],
    "labels with blanks": lambda n: ["a", "b", "c", None][n // 25],
    "truth values": lambda n: n < 50,
    "few integers": lambda n: n // 25,
    "long integers": lambda n: 617700169958293501 + n // 25,
    "floats": lambda n: n / 7 - 3,
    "floats with blanks": lambda n: None if n % 10 == 0 and n < 50 else n / 7,
    "float32": lambda n: n / 10,
    "few float32": lambda n: [0.1, 0.2, 0.3, 0.7][n // 25],
    "close floats": lambda n: 1_700_000_000 + n / 2,
    "decimal commas": lambda n: f"{n / 4}".replace(".", ","),
    "few decimal commas": lambda n: f"{n // 25},5",
    "thousands": lambda n: f"{n * 125:,}",
    "thousands with points": lambda n: f"{n * 12500:,},5".replace(",", ".", (n > 0) + (n >= 80)),
    "NA among numbers": lambda n: "NA" if n > 90 else str(n / 4),
    "NA among few numbers": lambda n: ["1", "2", "3", "NA"][n // 25],
    "dates": lambda n: date(2021, 3, 1) + timedelta(days=n),
    "dates with blanks": lambda n: None if n > 90 else date(2021, 3, 1) + timedelta(days=n),
    "times": lambda n: START + timedelta(hours=n * 7, microseconds=n),
    "times in a zone": lambda n: START.replace(tzinfo=UTC) + timedelta(minutes=n),
    "times of day": lambda n: time(n // 6, n % 6 * 10),
    "months": lambda n: f"{2000 + n // 12}-{n % 12 + 1:02}",
    "durations": lambda n: str(timedelta(hours=5 * n - 30)),
    "declared order": lambda n: LEVELS[n // 25],
}
POLARS_TYPES = {"float32": pl.Float32, "few float32": pl.Float32, "declared order": pl.Enum(LEVELS)}
ESTIMATORS = {
    "tree": ArbogodaiClassifier,
    "joint": lambda: HierarchyClassifier(effort=0.02, vote=False),
    "vote": lambda: HierarchyClassifier(effort=0.02, vote=True),
    "hint": lambda: HierarchyClassifier("hint"),
    "grouper": CategoryGrouper,
}


def rows(kind, seed, size):
    """A polars frame of the column `x` and another, and classes that depend on both."""
    rng = np.random.default_rng(seed)
    numbers, other = rng.integers(100, size=size).tolist(), rng.choice(["p", "q", "r"], size)
    x = pl.Series([KINDS[kind](n) for n in numbers], dtype=POLARS_TYPES.get(kind))
    y = np.where((np.array(numbers) < 50) & (other != "r"), "yes", "no")
    return pl.DataFrame({"x": x, "other": other}), y


def sources(frame):
    """The frame in each library, and as the text of its CSV file."""
    text = pd.read_csv(io.StringIO(frame.write_csv()), dtype=str, keep_default_na=False)
    return [frame.to_pandas(), frame, frame.to_arrow(), text]


def output(estimator, X):
    apply = getattr(estimator, "predict", None) or estimator.transform
    return np.asarray(apply(X)).tolist()


def renumbered(groups):
    return [pd.factorize(column)[0].tolist() for column in np.array(groups).T]


def check_saved(path, new, expected, cli):
    """The file predicts `expected` from every source, with the columns in either order."""
    loaded = (gapless.ArbogodaiTree if "counts" in path.read_text() else gapless.Hierarchy).load(
        path
    )
    for source in (*sources(new), *sources(new.select("other", "x")), new.rows()):
        assert loaded.predict(source).tolist() == expected
    new.write_csv(path.with_suffix(".csv"))
    printed = cli("predict", path, path.with_suffix(".csv"))
    assert [row[1] for row in csv.reader(io.StringIO(printed.out))][1:] == expected
    assert printed.err.startswith("read: ")
    assert "note" not in printed.err


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("kind", KINDS)
def test_an_estimator_predicts_alike_from_everywhere(kind, name, cli, tmp_path):
    (X, y), (new, truth) = rows(kind, 0, 400), rows(kind, 1, 100)
    fitted = ESTIMATORS[name]().fit(X.to_pandas(), y)
    expected = output(fitted, new.to_pandas())
    if name == "grouper":
        low = np.array(expected)[truth == "yes", 0]
        assert np.bincount(low).max() >= 0.95 * len(low) > 0
        assert len({row[0] for row in expected}) > 1
    else:
        assert np.mean(expected == truth) >= 0.95
    copy = pickle.loads(pickle.dumps(fitted))
    for source in sources(new):
        assert output(fitted, source) == output(copy, source) == expected
    for source in sources(X)[1:]:
        # Groups are numbered in the order of their values, which a file does not declare.
        again = output(ESTIMATORS[name]().fit(source, y), new)
        assert again == expected or (
            name == "grouper" and renumbered(again) == renumbered(expected)
        )
    if name in ("tree", "joint", "hint"):
        (fitted if name == "tree" else fitted.hierarchy_).save(tmp_path / "model.json")
        check_saved(tmp_path / "model.json", new, expected, cli)


@pytest.mark.parametrize("command", ["induce", "decompose"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_command_saves_one_model_from_everywhere(kind, command, cli, tmp_path):
    (X, y), (new, truth) = rows(kind, 0, 400), rows(kind, 1, 100)
    records, path = X.with_columns(y=y), tmp_path / "model.json"
    records.write_csv(tmp_path / "records.csv")
    kind_of_model = gapless.ArbogodaiTree if command == "induce" else gapless.Hierarchy
    predictions = []
    for source in (records.to_pandas(), records, tmp_path / "records.csv"):
        result = getattr(gapless, command)(source, save=path)
        predictions.append(kind_of_model.load(path).predict(new).tolist())
        assert predictions[-1] == predictions[0]
    assert np.mean(predictions[0] == truth) >= 0.95
    check_saved(path, new, predictions[0], cli)
    path.write_text(result.to_json())
    assert kind_of_model.load(path).predict(new).tolist() == predictions[0]
    verdict = gapless.verify(path, tmp_path / "records.csv", quick=kind != "labels")
    assert verdict.ok if kind == "labels" else verdict.checked and not verdict.mismatches


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize(
    ("trained", "asked"),
    [
        (["0,5", "1,5", "2,5", "3,5"], [0.5, 1.5, 2.5, 3.5]),
        ([0.5, 1.5, 2.5, 3.5], ["0,5", "1,5", "2,5", "3,5"]),
        (["500", "1,000", "1,500", "2,000"], [500, 1000, 1500, 2000]),
        (["0,5", "1,000", "1,500", "2,000"], [0.5, 1, 1.5, 2]),
        (np.float32([0.1, 0.2, 0.3, 0.7]), [0.1, 0.2, 0.3, 0.7]),
        (np.float32([0.1, 0.2, 0.3, 0.7]), np.float32([0.1, 0.2, 0.3, 0.7]).astype(float)),
        ([1 / 7, 1 / 3, 3 / 7, 2 / 3], np.float32([1 / 7, 1 / 3, 3 / 7, 2 / 3])),
        (["1", "2", "3", "-"], ["1", "2", "3", None]),
        (["3", "-", "1", "2"], [3, "-", 1, 2]),
        (["none", None, "1", "2"], ["none", "", 1, 2]),
        (["a", "NA", "b", "c"], ["a", None, "b", "c"]),
        (["a", None, "b", "c"], ["a", "NA", "b", "c"]),
        (["a", None, "missing", "c"], ["a", "", "missing", "c"]),
        (["Oslo", "Rome", "Bern", "Riga"], ["OSLO", " Rome", "bern", "Riga"]),
        (pd.date_range("2020-01-01", periods=4), [f"2020-01-0{n} 00:00:00" for n in range(1, 5)]),
    ],
)
def test_a_value_is_known_in_another_spelling(name, trained, asked):
    X = pd.DataFrame({"x": trained})
    fitted = ESTIMATORS[name]().fit(pd.concat([X] * 20), [0, 1, 0, 1] * 20)
    first, second, third, fourth = expected = output(fitted, X)
    assert first != second != third != fourth
    assert output(fitted, pd.DataFrame({"x": asked})) == expected


@pytest.mark.parametrize("name", ["tree", "joint", "hint"])
def test_later_dates_lie_beyond_the_known_ones(name):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=200)})
    fitted = ESTIMATORS[name]().fit(X, X.day > "2020-06-01")
    asked = pd.DataFrame({"day": pd.to_datetime(["1999-05-05", "2020-06-01", "2031-01-01"])})
    assert output(fitted, asked) == [False, False, True]
    assert "2020-06-01" in (fitted.to_text() if name == "tree" else str(fitted.result_))


@pytest.mark.parametrize(
    "column",
    [
        pl.Series(["1", "2", "3", "4"] * 20, dtype=pl.Categorical),
        pa.array([1, 2, 3, 4] * 20).dictionary_encode(),
    ],
)
def test_unordered_categoricals_of_other_libraries_are_labels(column):
    X = pl.DataFrame({"x": column}) if isinstance(column, pl.Series) else pa.table({"x": column})
    assert ArbogodaiClassifier().fit(X, [0, 1] * 40).n_leaves_ == 2


@pytest.mark.parametrize("name", ESTIMATORS)
@pytest.mark.parametrize("fault", ["parameter", "nominal", "target", "warning"])
def test_a_failed_fit_changes_nothing(name, fault):
    X, y = rows("floats", 0, 200)
    fitted = ESTIMATORS[name]().fit(X, y)
    before, expected = dict(vars(fitted)), output(fitted, X)
    changed = {
        "parameter": {"seed": -1},
        "nominal": {"nominal": ["z"]},
        "warning": {"time_limit": 0},
    }
    fitted.set_params(**changed.get(fault, {}))
    others = [None] * 200 if fault == "target" else np.where(y == "yes", "a", "b")
    with warnings.catch_warnings(action="error"), pytest.raises((ValueError, Warning)):
        fitted.fit(X.rename({"x": "renamed"}), others)
    assert all(vars(fitted)[key] is before[key] for key in before if key.endswith("_"))
    assert output(fitted, X) == expected
