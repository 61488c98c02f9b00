"""What holds for every result: valid solutions, figures that agree, and a true witness."""

import math
from dataclasses import asdict
from typing import Any

from gapless.core.errors import InvalidSolutionError, listed
from gapless.core.gap import Gap
from gapless.core.incumbent import Incumbent
from gapless.core.problem import tolerance, value_of
from gapless.core.result import KNOWN_FORMATS, ExactRun, HeuristicRun
from gapless.verification.audit import Audit, Claim, FalseClaimError, agrees

_FURTHER_FINDINGS = {"permutations", "bootstrap"}


def check_agreement(audit: Audit, title: str | None = None) -> None:
    """A part may have a `title` of its own."""
    result, problem = audit.result, audit.problem
    stated = result.problem, result.sense, result.objective, result.title
    actual = (
        problem.key().partition("/")[0],
        problem.sense,
        problem.objective,
        title or problem.title,
    )
    for name, given, true in zip(
        ("problem", "sense", "objective", "title"), stated, actual, strict=True
    ):
        audit.expect(given == true, f"the {name} is {true!r}, not {given!r}")
    audit.expect(result.format in KNOWN_FORMATS, f"there is no format {result.format}")
    audit.expect(problem.provable or result.exact is None, "this problem has no exact side")
    for name, side in (("heuristic", result.heuristic), ("exact", result.exact)):
        if side is not None:
            audit.solution = _checked_solution(audit, f"the {name} solution", side)
    _check_figures(audit)
    _check_status(audit)


def claim_bound(audit: Audit) -> None:
    """The bound, or infeasibility, is checked if that takes no search, and claimed otherwise."""
    exact = audit.result.exact
    if exact is None:
        return
    witnessed = _witnessed_bound(audit, exact)
    if exact.witness is not None and witnessed is None and not audit.verdict.mismatches:
        audit.unchecked("the witness, which this problem cannot check")
    if audit.result.status == "infeasible":
        audit.claims.append(Claim("no solution exists", _is_infeasible))
    elif (bound := exact.bound) is not None:
        sources = {"the objective's range": audit.problem.plain_bound(), "its witness": witnessed}
        for source, shown in sources.items():
            if shown is not None and not audit.beats(shown, bound):
                audit.checked(f"the bound {bound:.12g} follows from {source}")
                return
        if witnessed is not None:
            audit.mismatch(f"the witness proves {witnessed:.12g}, not {bound:.12g}")
        audit.claims.append(_bound_claim(audit, bound))


def _bound_claim(audit: Audit, bound: float) -> Claim:
    def follows(best: Incumbent[Any]) -> bool:
        if audit.beats(best.value, bound):
            raise FalseClaimError(f"a solution of value {best.value:.12g}")
        return best.closed or (best.bound is not None and not audit.beats(best.bound, bound))

    return Claim(f"no solution beats the bound {bound:.12g}", follows)


def _is_infeasible(best: Incumbent[Any]) -> bool:
    if best.value is not None:
        raise FalseClaimError(f"a solution of value {best.value:.12g}")
    return best.infeasible


def _witnessed_bound(audit: Audit, exact: ExactRun) -> float | None:
    if (witness := exact.witness) is None:
        return None
    bound: float | None = audit.attempt(
        "the witness", lambda: audit.problem.witnessed_bound(witness)
    )
    return bound


def _checked_solution(audit: Audit, name: str, side: HeuristicRun) -> Any:
    audit.expect(0 <= side.seconds < math.inf, f"{name} cannot have taken {side.seconds} s")
    described, stated = side.solution, side.value
    if described is None or stated is None:
        audit.expect(described is None and stated is None, f"{name} or its value is missing")
        return None

    def scored() -> Any:
        solution = audit.problem.parse(described)
        value = value_of(audit.problem, solution)
        if not abs(value - stated) <= tolerance(value, stated):
            raise InvalidSolutionError(f"it scores {value:.12g}, not {stated:.12g}")
        if unknown := described.keys() - audit.problem.describe(solution).keys():
            audit.unchecked(f"the fields {listed(sorted(unknown))} of {name}")
        audit.checked(f"{name} meets the constraints and scores {value:.12g}")
        return solution

    return audit.attempt(name, scored)


def _check_figures(audit: Audit) -> None:
    quick, exact, gap = audit.result.heuristic, audit.result.exact, None
    if exact is not None:
        audit.expect(exact.bound is None or math.isfinite(exact.bound), "the bound is no number")
        audit.expect(not audit.beats(exact.value, exact.bound), "the best value beats the bound")
    if quick and exact and quick.value is not None:
        audit.expect(
            exact.value is not None and not audit.beats(quick.value, exact.value),
            "the heuristic's solution is better than the best one known",
        )
        gap = Gap.between(quick.value, exact.value, exact.bound)
    stated, actual = (each and asdict(each) for each in (audit.result.gap, gap))
    audit.expect(agrees(stated, actual), "the gap does not follow from the values and the bound")


def _check_status(audit: Audit) -> None:
    result, status = audit.result, audit.result.status
    bound = result.exact.bound if result.exact else None
    found = result.value is not None
    audit.expect(found == (status in ("optimal", "feasible")), f"the status cannot be {status}")
    met = found and bound is not None and not audit.beats(bound, result.value)
    if status == "optimal":
        audit.expect(met, "the status is optimal, but the bound does not meet the value")
    elif status == "infeasible":
        audit.expect(result.exact and bound is None, "an infeasible run needs a proof and no bound")
    if audit.problem.enumerates:
        audit.expect(
            result.count is not None and result.complete == (status in ("optimal", "infeasible")),
            "a listing has a count, and is complete exactly if it is proven",
        )
    else:
        audit.expect(result.count is None and result.complete is None, "nothing was to be counted")
    proven = status in ("optimal", "infeasible")
    # Parts and further findings can be left unfinished beside a proof.
    alone = not (result.parts or audit.prefix or result.details.keys() & _FURTHER_FINDINGS)
    audit.expect(not (proven and alone and result.stopped), f"an {status} run was not stopped")
    proven_ranks = sum(part.status == "optimal" for part in result.parts)
    ranks_open = audit.problem.ranks > max(proven_ranks, 1) and not audit.prefix
    unfinished = result.stopped or result.complete is False or ranks_open
    audit.expect(proven or unfinished or not met, "the bound meets the value, so it is optimal")
