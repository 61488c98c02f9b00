"""The search, which raises the bound, in turns with a walk that lowers the best value."""

from gapless.exact.coloring.turns import MILLISECOND, Work, in_turns, run, until
from gapless.exact.hierarchy.search import Search
from gapless.exact.hierarchy.tables import pass_cost
from gapless.heuristics.hierarchy.hint import hint
from gapless.heuristics.hierarchy.rebuilding import rebuilt
from gapless.problems.budget import Budget
from gapless.problems.hierarchy.model import Hierarchy
from gapless.problems.hierarchy.problem import Decomposition
from gapless.problems.incumbent import Incumbent

_HEAD_START = 300 * MILLISECOND


def auto(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> None:
    if best.solution is None and (first := hint(problem, budget)):
        best.offer(first)
    if not problem.relaxed:
        methods = in_turns(Search(problem, best, budget).work(), _walk(problem, best, budget))
        run(until(lambda: best.closed, methods), budget)


def _walk(problem: Decomposition, best: Incumbent[Hierarchy], budget: Budget) -> Work:
    cost = 3 * problem.size * pass_cost(problem.examples)
    yield _HEAD_START + 10 * cost
    failures = 0
    for found in rebuilt(problem, best.solution, budget):
        better = found and (best.value is None or found.cells < best.value) and best.offer(found)
        failures = 0 if better else failures + 1
        # The longer it fails, the more of the time goes to the proof.
        yield cost * min(8, 1 + failures // 200)
