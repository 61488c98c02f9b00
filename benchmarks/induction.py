"""Arbogodai trees beside scikit-learn's pruned tree, and proofs for crossed predictors.

    python benchmarks/induction.py --data DIR [SECTION ...]

DIR holds data/records and reference/grouping_options.csv.
"""

import argparse
import csv
import shlex
import time
from pathlib import Path

import numpy as np
import pandas as pd
from printing import table
from sklearn import datasets
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.tree import DecisionTreeClassifier

import gapless

SHARED = [
    "car",
    "nursery",
    "nursery_tenth",
    "tic_tac_toe",
    "vote",
    "splice",
    "kr_vs_kp",
    "mushroom",
]
NUMERIC = ("iris", "wine", "breast_cancer")
FOLDS = KFold(10, shuffle=True, random_state=0)
INNER_FOLDS = KFold(5, shuffle=True, random_state=0)
CROSSINGS = [
    ("car", None),
    ("nursery", None),
    ("nursery", "parents,has_nurs,form,children,housing,finance,social"),
    ("tic_tac_toe", None),
    ("vote", None),
    ("mushroom", None),
    ("mushroom", "cap-shape,cap-color,gill-color,population,habitat"),
    ("kr_vs_kp", None),
    ("splice", ",".join(f"POS{place}" for place in range(28, 36))),
]
NOISE = [(5, 5, 5, 4), (8, 8, 4), (10, 10, 2), (3, 3, 3, 3, 3, 3, 3, 3), (3, 4, 14)]


def records(folder, name):
    return pd.read_csv(folder / f"data/records/{name}.csv", dtype=str, keep_default_na=False)


def arbogodai(X, y):
    model = gapless.ArbogodaiClassifier().fit(X, y)
    return model, model.n_leaves_


def pruned_cart(X, y):
    """Cost-complexity pruning, with the strength cross-validated along the tree's own path."""
    tree = DecisionTreeClassifier(random_state=0)
    path = tree.cost_complexity_pruning_path(X, y).ccp_alphas.clip(0)
    # The strongest comes first, so that ties go to the smaller tree.
    strengths = np.unique(np.quantile(path, np.linspace(0, 1, 12)))[::-1]
    model = GridSearchCV(tree, {"ccp_alpha": strengths}, cv=INNER_FOLDS).fit(X, y)
    return model, model.best_estimator_.get_n_leaves()


def cross_validated(fit, X, y):
    """The mean accuracy, leaves and seconds of a fit."""
    figures = []
    for train, test in FOLDS.split(X):
        started = time.perf_counter()
        model, leaves = fit(X.take(train, axis=0), y[train])
        seconds = time.perf_counter() - started
        figures.append((100 * model.score(X.take(test, axis=0), y[test]), leaves, seconds))
    return np.mean(figures, axis=0)


def tree_problems(folder):
    for name in SHARED:
        frame = records(folder, name)
        yield name, frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy()
    for name in NUMERIC:
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, X, y.to_numpy()
    random = np.random.default_rng(0)
    car = records(folder, "car")
    y = car.iloc[:, -1].to_numpy()
    redrawn = np.where(random.random(len(y)) < 0.2, random.choice(np.unique(y), len(y)), y)
    yield "car, 20% of classes redrawn", car.iloc[:, :-1], redrawn
    yield "car, classes shuffled", car.iloc[:, :-1], random.permutation(y)


def trees(folder):
    def rows():
        for name, X, y in tree_problems(folder):
            ours = cross_validated(arbogodai, X, y)
            theirs = cross_validated(pruned_cart, pd.get_dummies(X).to_numpy(np.float32), y)
            pairs = zip(ours, theirs, (".2f", ".1f", ".2f"), strict=True)
            yield [name, *(format(each, form) for *pair, form in pairs for each in pair)]

    kinds = ("Accuracy %", "Leaves", "Fit s")
    table("Trees", ["Data", *(cell for kind in kinds for cell in (kind, "scikit-learn"))], rows())


def proof(name, data, **options):
    started = time.perf_counter()
    result = gapless.group(data, **options)
    seconds = time.perf_counter() - started
    values = (result.heuristic.value, result.exact.value, result.exact.bound)
    return [name, *(f"{value:.6f}" for value in values), result.status, f"{seconds:.2f}"]


def crossed(folder):
    def rows():
        for name, predictors in CROSSINGS:
            frame = records(folder, name)
            chosen = predictors.split(",") if predictors else list(frame.columns[:-1])
            yield proof(f"{name}, {len(chosen)} predictors", frame, rows=chosen)
        for sizes in NOISE:
            frame = pd.DataFrame(
                np.random.default_rng(0).integers(sizes, size=(10_000, len(sizes)))
            )
            frame = frame.add_prefix("v")
            name = f"noise {'x'.join(map(str, sizes[:-1]))} against {sizes[-1]}"
            yield proof(name, frame, rows=list(frame.columns[:-1]))

    table("Crossed predictors", ["Input", "Greedy", "Best", "Bound", "Status", "Seconds"], rows())


def reference(folder):
    def rows():
        with (folder / "reference/grouping_options.csv").open() as file:
            for row in csv.DictReader(file):
                if row["file"].startswith("records/"):
                    _, predictors, _, target = shlex.split(row["options"])
                    path = folder / "data" / row["file"]
                    result = gapless.group(path, rows=predictors, cols=target)
                    yield [row["file"], row["value"], f"{result.value:.12f}", result.status]

    table("Reference values", ["Input", "Reference", "Found", "Status"], rows())


SECTIONS = {"reference": reference, "crossed": crossed, "trees": trees}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(SECTIONS)}; default: all")
    arguments = parser.parse_args()
    # Compiles or loads the kernels, so that no timing includes that.
    gapless.group("car", rows="buying,persons,safety")
    gapless.induce("car")
    for section in arguments.sections or SECTIONS:
        SECTIONS[section](arguments.data)
