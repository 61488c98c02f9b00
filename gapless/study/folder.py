"""A study's folder: `runs.jsonl` only grows, and `plans/` says which of its lines are current."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from gapless.core.errors import InputError, counted, listed
from gapless.core.files import naming, write_text, written_whole
from gapless.core.problem import Json
from gapless.core.result import FORMAT, Result
from gapless.core.stored import stored_object
from gapless.study.outcome import Outcome
from gapless.study.validation import quickly_validated, validated


@dataclass(frozen=True)
class Known:
    """What the user's file `source` says of an instance. Nothing here is checked or proven.

    `best` is the value of a known solution, and `bound` cannot be beaten. An optimum is both.
    """

    source: str
    best: int | float | None = None
    bound: int | float | None = None


@dataclass(frozen=True)
class PlannedRun:
    """Where a run belongs in the report. Equal runs of two experiments share one key and line.

    `data_files` has the present hash of each file that the plug-in read in an earlier attempt.
    `label` is the solver's short name, if it has one. Neither it nor `known` is part of the key.
    """

    key: str
    experiment: str
    family: str
    instance: str
    setting: str
    data_files: dict[str, str] = field(default_factory=dict)
    label: str = ""
    known: Known | None = None


@dataclass(kw_only=True)
class RunRecord:
    """One line of `runs.jsonl`. The repeats of a heuristic differ in the seed of their `limits`.

    Exact runs that differ only in their limits of time and memory share a `proof_key`.
    """

    format: int = FORMAT
    key: str
    question: str
    proof_key: str = ""
    experiment: str
    family: str
    instance: str
    setting: str = ""
    hash: str
    side: Literal["heuristic", "exact"]
    solver: str
    label: str = ""
    outcome: Outcome
    error: str | None = None
    limits: Json
    environment: Json = field(default_factory=dict)
    data_files: dict[str, str] = field(default_factory=dict)
    result: Result | None = None

    @property
    def consistent(self) -> bool:
        """Whether it also has what the report needs, and the types above leave open."""
        time_limit = self.limits.get("time_limit", 0)
        has_result = self.result is not None or self.outcome != "finished"
        return has_result and (isinstance(time_limit, int | float) or time_limit == "inf")

    def answers(self, planned: PlannedRun) -> bool:
        """Whether it was made with the data files that the plan asks for."""
        return all(self.data_files.get(n, now) == now for n, now in planned.data_files.items())


class StudyFolder:
    """Reading skips what is damaged, and lists it in `damaged_lines` and `damaged_plans`."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.runs_file = self.path / "runs.jsonl"
        self.set_aside_file = self.path / "runs.damaged"
        self.damaged_lines: list[int] = []
        self.damaged_plans: list[Path] = []

    @contextmanager
    def locked(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """One command writes at a time. The system frees the lock of one that was killed."""
        from filelock import FileLock, Timeout

        if self.path.is_file():
            raise InputError(f"{self.path} is a file, not a folder")
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            on_wait()
            lock.acquire()
        try:
            yield
        finally:
            lock.release()

    def records(self) -> dict[str, RunRecord]:
        """The latest sound line of each run."""
        self.damaged_lines = []
        if not self.runs_file.is_file():
            return {}
        records = {}
        with self.runs_file.open("rb") as file:
            for number, line in enumerate(file, start=1):
                record = _read(RunRecord, line, f"line {number} of {self.runs_file}")
                if record and record.consistent:
                    records[record.key] = record
                elif line.strip():
                    self.damaged_lines.append(number)
        return records

    def damage_to_lines(self) -> str:
        count = counted(len(self.damaged_lines), "damaged line")
        return f"{self.runs_file} has {count} (line {listed(self.damaged_lines)})"

    def set_damaged_lines_aside(self) -> None:
        """Move them to a file of their own. Call it only while the folder is locked."""
        damaged = set(self.damaged_lines)
        with (
            written_whole(self.runs_file) as draft,
            self.runs_file.open("rb") as lines,
            draft.open("wb") as sound,
        ):
            shutil.copymode(self.runs_file, draft)
            set_aside = []
            for number, line in enumerate(lines, start=1):
                if number in damaged:
                    set_aside.append(line.removesuffix(b"\n"))
                else:
                    sound.write(line)
            sound.flush()
            # The new file takes the place of all finished runs, so a power cut must not empty it.
            os.fsync(sound.fileno())
            with _appending(self.set_aside_file) as append:
                append(b"\n".join(set_aside))

    @contextmanager
    def appending(self) -> Iterator[Callable[[Json], None]]:
        """Yield a function that adds one line. Call it only while the folder is locked."""
        with _appending(self.runs_file) as append:
            yield lambda record: append(json.dumps(record).encode())

    def checkpoint(self, key: str) -> Path:
        """Where the open tasks of a run are, if it left any."""
        return self.path / "checkpoints" / f"{Path(key).name}.json"

    def keep_checkpoint(self, key: str, text: str) -> None:
        """With no text, it removes what an earlier attempt left."""
        if not text:
            self.checkpoint(key).unlink(missing_ok=True)
            return
        self.checkpoint(key).parent.mkdir(exist_ok=True)
        write_text(self.checkpoint(key), text)

    def write_plan(self, suite: str, runs: Sequence[PlannedRun]) -> None:
        (self.path / "plans").mkdir(exist_ok=True)
        plan = {"format": FORMAT, "runs": runs}
        write_text(self.path / "plans" / f"{suite}.json", json.dumps(plan, default=vars))

    def plans(self) -> dict[str, list[PlannedRun]]:
        """For each suite, the runs that its latest command asked for."""
        files = sorted((self.path / "plans").glob("[!.]*.json"))
        plans = {file: _read(_Plan, file.read_bytes(), str(file)) for file in files}
        self.damaged_plans = [file for file in files if plans[file] is None]
        return {file.stem: plan.runs for file, plan in plans.items() if plan is not None}


@dataclass
class _Plan:
    runs: list[PlannedRun]


def _read(kind: type, text: bytes, where: str) -> Any:
    """What the text holds, or None if it is damaged. A later format is refused."""
    try:
        return quickly_validated(kind, text) or validated(kind, stored_object(text, where), where)
    except InputError as error:
        if _has_later_format(text):
            raise InputError(f"{error}, so upgrade Gapless") from None
        return None


def _has_later_format(text: bytes) -> bool:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return bool(json.loads(text)["format"] > FORMAT)
    return False


@contextmanager
def _appending(path: Path) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that adds a line whole or, on a full disk or a stop, not at all."""

    def write(content: bytes) -> None:
        end = file.seek(0, os.SEEK_END)
        try:
            with naming(path):
                while content:
                    content = content[file.write(content) :]
        except BaseException:
            with suppress(OSError):
                file.truncate(end)
            raise

    with path.open("a+b", buffering=0) as file:
        # An editor may have dropped the end of the last line.
        file.seek(max(0, file.tell() - 1))
        if file.read(1) not in (b"", b"\n"):
            write(b"\n")
        yield lambda line: write(line + b"\n")
