"""How the rate of the second of two classes runs over groups in order.

Rates are compared by their odds, which stay apart where rates would round to 1.
"""

import numpy as np

from gapless.core.data import Bools, Floats

UP, DOWN = 0, 1
# The ways in which each trend may run: in one direction, and then perhaps in the other.
COURSES: dict[str, tuple[tuple[int, ...], ...]] = {
    "rising": ((UP,),),
    "falling": ((DOWN,),),
    "peak": ((UP, DOWN),),
    "valley": ((DOWN, UP),),
    "best": ((UP, DOWN), (DOWN, UP)),
}
# The same trend, for the first class.
MIRRORED = {
    "rising": "falling",
    "falling": "rising",
    "peak": "valley",
    "valley": "peak",
    "best": "best",
}


def odds_of(cells: Floats) -> Floats:
    """[direction, ...]: the odds that rise in it. The last axis of `cells` holds the classes."""
    first, second = cells[..., 0], cells[..., 1]
    with np.errstate(all="ignore"):
        return np.array([second / first, first / second])


def wrong_steps(cells: Floats, slack: float) -> Bools:
    """[direction, ..., step]: whether a step goes against it by more than this part of the odds."""
    odds = odds_of(cells)
    wrong: Bools = odds[..., :-1] * (1 - slack) > odds[..., 1:]
    return wrong


def follows(trend: str, cells: Floats, slack: float) -> Bools:
    """Whether each table of [..., group, class] has the trend. Equal rates fit any."""
    wrong = wrong_steps(cells, slack)
    holds = np.zeros(cells.shape[:-2], dtype=np.bool_)
    for course in COURSES[trend]:
        has_turned = np.logical_or.accumulate(wrong[course[0]], axis=-1)
        holds |= ~(has_turned & wrong[course[-1]]).any(-1)
    return holds


def trend_of(cells: Floats, wanted: str, slack: float) -> str | None:
    """The narrowest trend of groups, if they follow the wanted one."""
    names = [wanted] if wanted in ("rising", "falling") else COURSES
    return next((name for name in names if follows(name, cells, slack)), None)
