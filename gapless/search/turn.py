"""What `expand` is handed: the state of the search, and the ways to add to it."""

import threading
from collections.abc import Callable, Hashable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, cast

from gapless.core.incumbent import kept_copy
from gapless.core.problem import Json, as_number, solution_in, value_of
from gapless.search.facts import Known
from gapless.search.messages import SOLUTION, Order, Proof, Reply

if TYPE_CHECKING:
    from gapless.search.worker import Worker

Cached = TypeVar("Cached")


class Turn:
    """One worker's spell of work. A paused task finds it brought up to date when it goes on.

    A kernel that is stopped leaves no valid answer. So once `budget` has stopped, only solutions
    count: the rest of what a task has said since it last yielded its effort is dropped, and the
    task stays open. `expand` may therefore just return.
    """

    # The value that a solution must beat, and the run's bound. Each is None until there is one.
    cutoff: float | None
    bound: float | None
    # What is left to spend. A kernel that has used it up should hand back its stack as tasks.
    effort: float
    # About how many tasks that should be: one for a lone worker, and many while workers idle.
    pieces: int
    # What the search's ledger tells its tasks.
    advice: Any

    def __init__(self, worker: "Worker") -> None:
        self.budget = worker.budget
        self._worker = worker
        self._proofs: list[Proof] = []
        self._learned: dict[Hashable, Any] = {}
        self.findings: list[Any] = []

    def begin(self, order: Order, reply: Reply) -> None:
        self.cutoff, self.bound, self.effort = order.cutoff, order.bound, order.effort
        self.pieces, self.advice = order.pieces, order.advice
        self._known, self._reply = Known(self._worker.facts, order.version), reply
        self._held = {task.needs for task in order.tasks} if order.is_parallel else None

    @property
    def known(self) -> Mapping[Hashable, Any]:
        """The facts that tasks have learned so far."""
        return self._known

    @property
    def solution(self) -> Any:
        """The best solution known, or None. It must not be changed."""
        return self._known.get(SOLUTION)

    def wants(self, bound: float) -> bool:
        """Whether a solution as good as `bound` would beat the cutoff."""
        return self._worker.sense.beats(bound, self.cutoff)

    def spend(self, effort: float, weight: float = 1) -> None:
        """In a race it counts `weight` times, so a method's share can follow its prospects."""
        self.effort -= effort
        self._reply.surcharge += (weight - 1) * effort

    def offer(self, solution: Any) -> bool:
        """Check and score a solution, and say whether it is the new best."""
        problem = self._worker.search.problem
        solution = solution_in(problem, solution)
        value = value_of(problem, solution)
        if not self._worker.sense.improves(value, self.cutoff):
            return False
        self.cutoff = value
        self._known.learned[SOLUTION] = solution = kept_copy(solution)
        self._reply.best = solution, value
        return True

    def prove(self, bound: float, proof: str, witness: Json | None = None) -> None:
        """Record that no solution of the whole problem beats `bound`."""
        bound = as_number(bound, f"the bound from {proof}")
        if self.bound is None or self._worker.sense.improves(self.bound, bound):
            self.bound = bound
            self._proofs.append(Proof(bound, proof, witness))

    def learn(self, key: Hashable, value: Any) -> None:
        """Tell all later tasks a fact, as plain data. Checkpoints keep it."""
        if key in self._known:
            old = self._known[key]
            if (value := self._worker.search.merged(key, old, value)) is old:
                return
        self._learned[key] = self._known.learned[key] = value

    def tally(self, key: Hashable, amount: float) -> None:
        """Add to a fact that sums over all turns, such as the effort spent on a subproblem."""
        self._known.learned[key] = self._known.get(key, 0) + amount
        self._reply.tallied[key] = self._reply.tallied.get(key, 0) + amount

    def holds(self, key: Hashable) -> bool:
        """Whether no other turn may work out this fact meanwhile.

        If one may, yield the node again as `Task(node, needs=key)`. That comes back once the fact
        is known, or in the one turn that holds it.
        """
        return self._held is None or key in self._held

    def report(self, finding: Any) -> None:
        """Send something to the search's ledger, such as a count.

        It arrives once the task is finished, so exactly once, whatever is stopped or lost.
        """
        self.findings.append(finding)

    def commit(self) -> None:
        """Keep the bounds and facts given so far, even if the budget has stopped."""
        if self._proofs or self._learned:
            self._reply.proofs += self._proofs
            self._reply.learned |= self._learned
            self._proofs, self._learned = [], {}

    def shared(self, name: str, key: Hashable, build: Callable[[], Cached]) -> Cached:
        """A table that this worker's threads build once, and keep until `name` gets another key.

        Whether it was there must change neither a task's outcome nor the effort that it spends.
        """
        return self._worker.tables.get(name, key, build)

    def own(self, name: str, key: Hashable, build: Callable[[], Cached]) -> Cached:
        """Like `shared`, for scratch space of this thread. It is no place for a paused state."""
        return self._worker.tables.get((name, threading.get_ident()), key, build)


class Tables:
    """A worker's cache. Each name holds two keys, as turns of two stages overlap for a while."""

    _KEYS_KEPT = 2

    def __init__(self) -> None:
        self._kept: dict[Hashable, dict[Hashable, Any]] = {}
        self._locks: dict[Hashable, threading.RLock] = {}

    def get(self, name: Hashable, key: Hashable, build: Callable[[], Cached]) -> Cached:
        with self._locks.get(name) or self._locks.setdefault(name, threading.RLock()):
            kept = self._kept.setdefault(name, {})
            if key not in kept:
                if len(kept) == self._KEYS_KEPT:
                    del kept[next(iter(kept))]
                kept[key] = build()
            return cast(Cached, kept[key])
