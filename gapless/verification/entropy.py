"""The claims of `sets`, `trees` and `lowest`: counts, the best few patterns, and ranks."""

from dataclasses import replace
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np

from gapless.commands.entropy_base import ListingCommand
from gapless.commands.entropy_input import is_frequent
from gapless.commands.lowest import Lowest
from gapless.core.budget import Budget
from gapless.core.errors import InvalidSolutionError, counted
from gapless.core.incumbent import Incumbent
from gapless.core.problem import TOLERANCE, Json
from gapless.exact.entropy.collector import BEST_FEW
from gapless.problems.entropy.patterns import TIE, Pattern
from gapless.problems.entropy.problem import Enumeration
from gapless.verification.agreement import check_agreement, claim_bound
from gapless.verification.audit import Audit, Claim, FalseClaimError, Repetition, agrees, is_count

_SURVEYED = ("threshold", "min_frequency", "max_size")


def examine_listing(audit: Audit, command: ListingCommand) -> None:
    audit.problem.keep_patterns = False
    claim_bound(audit)
    if (survey := audit.take("survey")) is not None:
        _examine_survey(audit, command, survey)
    count, by_size = audit.result.count, audit.take("counts")
    if not audit.expect(is_count(count), f"{count} is no count"):
        return
    if by_size is not None:
        sums_up = all(map(is_count, by_size.values())) and sum(by_size.values()) == count
        if not audit.expect(sums_up, "the counts by size do not add up to the count"):
            return
    if count or audit.result.complete:
        audit.claims.append(_count_claim(audit, by_size or {}))
    if (best_few := audit.take("best")) is not None:
        _examine_best_few(audit, best_few)


def _examine_survey(audit: Audit, command: ListingCommand, survey: Json) -> None:
    """The suggestion is advice. What can be false is that it was used, and the counts."""
    used = all(getattr(command, name) == value for name, value in survey["suggested"].items())
    audit.expect(used, "the listing is not that of the suggested options")
    data = audit.problem.unfiltered or audit.problem.data
    for place, row in enumerate(rows := survey["counts"]):
        # The options refuse what no user could have typed.
        asked = replace(command, **{name: row[name] for name in _SURVEYED})
        kept = data.select(np.flatnonzero(is_frequent(data, asked.min_frequency)))
        has_saved = isinstance(row["most_saved"], float | int)
        is_whole = is_count(row["count"]) and isinstance(row["threshold"], float | int)
        if not audit.expect(is_whole and row["complete"] is has_saved, "the survey is malformed"):
            return
        if not (place and _follows_from(rows[place - 1], row)):
            problem = replace(audit.problem, data=kept, max_size=asked.max_size)
            audit.repetitions.append(_recount(problem, row))


def _follows_from(before: Json, row: Json) -> bool:
    """A count that was cut off early may only repeat that of a lower threshold."""
    same = all(before[name] == row[name] for name in ("min_frequency", "max_size", "count"))
    return same and not row["complete"] and before["threshold"] <= row["threshold"]


def _recount(problem: Enumeration, row: Json) -> Repetition:
    threshold, stated, complete = float(row["threshold"]), row["count"], row["complete"]

    def repeats(budget: Budget) -> bool:
        from gapless.commands.entropy_counts import Counts

        found = Counts(problem, budget).within(threshold, enough=stated if complete else stated - 1)
        if (complete and found.patterns > stated) or (found.complete and found.patterns < stated):
            raise FalseClaimError(f"{'at least ' * (not found.complete)}{found.patterns:,}")
        if complete and found.complete and not agrees(row["most_saved"], found.most_saved):
            raise FalseClaimError(f"that the most saved is {found.most_saved:.6g}")
        return found.complete if complete else found.patterns >= stated

    patterns = f"{'exactly' if complete else 'at least'} {counted(stated, problem.noun)}"
    among = counted(problem.size, "attribute")
    return Repetition(f"{among} make {patterns} within {threshold:g} bits", repeats)


def _count_claim(audit: Audit, by_size: Json) -> Claim:
    """The counts of an unfinished listing are lower bounds."""
    count, complete = audit.result.count or 0, audit.result.complete

    def follows(best: Incumbent[Any]) -> bool:
        assert best.listing is not None
        recounted = best.details.get("counts", {})
        tallies = {"in all": (count, best.listing.count)}
        for size in by_size.keys() | recounted.keys() if by_size else ():
            tallies[f"of size {size}"] = by_size.get(size, 0), recounted.get(size, 0)
        for which, (stated, found) in tallies.items():
            if (complete and found > stated) or (best.listing.complete and found < stated):
                raise FalseClaimError(f"{found:,} {which}, not {stated:,}")
        if complete:
            return best.listing.complete
        return all(found >= stated for stated, found in tallies.values())

    patterns = counted(count, audit.problem.listed)
    return Claim(f"the data holds {'exactly' if complete else 'at least'} {patterns}", follows)


