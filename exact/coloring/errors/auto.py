"""The fewest errors with k colors: annealing, the colorer, search and CP-SAT in turns."""

from itertools import count

import numpy as np

from gapless.core.budget import Budget
from gapless.core.data import Codes
from gapless.core.incumbent import Incumbent
from gapless.exact.coloring.auto import narrow
from gapless.exact.coloring.bracket import MAX_DENSE_ORDER, Bracket
from gapless.exact.coloring.errors.reduction import ReducedMatrix
from gapless.exact.coloring.errors.russian_dolls import by_dolls
from gapless.exact.turns import MILLISECOND, Work, in_turns, run, until
from gapless.heuristics.coloring.annealing import anneal
from gapless.problems.coloring.problem import FewestErrors

_SECOND = 1000 * MILLISECOND
_LEAST_SWEEPS = 20
# The share of the runs that start from the best coloring, and the lowest starting heat, in errors.
_FROM_BEST, _COLDEST = 0.3, 0.3


def auto(problem: FewestErrors, best: Incumbent[Codes], budget: Budget) -> None:
    reduced = ReducedMatrix.started(problem, best)
    methods = (by_dolls, _by_annealing, _by_coloring, _by_cpsat)
    work = in_turns(*(method(reduced, best, budget) for method in methods))
    run(until(lambda: best.closed, work), budget)


def _by_annealing(reduced: ReducedMatrix, best: Incumbent[Codes], budget: Budget) -> Work:
    """Runs from random colorings and from the best one, mostly short and now and then long."""
    matrix, random = reduced.matrix, np.random.default_rng(budget.seed)
    hottest = np.sqrt(np.square(matrix.counts).sum() / matrix.width)
    spent = 0
    yield 2 * MILLISECOND
    for attempt in count(1):
        sweeps = _LEAST_SWEEPS * (attempt & -attempt)  # times 1, 2, 1, 4, 1, 2, 1, 8, ...
        start = random.integers(reduced.k, size=matrix.width, dtype=np.int32)
        if random.random() < _FROM_BEST:
            start = reduced.colors(best)
        heat = float(np.exp(random.uniform(np.log(_COLDEST), np.log(hottest + 1))))
        seed = int(random.integers(2**62))
        found = anneal(matrix, start, reduced.k, heat, sweeps, seed, budget.flag)
        reduced.offer(found, best)
        cost = sweeps * (reduced.k + 4) * (3 * len(matrix.rows) + 20 * matrix.width)
        spent += cost
        yield (cost + 200_000) * min(8, 1 + spent // (100 * MILLISECOND))


def _by_coloring(reduced: ReducedMatrix, best: Incumbent[Codes], budget: Budget) -> Work:
    """Whether no errors at all are possible is a question for the exact colorer."""
    matrix = reduced.matrix
    yield 5 * MILLISECOND
    if not matrix.consistent or matrix.width > MAX_DENSE_ORDER:
        return
    bracket = Bracket(
        matrix.conflicts(),
        np.arange(matrix.width, dtype=np.int32),
        reduced.k,
        lambda colors: reduced.offer(colors % np.int32(reduced.k), best),
        lambda *_: best.prove(1, "a conflict graph that needs more colors"),
    )
    yield from until(lambda: bracket.closed() or bool(best.bound), narrow(bracket, budget))


def _by_cpsat(reduced: ReducedMatrix, best: Incumbent[Codes], budget: Budget) -> Work:
    # Paying ahead lets quicker methods make the import and the model needless.
    yield _SECOND // 8 + 5000 * len(reduced.matrix.rows) * reduced.k
    from gapless.exact.coloring.errors.cpsat import MAX_CLAUSES, ErrorsModel

    model, seconds = ErrorsModel(reduced), 1
    if model.clauses <= MAX_CLAUSES:
        yield from model.build()
        while True:
            bound = model.solve(best, budget, seconds)
            # It starts afresh each time, so it gets long turns, and most of them while it leads.
            yield seconds * _SECOND // 8 if bound == best.bound else seconds * _SECOND * 8
            seconds *= 4
