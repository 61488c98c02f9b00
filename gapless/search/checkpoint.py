"""A run's open tasks and incumbents, stored so that the same command can go on from them.

A command may solve several problems, such as the nodes of a tree. Each has an entry, under the
fingerprint of the problem and its solver, so no entry can ever be taken for another problem's.
"""

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from gapless.core.errors import MALFORMED, InputError, OutputError
from gapless.core.files import write_text
from gapless.core.incumbent import Incumbent
from gapless.core.plain import json_default
from gapless.core.problem import Json, Problem, tolerance, value_of
from gapless.core.result import FORMAT, Earlier
from gapless.core.source import is_ours, solver_code_hash
from gapless.core.threads import in_background
from gapless.search.encoding import decoded, encoded
from gapless.search.fingerprint import OPAQUE, fingerprint

_KIND = "gapless checkpoint"
_INTERVAL_SECONDS = 1.0
# A large checkpoint is written less often, so that it takes at most this part of the time.
_TIME_SHARE = 0.02


class _UnstorableError(OutputError):
    """The fault is in what was to be written, so another place would not help."""

    def __str__(self) -> str:
        return f"cannot write {self.filename}: {self.strerror}"


class Checkpoint:
    """Starts from `text`, which an earlier one gave. `name` is what messages call it."""

    def __init__(self, text: str = "", name: str = "the checkpoint") -> None:
        self.name = name
        self._stored = _parsed(text, name) if text.strip() else {}
        self._entries: dict[str, Json] = self._stored.get("entries", {})
        self._question: Lazy | None = None
        # The question's fingerprint once a run has filled the caches in a user's objects.
        self._question_after: str | None = self._stored.get("question_after")
        self._slot: Slot | None = None
        self._lock = threading.Lock()
        # Brings the file up to date at once, if there is one.
        self.save: Callable[[], object] = lambda: None

    @classmethod
    def read(cls, path: Path) -> "Checkpoint":
        try:
            if path.exists() and not path.is_file():
                raise InputError(f"--checkpoint must be a regular file, unlike {path}")
            if not os.access(path.resolve().parent, os.W_OK):
                raise InputError(f"{path} cannot be written: its folder is read-only")
            return cls(path.read_text("utf-8", "replace") if path.exists() else "", str(path))
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}") from None

    def ask(self, problem: Problem[Any], *settings: Any) -> None:
        """Say what the command is about, and refuse to go on if that has changed."""
        try:
            self._question = Lazy(problem, *settings)
        except RecursionError:
            raise InputError(
                "a checkpoint cannot know this problem again, as its objects are nested too deeply"
            ) from None
        if not self._stored:
            return
        if self._question.key not in (self._stored["question"], self._question_after):
            raise InputError(
                f"{self.name} belongs to another input, other options or another solver; "
                "name another file, or delete it to start again"
            )
        self._question.key = self._stored["question"]

    def open(self, best: Incumbent[Any], *solver: Any) -> Earlier | None:
        """Give the incumbent what is stored for its problem, and keep it from now on."""
        with self._lock:
            self._enter()
            key = self._question
            # The question's key is from before the heuristic ran, which may leave its marks.
            if key is None or key.problem is not best.problem or self._slot is not None:
                key = Lazy(best.problem, *solver)
            entry = self._entries.get(key.key, {}) if self._entries else {}
            self._slot = best.slot = Slot(key, entry, best, self.name)
        return self._slot.earlier

    @property
    def has_tasks(self) -> bool:
        """Whether a search can go on from it. Other solvers get only the solution and the bound."""
        in_hand = self._slot is not None and self._slot.has_tasks
        return in_hand or any(entry["searches"] for entry in self._entries.values())

    def text(self) -> str:
        """All that has been found so far. It may be called while the run goes on."""
        with self._lock:
            self._enter()
            content = {
                "format": FORMAT,
                "kind": _KIND,
                "code": solver_code_hash(),
                "question": self._question.key if self._question else self._stored.get("question"),
                "question_after": self._question_after,
                "entries": self._entries,
            }
            body = json.dumps(content, allow_nan=False, default=json_default)
        return f'{body[:-1]}, "sha256": "{_hash(body)}"}}\n'

    @contextmanager
    def kept_in(
        self,
        path: Path,
        on_fault: Callable[[OutputError], object],
        on_notice: Callable[[str], object],
    ) -> Iterator[None]:
        """Write the file now and then, and when the block ends in any way.

        `on_notice` hears of the first write that fails on the way, and `on_fault` of the last.
        """
        if self._question and self._question.key.startswith(OPAQUE):
            kind = self._question.key.split(":")[1]
            raise InputError(f"a checkpoint cannot know this problem again, as it holds a {kind}")
        ended, writing = threading.Event(), threading.Lock()

        def write() -> None:
            try:
                text = self.text()
            except (RuntimeError, *MALFORMED) as error:
                raise _UnstorableError(None, str(error), str(path)) from None
            write_text(path, text)

        def keep_writing() -> None:
            took, has_failed = 0.0, False
            while not ended.wait(max(_INTERVAL_SECONDS, took / _TIME_SHARE)):
                started = time.monotonic()
                with writing:
                    try:
                        if not ended.is_set():
                            write()
                    except OutputError as error:
                        if not has_failed:
                            on_notice(f"The run goes on, but {error}")
                        has_failed = True
                took = time.monotonic() - started

        def save() -> None:
            with writing:
                try:
                    write()
                except OutputError as error:
                    on_fault(error)

        self.save = save
        in_background(keep_writing)
        try:
            yield
        finally:
            ended.set()
            if self._question and self._question.is_users:
                with suppress(RuntimeError):  # A solver that ignored its stop is changing it.
                    self._question_after = self._question.afresh()
            save()

    def _enter(self) -> None:
        if self._slot is not None:
            self._entries[self._slot.key.key] = self._slot.entry()


