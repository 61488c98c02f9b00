"""A study's folder: `runs.jsonl` only grows, and `plans/` says which of its lines are current."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from gapless.problems.errors import InputError
from gapless.problems.files import write_text
from gapless.problems.problem import Json
from gapless.problems.result import FORMAT, Result
from gapless.study.messages import Outcome
from gapless.study.validation import stored_object, validated


@dataclass(frozen=True)
class PlannedRun:
    """Where a run belongs in the report. Equal runs of two experiments share one key and line."""

    key: str
    experiment: str
    family: str
    instance: str
    setting: str


@dataclass(kw_only=True)
class RunRecord:
    """One line of `runs.jsonl`."""

    format: int = FORMAT
    key: str
    question: str
    experiment: str
    family: str
    instance: str
    setting: str = ""
    hash: str
    side: Literal["heuristic", "exact"]
    solver: str
    outcome: Outcome
    error: str | None = None
    limits: Json
    environment: Json = field(default_factory=dict)
    result: Result | None = None


class StudyFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.runs_file = self.path / "runs.jsonl"

    @contextmanager
    def locked(self, on_wait: Callable[[], object]) -> Iterator[None]:
        """One command writes at a time. The system frees the lock of one that was killed."""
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
        """The latest line of each run. A last line without its end was cut off, and is skipped."""
        if not self.runs_file.is_file():
            return {}
        records = {}
        with self.runs_file.open("rb") as file:
            for number, line in enumerate(file, start=1):
                where = f"line {number} of {self.runs_file}"
                if line.endswith(b"\n") and line.strip():
                    record = validated(RunRecord, stored_object(line, where), where)
                    records[record.key] = record
        return records

    @contextmanager
    def appending(self) -> Iterator[Callable[[Json], None]]:
        """Yield a function that adds one line. Call it only while the folder is locked."""
        with self.runs_file.open("a+b") as file:
            file.seek(0)
            file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))

            def append(record: Json) -> None:
                file.write(json.dumps(record).encode() + b"\n")
                file.flush()

            yield append

    def write_plan(self, suite: str, runs: Sequence[PlannedRun]) -> None:
        (self.path / "plans").mkdir(exist_ok=True)
        plan = {"format": FORMAT, "runs": [vars(run) for run in runs]}
        write_text(self.path / "plans" / f"{suite}.json", json.dumps(plan))

    def plans(self) -> dict[str, list[PlannedRun]]:
        """For each suite, the runs that its latest command asked for."""
        plans = {}
        for file in sorted((self.path / "plans").glob("[!.]*.json")):
            content = stored_object(file.read_bytes(), str(file))
            plans[file.stem] = validated(list[PlannedRun], content.get("runs"), str(file))
        return plans