def _examine_best_few(audit: Audit, described: list[Json]) -> None:
    problem, result = audit.problem, audit.result
    patterns = [problem.parse(each) for each in described]
    for pattern in patterns:
        _check_listed(problem, pattern)
    savings = [problem.describe(pattern)["saved"] for pattern in patterns]
    audit.expect(_distinct(audit, patterns), "one of the best patterns is given twice")
    falling = all(later <= earlier + TOLERANCE for earlier, later in pairwise(savings))
    audit.expect(falling, "the best patterns are out of order")
    if not result.complete:
        return

    def follows(best: Incumbent[Any]) -> bool:
        if not best.closed:
            return False
        if not agrees(savings, found := [each["saved"] for each in best.details["best"]]):
            raise FalseClaimError(f"patterns that save {', '.join(f'{x:.6g}' for x in found)}")
        return True

    whole = len(patterns) == min(BEST_FEW, result.count or 0) and not problem.count_only
    if audit.expect(whole, "there are too few or too many of the best patterns"):
        audit.claims.append(Claim("no other pattern saves more than the best ones", follows))


def _check_listed(problem: Enumeration, pattern: Pattern) -> None:
    """Raise unless the pattern belongs in the listing. Within rounding, either side will do."""
    nodes = pattern.nodes
    slack = (len(nodes) + 1) * TIE
    if problem.border == "minimal-high":
        subsets = [[node for node in nodes if node != dropped] for dropped in nodes]
        belongs = (
            len(nodes) <= (problem.max_size or len(nodes))
            and problem.bits(pattern) > problem.limit - slack
            and all(problem.entropy(each) <= problem.limit + slack for each in subsets if each)
        )
    else:
        belongs = problem.score(pattern) > 0
    if problem.border == "maximal" and len(nodes) < problem.most:
        others = set(np.flatnonzero(problem.data.entropies <= problem.limit).tolist()) - set(nodes)
        belongs = all(problem.entropy([*nodes, each]) > problem.limit - slack for each in others)
    if not belongs:
        raise InvalidSolutionError(f"one of the best patterns is no {problem.listed}")


def examine_ranks(audit: Audit, command: Lowest) -> None:
    claim_bound(audit)
    if not command.top or audit.result.exact is None:
        return
    whole, problem = audit.result, audit.problem
    for rank, result in enumerate(whole.parts, start=1):
        check_agreement(audit.add_part(result, problem), f"Rank {rank}")
    patterns = [part.solution for part in audit.parts]
    if not audit.expect(None not in patterns, "a rank has no valid pattern"):
        return
    values = [part.value for part in whole.parts]
    audit.expect(len(patterns) <= problem.top, f"there are more ranks than {problem.top}")
    audit.expect(_distinct(audit, patterns), "a pattern has two ranks")
    in_order = not any(audit.beats(later, earlier) for earlier, later in pairwise(values))
    audit.expect(in_order, "the ranks are out of order")
    first = [] if whole.value is None else [whole.value]
    audit.expect(agrees(values[:1], first), "the first rank is not the result's own solution")
    if whole.status == "optimal":
        proven = all(part.status == "optimal" for part in whole.parts)
        audit.expect(proven, "the result is optimal, but one of its ranks is not")
    for part in audit.parts:
        part.expect(part.result.exact and not part.result.exact.witness, "a rank has no witness")
    if patterns and not audit.verdict.mismatches:
        audit.claims.append(_ranks_claim(audit))


def _ranks_claim(audit: Audit) -> Claim:
    """No rank beats its bound and, if the result is optimal, none is missing."""
    bounds = [part.exact.bound if part.exact else None for part in audit.result.parts]
    complete = audit.result.status == "optimal"

    def follows(best: Incumbent[Any]) -> bool:
        found = best.by_rank()
        for number, (rank, bound) in enumerate(zip(found, bounds, strict=False), start=1):
            if audit.beats(rank.value, bound):
                raise FalseClaimError(f"a value of {rank.value:.12g} for rank {number}")
        if complete and len(found) > len(bounds):
            raise FalseClaimError(counted(len(found), "rank"))
        if best.closed or complete:
            return best.closed
        # The bound on the first rank holds for those that have no solution yet.
        proven = chain((rank.bound for rank in found), repeat(best.bound))
        return not any(map(audit.beats, proven, bounds))

    ranks = counted(len(bounds), "rank")
    return Claim(f"{'there are' if complete else 'it has'} {ranks} within their bounds", follows)


def _distinct(audit: Audit, patterns: list[Pattern]) -> bool:
    return len({pattern.identity(audit.problem.kind) for pattern in patterns}) == len(patterns)