class Lazy:
    """A fingerprint, which is put off where it can be: a study's quick runs never need one."""

    def __init__(self, problem: Problem[Any], *others: Any) -> None:
        self.problem, self._others = problem, others
        self.is_users = any(map(_is_users_code, (type(problem), *others)))
        if self.is_users:
            _ = self.key  # A user's objects may change as they are used.

    @cached_property
    def key(self) -> str:
        return self.afresh()

    def afresh(self) -> str:
        return fingerprint((self.problem, self._others))


def _is_users_code(value: Any) -> bool:
    return callable(value) and not is_ours(getattr(value, "__module__", None) or "")


class Slot:
    """One problem's entry, while that problem is being solved."""

    def __init__(self, key: Lazy, entry: Json, best: Incumbent[Any], name: str) -> None:
        self.key, self._best, self._name = key, best, name
        self._searches: dict[str, Any] = dict(entry.get("searches", {}))
        self._attached: list[tuple[Callable[[], str], Callable[[], Any]]] = []
        self.earlier = Earlier(**entry["earlier"]) if entry else None
        if entry:
            self._restore(entry)

    @property
    def has_tasks(self) -> bool:
        return bool(self._attached)

    def stored(self, search: Any) -> Any:
        """What was stored of a search's progress, if anything."""
        self._search_key = key = cache(lambda: fingerprint(search, apart_from=self._best.problem))
        is_users = _is_users_code(type(search))
        if not (self._searches or is_users):
            return None
        if key() not in self._searches and self._searches and is_users and not self._attached:
            self._best.problem.notes.append(
                f"the tasks in {self._name} are of a search with other attributes or globals, "
                "so this one began anew"
            )
        with self._reading():
            return decoded(self._searches.get(key()))

    def follow(self, progress: Callable[[], Any]) -> None:
        """Keep that search's progress from now on."""
        self._attached.append((self._search_key, progress))

    def entry(self) -> Json:
        best = self._best
        # The tasks were pruned by this very solution, so both are taken at one moment.
        with best.lock:
            progress = {key: current() for key, current in self._attached}
            solution = best.solution
            known = ("value", "bound", "proof", "witness", "infeasible")
            entry = {name: getattr(best, name) for name in known}
            entry["details"] = dict(best.details)
            so_far = Earlier.joined(self.earlier, best.clock(), best.tasks, list(best.trace))
        self._searches |= {key(): encoded(each) for key, each in progress.items()}
        described = None if solution is None else best.problem.describe(solution)
        return entry | {"solution": described, "earlier": vars(so_far), "searches": self._searches}

    def _restore(self, entry: Json) -> None:
        best = self._best
        if entry["solution"] is not None:
            with self._reading("; the problem's `parse` must undo its `describe`"):
                solution = best.problem.parse(entry["solution"])
                value = value_of(best.problem, solution)
                if abs(value - entry["value"]) > tolerance(value, entry["value"]):
                    raise ValueError(f"its solution scores {value}, not {entry['value']}")
            best.offer(solution)
        best.details = entry["details"] | best.details
        if entry["infeasible"]:
            best.prove_exhausted(entry["proof"])
        elif entry["bound"] is not None:
            best.prove(entry["bound"], entry["proof"], entry["witness"])

    @contextmanager
    def _reading(self, remedy: str = "") -> Iterator[None]:
        try:
            yield
        except MALFORMED as error:
            raise InputError(f"{self._name} cannot be read back: {error}{remedy}") from None


def _hash(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def _parsed(text: str, name: str) -> Json:
    if f'"kind": "{_KIND}"' not in text[:100]:
        raise InputError(f"{name} is no checkpoint, and would be overwritten; name another file")
    body, _, checksum = text.rpartition(', "sha256": "')
    if checksum.strip() != _hash(body + "}") + '"}':
        raise InputError(f"{name} is damaged or was edited; delete it to start again")
    content: Json = json.loads(text)
    if (content["format"], content["code"]) != (FORMAT, solver_code_hash()):
        raise InputError(
            f"{name} was written by other solver code, whose tasks mean nothing to this; "
            "delete it to start again"
        )
    return content
