"""Notices which files of its folder a plug-in reads, so that an edit to one makes new runs.

Only running it can tell: names are computed, and a folder also holds logs and much else.
"""

import os
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from gapless.search.callables import INSTALLED
from gapless.study.inputs import file_hash
from gapless.study.plugins import PackedCode

# Modules are in the run's key, and the others are Python's and numba's caches.
_CODE_SUFFIXES = (".py", ".pyc", ".nbi", ".nbc")


class DataFileWatch:
    """One serves a worker for all its life, since a plug-in may keep what it once read."""

    def __init__(self, scratch: Path) -> None:
        self._ignored = tuple(f"{folder}{os.sep}" for folder in (scratch, *INSTALLED))
        self._hashes: dict[str, dict[Path, str]] = defaultdict(dict)
        self._written: set[Path] = set()
        self._opened: set[tuple[str, bool]] | None = None
        self._listening = False

    @contextmanager
    def during_run(self, solver: PackedCode) -> Iterator[dict[str, str]]:
        """Yield a dict that, after the block, has the hash of each data file by its name."""
        found: dict[str, str] = {}
        # An audit hook slows a process a little for good, so other plug-ins are spared it.
        if solver.folder is None or not any(b"__file__" in text for _, text in solver.sources):
            yield found
            return
        if not self._listening:
            self._listening = True
            sys.addaudithook(self._listen)
        started = time.time()
        opened = self._opened = set()
        try:
            yield found
        finally:
            self._opened = None
        hashes = self._hashes[f"{solver.folder}{solver.fingerprint}"]
        for name, writing in list(opened):
            file = Path(os.path.abspath(name))  # noqa: PTH100 (a link keeps its name)
            if self._is_data(file, solver.folder):
                # What a run or its child process writes, such as a log, is no input.
                if writing or started <= file.stat().st_mtime <= time.time():
                    self._written.add(file)
                elif file not in hashes:
                    hashes[file] = file_hash(file)
        for file in sorted(hashes.keys() - self._written):
            found[file.relative_to(solver.folder).as_posix()] = hashes[file]

    def _is_data(self, file: Path, folder: Path) -> bool:
        return (
            file.is_relative_to(folder)
            and file.suffix not in _CODE_SUFFIXES
            and not str(file).startswith(self._ignored)
            and os.path.isfile(file)  # noqa: PTH113 (it never raises)
        )

    def _listen(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := self._opened) is not None:
            name, _, flags = arguments
            if not isinstance(name, int):
                opened.add((os.fsdecode(name), bool(flags & (os.O_WRONLY | os.O_RDWR))))
