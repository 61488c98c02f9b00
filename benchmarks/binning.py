"""CategoryGrouper beside optbinning, as Markdown tables. It needs `pip install optbinning`.

    python benchmarks/binning.py --data DIR [SECTION ...]

DIR holds data/credit and data/records. Held-out AUC is that of a logistic regression on the coded
columns, over stratified five-fold splits. Times are CPU seconds a fit, on one thread.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from optbinning import BinningProcess, OptimalBinning
from printing import header, row
from sklearn import datasets
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import OneHotEncoder
from threadpoolctl import threadpool_limits

import gapless
from gapless.problems.grouping.trend import trend_of

CREDIT = ("german", "credit_data", "lending_club")
# The default's constants were not chosen on these.
RECORDS = ("titanic", "vote", "tic_tac_toe", "kr_vs_kp", "mushroom")
RANDOM_VALUES = 3000
# The least share of optbinning's prebins, and so of its bins.
MIN_SHARE = 0.05


def read(path):
    """The columns, and whether each record has the rarer class."""
    X = pd.read_csv(path)
    y = X.pop(X.columns[-1])
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object))
    return X, (y == y.value_counts().idxmin()).to_numpy(int)


def credit_sets(options):
    return {name: read(options.data / f"data/credit/{name}.csv.gz") for name in CREDIT}


def simulated(rows, zips=0):
    """A slope, a bend, a step, labels, informative gaps and noise, and perhaps zip codes."""
    random = np.random.default_rng(rows + zips)
    x, label = random.normal(size=(8, rows)), random.integers(12, size=rows)
    odds = 0.7 * x[0] + 0.3 * x[1] ** 2 + 0.8 * (x[2] > 0.6) + random.normal(0, 0.5, 12)[label]
    X = pd.DataFrame(x.T).add_prefix("x").assign(label=pd.Series(label.astype(str)).radd("l"))
    X.loc[x[3] > 1, "x4"] = np.nan
    odds += 0.5 * x[3] - 2
    if zips:
        sizes = random.lognormal(size=zips)
        code = random.choice(zips, rows, p=sizes / sizes.sum())
        X["zip"] = [f"z{each}" for each in code]
        odds += random.normal(size=zips)[code]
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object))
    return X, (random.logistic(size=rows) < odds).astype(int)


def with_gapless(X, y):
    grouper = gapless.CategoryGrouper(workers=1).fit(X, y)
    return lambda X, output: grouper.set_params(output=output).transform(X)


def with_optbinning(X, y):
    labels = list(X.select_dtypes(exclude="number"))
    process = BinningProcess(list(X), categorical_variables=labels).fit(X, y)
    metrics = {"woe": "woe", "codes": "indices"}
    return lambda X, output: process.transform(X, metrics[output], metric_missing="empirical")


def held_out(fit, X, y, repeats, outputs=("woe", "codes")):
    """The mean AUC for each output, with codes one-hot coded, and then the mean time."""
    fit(X[::5], y[::5])  # Leaves imports and compilation out of the times.
    folds, figures = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0), []
    for train, test in folds.split(X, y):
        started = time.process_time()
        transform = fit(X.iloc[train], y[train])
        seconds, aucs = time.process_time() - started, []
        for output in outputs:
            coded = np.asarray(transform(X, output))
            coded = OneHotEncoder().fit_transform(coded) if output == "codes" else coded
            model = LogisticRegression(max_iter=2000).fit(coded[train], y[train])
            aucs.append(roc_auc_score(y[test], model.decision_function(coded[test])))
        figures.append([*aucs, seconds])
    return np.mean(figures, axis=0)


def compare(title, sets, options):
    names = [f"{figure}, {who}" for figure in ("WoE", "One-hot", "Fit (s)") for who in WHO]
    header(title, "Data", *names, "Times as fast")

    def report(name, figures):
        aucs, seconds = figures[:, :2].T.flat, figures[:, 2]
        cells = [*(f"{each:.4f}" for each in aucs), *(f"{each:.3f}" for each in seconds)]
        row(name, *cells, f"{seconds[1] / seconds[0]:.0f}")

    found = []
    for name, (X, y) in sets.items():
        found.append(np.array([held_out(fit, X, y, options.repeats) for fit in WHO.values()]))
        report(name, found[-1])
    report("Mean", np.mean(found, axis=0))


def credit(options):
    compare("Held-out AUC on credit data", credit_sets(options), options)


def others(options):
    sets = {name: read(options.data / f"data/records/{name}.csv") for name in RECORDS}
    X, y = datasets.load_breast_cancer(return_X_y=True, as_frame=True)
    sets["breast cancer"] = X, y.to_numpy()
    sets |= {f"simulated, {rows:,} rows": simulated(rows) for rows in (500, 10_000)}
    sets |= {f"the same, {zips:,} zip codes": simulated(10_000, zips) for zips in (300, 3000)}
    compare("Held-out AUC on other data", sets, options)


def random_column(options):
    names = [f"{figure}, {who}" for who in WHO for figure in ("Change in AUC", "Fit (s)")]
    header(f"With a random column of {RANDOM_VALUES:,} values", "Data", *names)
    for name, (X, y) in credit_sets(options).items():
        codes = np.random.default_rng(0).integers(RANDOM_VALUES, size=len(y))
        noisy, cells = X.assign(random=pd.Series([f"v{c}" for c in codes], dtype=object)), []
        for fit in WHO.values():
            before, _ = held_out(fit, X, y, options.repeats, ["woe"])
            after, seconds = held_out(fit, noisy, y, options.repeats, ["woe"])
            cells += [f"{after - before:+.4f}", f"{seconds:.3f}"]
        row(name, *cells)


def information_value(options):
    """Missing values are left out, since optbinning does not optimize their bin."""
    title = "Information value with optbinning's prebins, least share and trend"
    header(title, "Data", "Column", "Trend", *WHO, "Status")
    for name, (X, y) in credit_sets(options).items():
        for column, cells in X.items():
            x, classes = cells.dropna().to_numpy(), y[cells.notna()]
            theirs, trend, prebins = optbinning_on(x, classes)
            ours, status = 0.0, "one prebin"
            if len(prebins.categories) > 1:
                grouper = gapless.CategoryGrouper(
                    "information-value", min_share=MIN_SHARE, trend=trend, workers=1
                )
                result = grouper.fit(pd.DataFrame({column: prebins}), classes).results_[column]
                ours, status = result.value, result.status
            row(name, column, trend or "", f"{ours:.6f}", f"{theirs:.6f}", status)
            assert ours >= theirs - 1e-9, f"less information value in {column}"


class Recorded(OptimalBinning):
    """optbinning keeps no record of its prebins' cuts."""

    def _fit_optimizer(self, splits, *counts):
        self.candidates = splits
        return super()._fit_optimizer(splits, *counts)


def optbinning_on(x, y):
    """Its information value, the trend of its bins, and each record's prebin."""
    is_labels = x.dtype == object
    binning = Recorded(dtype="categorical" if is_labels else "numerical").fit(x, y)
    table = binning.binning_table
    table.build()
    counts = np.column_stack([table.n_nonevent, table.n_event])[:-2].astype(float)
    if is_labels:
        x = pd.Index(binning._categories).get_indexer(x)
    prebins = np.digitize(x, binning.candidates, right=is_labels)
    trend = None if is_labels else trend_of(counts, "best", 0)
    return table.iv, trend, pd.Categorical(prebins, ordered=True)


WHO = {"Gapless": with_gapless, "optbinning": with_optbinning}
SECTIONS = {"credit": credit, "others": others, "random": random_column, "iv": information_value}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--repeats", type=int, default=2, help="of the five folds")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; default: all")
    chosen = parser.parse_args()
    with threadpool_limits(1):
        for section in chosen.sections or SECTIONS:
            SECTIONS[section](chosen)
