"""Grouping of several predictors, straight from the definitions, and random instances of it."""

from collections import Counter
from itertools import combinations, product

import numpy as np
from brute_force.exact import exactly, wide_weights
from brute_force.grouping import measure

from gapless.core.data import Records
from gapless.instances.frames import column_of
from gapless.problems.grouping.crossed import CrossedProblem
from gapless.problems.grouping.side import Rules


def measure_of(name, table):
    value = measure(name, table.tolist())
    return None if value is None else float(value)


def groupings(values, rules):
    """Every allowed partition of the values, as a mapping from value to group."""
    found = [[]]
    for _ in values:
        found = [[*start, g] for start in found for g in range(max(start, default=-1) + 2)]
    for groups in found:
        group = dict(zip(values, groups, strict=True))
        scale = [group[v] for v in values if rules.ordinal and v not in (rules.floating or ())]
        runs = sum(i == 0 or g != scale[i - 1] for i, g in enumerate(scale))
        if (
            runs == len(set(scale))
            and all(group[a] == group[b] for a, b in rules.together)
            and all(group[a] != group[b] for a, b in rules.apart)
            and (not rules.unmerged or len(set(groups)) == len(values))
        ):
            yield group


class Case:
    """A random instance: sparse or complete, with or without each kind of constraint."""

    def __init__(self, seed, constrained=True):
        rng = np.random.default_rng(seed)
        self.measure = ("tschuprow", "cramer", "gk-tau", "theil-u", "tschuprow")[seed % 5]
        sizes = [[4, 3, 3], [3, 2, 3, 3], [2, 2, 2, 2, 4], [3, 4, 2], [2, 2, 5]][rng.integers(5)]
        grid = np.array(list(product(*map(range, sizes))))
        kept = rng.random(len(grid)) < rng.choice([0.1, 0.3, 1])
        diagonal = np.arange(max(sizes))[:, None] % sizes
        self.rows = np.vstack([grid[kept], diagonal])
        self.weights = np.ceil(rng.exponential(size=len(self.rows)) ** rng.choice([1, 3]) * 3)
        self.values = [list(range(size)) for size in sizes]
        self.rules = [Rules()] * len(sizes)
        self.shape, self.min_share, self.min_cell = Rules(), 0.0, 0.0
        self.exact = False
        if constrained:
            self._constrain(rng, sizes)

    def widened(self, seed, ratio):
        """With weights whose total is up to `ratio` times the least, judged in exact arithmetic."""
        rng = np.random.default_rng(seed)
        large = np.floor(ratio ** rng.choice([0.4, 0.6, 1]) / self.weights.sum() / 2) + 1
        parity = self.rows[:, [0, 1, -1]].sum(1) % 2 == 0
        self.weights = [
            self.weights * np.where(self.rows[:, -1] == seed % 2, large, 1),
            self.weights * wide_weights(rng, len(self.rows), large),
            self.weights + large,
            self.weights + large * parity,
        ][rng.integers(4)]
        self.min_share *= 1.01
        self.exact = True
        return self

    def _constrain(self, rng, sizes):
        def pairs(size):
            return [rng.choice(size, 2, replace=False).tolist()] * (rng.random() < 0.1)

        def limits(largest):
            size = int(rng.integers(2, largest))
            return [{}, {}, {}, {"most": size}, {"fewest": size, "most": size}][rng.integers(5)]

        self.rules = [
            Rules(
                ordinal=rng.random() < 0.3,
                floating=[int(rng.integers(size))] * (rng.random() < 0.3),
                together=pairs(size),
                apart=pairs(size),
                unmerged=rng.random() < 0.04,
                **(limits(4) if index == len(sizes) - 1 else {}),
            )
            for index, size in enumerate(sizes)
        ]
        self.shape = Rules(**limits(7))
        self.min_share = float(rng.choice([0, 0, 0, 0.05, 0.15]))
        self.min_cell = float(rng.choice([0, 0, 0, 1, 4]))

    def problem(self):
        *predictors, target = (column_of(f"v{j}", each) for j, each in enumerate(self.rows.T))
        records = Records(tuple(predictors), target, np.arange(len(self.rows)), self.weights)
        return CrossedProblem(
            records,
            self.measure,
            self.rules[:-1],
            self.rules[-1],
            shape=self.shape,
            min_share=self.min_share,
            min_cell=self.min_cell,
        )

    def value(self, groups):
        """The measure for a mapping per variable, or None if the table breaks a rule."""
        cells = Counter()
        weights = exactly(self.weights) if self.exact else self.weights
        for row, weight in zip(self.rows.tolist(), weights, strict=True):
            *combination, col = (group[value] for group, value in zip(groups, row, strict=True))
            cells[tuple(combination), col] += weight
        rows, cols = map(set, zip(*cells, strict=True))
        table = np.array([[cells[row, col] for col in cols] for row in rows])
        for size, rules in zip(table.shape, (self.shape, self.rules[-1]), strict=True):
            if not rules.fewest <= size <= (rules.most or size):
                return None
        are_classes = self.measure == "information-value" and len(self.values[-1]) == 2
        least = min(*table.sum(1), *table.sum(0)[: 0 if are_classes else None]) / table.sum()
        if least < self.min_share - 1e-12 or table.min() < self.min_cell:
            return None
        return measure_of(self.measure, table)

    def optimum(self):
        every = product(*map(list, map(groupings, self.values, self.rules)))
        return max((v for v in map(self.value, every) if v is not None), default=None)

    def greedy(self):
        """The unconstrained greedy's value."""
        groups = [{value: value for value in values} for values in self.values]
        now = self.value(groups)
        while True:
            best, chosen = -1, None
            for side, group in enumerate(groups):
                for kept, gone in combinations(sorted(set(group.values())), 2):
                    merged = {v: kept if g == gone else g for v, g in group.items()}
                    trial = [*groups[:side], merged, *groups[side + 1 :]]
                    if (value := self.value(trial)) is not None and value > best + 1e-11:
                        best, chosen = value, trial
            if best < now - 1e-11:
                return now
            now, groups = best, chosen
