"""Where an instance's optimum lies, by all its runs and by what the user knows of it."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal

from gapless.core.gap import Gap, distance
from gapless.core.problem import Sense
from gapless.core.result import Result
from gapless.study.folder import Known, RunRecord

# Files drop final zeros, so a known 0.5 is taken as 0.500, and not as anything from 0.45 to 0.55.
_FEWEST_KNOWN_DIGITS = 3


@dataclass
class Optimum:
    """It lies between the best value of any run and the tightest bound that no run contradicts.

    `known` says that an end comes from a file of known values, which nothing here has checked.
    `refuted` holds the keys of the runs whose proof is false, and `conflicts` says why.
    """

    sense: Sense = "min"
    size: int | None = None
    best: float | None = None
    bound: float | None = None
    infeasible: bool = False
    known: bool = False
    refuted: set[str] = field(default_factory=set)
    conflicts: list[str] = field(default_factory=list)

    @property
    def closed(self) -> bool:
        if self.best is None or self.bound is None:
            return self.infeasible
        return self.best == self.bound or not distance(self.best, self.bound)

    @property
    def proven(self) -> bool:
        return self.closed and not self.known

    def beats(self, first: float | None, second: float | None) -> bool:
        """Whether both are given, and the first is better."""
        if first is None or second is None:
            return False
        is_ahead = first > second if self.sense == "max" else first < second
        return is_ahead and bool(distance(first, second))

    def gap_of(self, value: float | None) -> Gap | None:
        """Without a bound, the optimum is taken to have the sign of the best value, or to be 0."""
        if self.bound is not None or self.best is None:
            return Gap.between(value, self.best, self.bound)
        unbounded = math.inf if self.sense == "max" else -math.inf
        return Gap.between(value, self.best, 0 if self.beats(0, self.best) else unbounded)


def locate_optimum(
    records: Sequence[RunRecord], known_values: Iterable[Known], names: Mapping[str, str]
) -> Optimum:
    """From the runs that share a question. `names` has each one's solver, by the run's key."""
    results = [(record, record.result) for record in records if record.result]
    if not results:
        return Optimum()
    first = results[0][1]
    size = first.provenance.get("size")
    optimum = Optimum(first.sense, size if isinstance(size, int) else None)
    found = [(result.value, names[run.key]) for run, result in results if result.value is not None]
    pick = max if first.sense == "max" else min
    optimum.best, finder = pick(found, key=lambda pair: pair[0], default=(None, ""))
    for record, result in results:
        _weigh_proof(optimum, record, result, names[record.key], finder)
    for known in known_values:
        _weigh_known(optimum, known, records[0].instance, finder)
    return optimum


def _weigh_proof(
    optimum: Optimum, record: RunRecord, result: Result, solver: str, finder: str
) -> None:
    bound = result.exact.bound if result.exact else None
    if result.status == "optimal":
        bound = result.value
    denies = result.status == "infeasible"
    if optimum.best is not None and (denies or optimum.beats(optimum.best, bound)):
        claim = "infeasible" if denies else f"{result.status} with bound {bound:.10g}"
        truth = f"{finder} found {optimum.best:.10g}"
        optimum.conflicts.append(f"{record.instance}: {solver} says {claim}, but {truth}")
        optimum.refuted.add(record.key)
        return
    optimum.infeasible |= denies
    if optimum.bound is None or optimum.beats(optimum.bound, bound):
        optimum.bound = bound


def _weigh_known(optimum: Optimum, known: Known, instance: str, finder: str) -> None:
    """Tighten the optimum by a file's values, unless the runs contradict one of them."""
    best, bound = (_unrounded(figure, optimum) for figure in (known.best, known.bound))
    conflict = None
    if optimum.beats(optimum.best, bound):
        conflict = f"the bound {known.bound}, but {finder} found {optimum.best:.10g}"
    elif optimum.beats(best, optimum.bound):
        conflict = f"the value {known.best}, but a run proved the bound {optimum.bound:.10g}"
    elif best is not None and optimum.infeasible:
        conflict = f"the value {known.best}, but a run proved that there is no solution"
    if conflict:
        optimum.conflicts.append(f"{instance}: {known.source} gives {conflict}")
        return
    if best is not None and (optimum.best is None or optimum.beats(best, optimum.best)):
        optimum.best, optimum.known = best, True
    tighter = optimum.bound is None or optimum.beats(optimum.bound, bound)
    if bound is not None and tighter and not optimum.infeasible:
        optimum.bound, optimum.known = bound, True


def _unrounded(figure: float | None, optimum: Optimum) -> float | None:
    """The runs' best value or bound, if a file's decimal fraction is that one, rounded."""
    if figure is None or figure % 1 == 0:
        return figure
    typed = Decimal(repr(figure))
    decimals = -int(typed.as_tuple().exponent)
    if not optimum.proven:  # Only then could too coarse a rounding hide a gap.
        decimals = max(decimals, _FEWEST_KNOWN_DIGITS - 1 - typed.adjusted())
    ends = (end for end in (optimum.best, optimum.bound) if end is not None)
    return next((end for end in ends if round(end, decimals) == figure), figure)
