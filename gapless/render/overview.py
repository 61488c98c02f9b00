"""The small table that opens every result."""

from gapless.core.gap import Gap
from gapless.core.result import Result
from gapless.render.blocks import Block, Grid

_STOPS = {"time": "the time limit", "memory": "the memory limit", "interrupt": "Ctrl-C or a signal"}


def summary(result: Result) -> list[Block]:
    quick, exact = result.heuristic, result.exact
    rows: list[list[object]] = []
    if quick:
        rows.append(["heuristic", quick.solver, _found(quick.value), duration(quick.seconds)])
    if exact:
        name = "optimum" if result.status == "optimal" else "best found"
        rows.append([name, exact.solver, _found(exact.value), duration(exact.seconds)])
        if result.status != "optimal" and exact.bound is not None:
            rows.append(["bound", "", exact.bound, ""])
    direction = "higher" if result.sense == "max" else "lower"
    blocks: list[Block] = [
        Grid(
            f"{result.title} ({direction} is better)",
            ["", "solver", result.objective, "time"],
            rows,
        )
    ]
    if result.gap:
        blocks.append(f"gap: {gap_text(result.gap)}")
    return [*blocks, f"status: {_status(result)}"]


def gap_text(gap: Gap | None) -> str:
    """Such as '2 to 3 (40.00% to 75.00%)'. A relative gap that says nothing is left out."""
    if gap is None:
        return ""
    absolute = span(gap.absolute[0], gap.absolute[1], "{:.6g}")
    least, most = gap.relative
    if least is None or (least == 0 and most is None):
        return absolute
    return f"{absolute} ({span(least, most, '{:.2%}')})"


def span(low: float, high: float | None, form: str) -> str:
    """An interval, or one figure if its ends look the same. None is an open upper end."""
    if high is None:
        return f"at least {form.format(low)}"
    return " to ".join(dict.fromkeys(map(form.format, (low, high))))


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.1f} ms"


def _found(value: float | None) -> object:
    return "none found" if value is None else value


def _status(result: Result) -> str:
    proof = result.exact.proof if result.exact else None
    text = {
        "optimal": f"optimal, proven by {proof}" if proof else "optimal",
        "infeasible": "infeasible: no solution satisfies the constraints",
        "feasible": "feasible, not proven optimal",
        "unknown": "unknown: no solution found, and none ruled out",
    }[result.status]
    return f"{text}; stopped by {_STOPS[result.stopped]}" if result.stopped else text
