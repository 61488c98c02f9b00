"""Where the coordinator enters what the workers find."""

from typing import Any

from gapless.core.incumbent import Incumbent


class Ledger:
    """For the best solution, that is just the incumbent. A count or a ranking needs a subclass.

    It stays with the coordinator, which holds the incumbent's lock while it calls all but `flush`.
    """

    def __init__(self, best: Incumbent[Any]) -> None:
        self.best = best

    @property
    def cutoff(self) -> float | None:
        """The value that a task's bound must beat, or None if every task counts."""
        return self.best.cutoff

    def advice(self) -> Any:
        """Plain data that the next turn gets as `Turn.advice`, such as which findings it wants."""
        return None

    def enter(self, findings: list[Any]) -> None:
        """Take what finished tasks have given to `Turn.report`."""
        raise NotImplementedError("a search that reports findings needs a ledger of its own")

    def flush(self) -> None:
        """Pass on what was entered. It may block, which holds up the search and nothing else."""

    def prove(self, unseen: float, proof: str) -> None:
        """No open task holds a solution that beats `unseen`: the worst infinity if none is open."""
        self.best.prove_unseen(unseen, proof)

    def saved(self) -> Any:
        """All that was entered, as plain data for a checkpoint, which nothing changes later."""
        return None

    def restore(self, saved: Any) -> None:
        """Go on from what `saved` returned."""
