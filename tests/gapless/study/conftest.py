import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

# Every plug-in of these tests starts with this, and ends with `return HALVES`.
PREAMBLE = """
import multiprocessing, os, signal, subprocess, sys, time

HALVES = [0, 0, 1, 1], [0, 0, 1, 1]

def note_processes(*pids):
    with open({pids!r}, "a") as file:
        file.write("".join(f"{{pid}}\\n" for pid in pids))
"""


class Study:
    """A suite of one instance, with its plug-ins, its folder and its own temporary folder."""

    def __init__(self, home):
        self.home = home
        self.suite, self.out, self.temporary = home / "suite.toml", home / "study", home / "t"
        self.runs_file, self.pids_file = self.out / "runs.jsonl", home / "pids"
        self.temporary.mkdir()
        self.started = []

    def plug_in(self, source, name="mine.py"):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(PREAMBLE.format(pids=str(self.pids_file)) + source)

    def ask(self, *heuristics, limits=""):
        table = f'[group]\ninstances = "hair_eye"\nexact = []\nheuristics = {list(heuristics)}\n'
        self.suite.write_text(table + limits)

    def start(self, *options, **settings):
        command = [sys.executable, "-m", "gapless", "bench", self.suite, "--out", self.out]
        process = subprocess.Popen(
            [*command, *options],
            env=os.environ | {"TMPDIR": str(self.temporary)},
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **settings,
        )
        self.started.append(process)
        return process

    def lines(self):
        text = self.runs_file.read_text() if self.runs_file.exists() else ""
        return [json.loads(line) for line in text.splitlines()]

    def outcomes(self):
        return {line["solver"]: line["outcome"] for line in self.lines()}

    def pids(self):
        return list(map(int, self.pids_file.read_text().split())) if self.pids_file.exists() else []

    def survivors(self):
        alive = []
        for pid in self.pids():
            with suppress(psutil.NoSuchProcess):
                if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
                    alive.append(pid)
        return alive

    def wait_until(self, condition):
        deadline = time.monotonic() + 200
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    def assert_nothing_left(self):
        assert self.pids()
        self.wait_until(lambda: not self.survivors())
        assert not list(self.temporary.glob("gapless-*"))
        assert not list(self.home.rglob(".draft-*"))


@pytest.fixture
def study(tmp_path_factory):
    # A short path, since a fork server's socket lies below it.
    study = Study(Path(tmp_path_factory.mktemp("s")))
    yield study
    for process in study.started:
        process.kill()
        process.wait()
        process.stderr.close()
