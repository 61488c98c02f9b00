"""The claims of `group`: what it keeps, a frontier's shapes, a permutation test, a bootstrap."""

from contextlib import suppress
from functools import partial

from gapless.commands.group import Group
from gapless.commands.group_bootstrap import bootstrap
from gapless.commands.group_frontier import frontier_shapes
from gapless.commands.group_options import group_counts
from gapless.commands.group_permutations import p_interval, permutation_test
from gapless.core.budget import Budget
from gapless.core.errors import InvalidSolutionError
from gapless.core.problem import Json
from gapless.problems.grouping.retained import chi2_share
from gapless.registry import SolverSide
from gapless.solving.solve import solve
from gapless.solving.solvers import solver_name
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit, FalseClaimError, Repetition, agrees, is_count


def examine_grouping(audit: Audit, command: Group) -> None:
    claim_bound(audit)
    _examine_share(audit)
    if command.frontier:
        _examine_frontier(audit, command)
    if (test := audit.take("permutations")) is not None:
        _examine_permutations(audit, command, test)
    if (found := audit.take("bootstrap")) is not None:
        _examine_bootstrap(audit, command, found)


def _examine_share(audit: Audit) -> None:
    if audit.solution is not None:
        audit.expect_detail("chi2_share", chi2_share(audit.problem, audit.solution))


def _examine_frontier(audit: Audit, command: Group) -> None:
    whole = audit.result
    shapes = frontier_shapes(audit.problem, group_counts(command.max_shape or (None, None)))
    stated = [part.details.get("shape") for part in whole.parts]
    if not agrees(stated, [list(shape) for shape in shapes]):
        raise InvalidSolutionError("the frontier must have each of its shapes once, in order")
    for shape, result in zip(shapes, whole.parts, strict=True):
        part = audit.add_part(result, audit.problem.with_shape(*shape))
        part.take("shape")
        check_agreement(part)
        claim_bound(part)
        _examine_share(part)
        _compare(audit, part)
        _compare(part, audit)


def _compare(audit: Audit, other: Audit) -> None:
    """The other's solution, if it is one here too, must not beat what is claimed here."""
    exact = audit.result.exact
    if exact and other.solution is not None:
        with suppress(InvalidSolutionError):
            value = audit.problem.score(other.solution)
            possible = audit.result.status != "infeasible" and not audit.beats(value, exact.bound)
            source = other.prefix.rstrip(": ") or "the whole"
            audit.expect(possible, f"the solution of {source} beats the bound, with {value:.12g}")


def _examine_permutations(audit: Audit, command: Group, test: Json) -> None:
    draws, reaching, undecided = (test[key] for key in ("draws", "reaching", "undecided"))
    if not (
        all(map(is_count, (draws, reaching, undecided)))
        and reaching + undecided <= draws == command.permutations
        and agrees(test["p"], p_interval(draws, reaching, undecided))
        and audit.result.value is not None
    ):
        raise InvalidSolutionError("the figures of the permutation test do not agree")
    if (audit.result.exact is None) != (str(command.exact).lower() == "none"):
        raise InvalidSolutionError("the test's statistic is not that of the solvers in its options")
    statement = f"the p-value lies between {test['p'][0]:.6g} and {test['p'][1]:.6g}"
    quick = audit.result.heuristic
    heuristic = {"name": quick.solver, "parameters": quick.parameters} if quick else "none"
    if (
        audit.result.exact is None
        and quick
        and quick.solver not in command.solver_names("heuristic")
    ):
        audit.unchecked(f"{statement}: it rests on a plug-in, which `verify` does not run")
        return

    def repeats(budget: Budget) -> bool:
        budget.seed = command.seed
        by_heuristic = partial(solve, heuristic=heuristic, exact="none")
        again = permutation_test(audit.problem, audit.result, draws, budget, by_heuristic)
        least, most = again["reaching"], again["reaching"] + again["undecided"]
        if least > reaching + undecided or most < reaching:
            raise FalseClaimError(f"that {least:,} draws reach the result")
        return bool(reaching <= least and most <= reaching + undecided)

    audit.repetitions.append(Repetition(statement, repeats))


def _examine_bootstrap(audit: Audit, command: Group, found: Json) -> None:
    if not agrees(found["draws"], command.bootstrap):
        raise InvalidSolutionError("the bootstrap's draws are not those in its options")
    statement = "the bootstrap's shares"
    side: SolverSide = "exact" if audit.result.exact else "heuristic"
    solver = solver_name(getattr(command, side) or "auto")
    if solver not in ("auto", *command.solver_names(side)):
        audit.unchecked(f"{statement}: they rest on a plug-in, which `verify` does not run")
        return
    if found["unfinished"]:
        audit.unchecked(f"{statement}: a stopped bootstrap does not repeat")
        return

    def repeats(budget: Budget) -> bool:
        budget.seed = command.seed
        again = bootstrap(audit.problem, command, budget)
        # Of groupings that tie, another release or other workers may choose another.
        alike = audit.repeatable and audit.result.provenance.get("workers") == budget.workers
        if alike and not again["unfinished"] and not agrees(found, again):
            raise FalseClaimError("other shares")
        return agrees(found, again)

    audit.repetitions.append(Repetition(f"{statement} are as stated", repeats))
