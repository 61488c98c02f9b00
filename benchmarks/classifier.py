"""HierarchyClassifier beside plain HINT and scikit-learn's HistGradientBoosting.

    python benchmarks/classifier.py [SECTION ...]

All data are built in or generated. Times are CPU seconds on one thread.
"""

import argparse
import time

import numpy as np
import pandas as pd
from printing import header, row
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier
from threadpoolctl import threadpool_limits

import gapless
from gapless.instances.builtin import builtin_path
from gapless.instances.generators.hierarchy import planted_truth

# The method's constants were chosen on seeds below 20.
SEEDS = range(100, 105)
SHARES = {"nursery": (0.02, 0.05, 0.1, 0.2), "car": (0.1, 0.2, 0.4)}
# Attributes, their number of values, and training rows.
PLANTED = [(8, 3, 300), (10, 2, 400), (10, 3, 1000), (8, 4, 1500), (12, 3, 2000)]
NOISE = 0.05
# Out of the way, so that a busy machine gives the same errors.
TIME_LIMIT = 600
LEARNERS = {
    "Default": lambda: gapless.HierarchyClassifier(time_limit=TIME_LIMIT),
    "HINT": lambda: gapless.HierarchyClassifier("hint", time_limit=TIME_LIMIT),
    "Boosting": lambda: HistGradientBoostingClassifier(random_state=0),
}


def records(name):
    frame = pd.read_csv(builtin_path(name), dtype="category", keep_default_na=False)
    return frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy(str)


def splits(X, y, share, seeds=SEEDS, noise=0.0):
    """Random training rows, with a share of wrong labels, and all other rows as they are."""
    for seed in seeds:
        random = np.random.default_rng(seed)
        train, test = np.split(random.permutation(len(y)), [round(share * len(y))])
        yield X.iloc[train], with_noise(y[train], noise, random), X.iloc[test], y[test]


def with_noise(y, share, random):
    classes, codes = np.unique(y, return_inverse=True)
    wrong = random.choice(len(y), round(share * len(y)), replace=False)
    codes[wrong] += random.integers(1, len(classes), len(wrong))
    return classes[codes % len(classes)]


def samples():
    for name, shares in SHARES.items():
        for share in shares:
            yield f"{name} {share:.0%}", splits(*records(name), share)
    for name in ("monk1", "monk2", "monk3"):
        yield name, [(*records(f"{name}_train"), *records(f"{name}_test"))]


def planted_splits(attributes, values, rows):
    for seed in SEEDS[:3]:
        shape = (values,) * attributes
        chosen = np.random.default_rng(seed).permutation(values**attributes)[: rows + 5000]
        codes = np.stack(np.unravel_index(chosen, shape), axis=1)
        y = planted_truth(attributes, values, seed).classify(codes)
        X = pd.DataFrame(codes).astype("category")
        yield from splits(X, y, rows / len(y), [seed], NOISE)


def noisy():
    for attributes, values, rows in PLANTED:
        title = f"{attributes} attributes of {values} values, {rows:,} rows"
        yield title, planted_splits(attributes, values, rows)
    for name, share in (("nursery", 0.05), ("car", 0.2)):
        yield f"{name} {share:.0%}", splits(*records(name), share, SEEDS[:3], NOISE)


def others():
    for name in ("vote", "tic_tac_toe", "splice"):
        yield name, splits(*records(name), 2 / 3, SEEDS[:3])
    for name in ("iris", "breast_cancer", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name, splits(X, y.to_numpy(), 2 / 3, SEEDS[:1])


def measure(learner, cases):
    """The mean error in percent, and each fit's CPU seconds."""
    errors, seconds = [], []
    for X, y, X_test, y_test in cases:
        started = time.process_time()
        model = LEARNERS[learner]().fit(X, y)
        seconds.append(time.process_time() - started)
        errors.append(100 * (1 - model.score(X_test, y_test)))
    return np.mean(errors), seconds


def report(title, rows, peers):
    names = ["Data", *(f"{name} errors (%)" for name in ("Default", *peers))]
    names += ["Mean fit (s)", "Longest fit (s)"]
    header(title, *names)
    for name, cases in rows:
        cases = list(cases)
        errors, seconds = measure("Default", cases)
        cells = [f"{each:.2f}" for each in (errors, *(measure(peer, cases)[0] for peer in peers))]
        cells += [f"{np.mean(seconds):.1f}", f"{max(seconds):.1f}"]
        row(name, *cells)


SECTIONS = {
    "samples": ("Small samples", samples, ("HINT", "Boosting")),
    "noisy": ("5% wrong labels", noisy, ("Boosting",)),
    "others": ("Data without a hierarchy", others, ("Boosting",)),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="|".join(SECTIONS), default=list(SECTIONS))
    sections = parser.parse_args().sections
    # The first fits compile the kernels.
    for method in ("joint", "hint"):
        gapless.HierarchyClassifier(method, effort=0.01).fit(*records("monk1_train"))
    with threadpool_limits(1):
        for section in sections:
            title, rows, peers = SECTIONS[section]
            report(title, rows(), peers)


if __name__ == "__main__":
    main()
