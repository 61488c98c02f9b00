import json
import math
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from gapless.cli.main import run

# A shell's background job ignores Ctrl-C, and the processes that tests start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def _no_earlier_ctrl_c(monkeypatch):
    """One test's Ctrl-C must not make the next one's count as the second."""
    monkeypatch.setattr("gapless.core.signals._catcher.last_ctrl_c", -math.inf)


@pytest.fixture(autouse=True)
def _wide_terminal(monkeypatch):
    """Tables fold to the terminal's width, which depends on who runs the tests."""
    monkeypatch.setenv("COLUMNS", "200")


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process, giving `out`, `err`, `status` and `json()`."""

    def invoke(*arguments):
        status = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=status, out=out, err=err, json=lambda: json.loads(out))

    return invoke


@pytest.fixture
def file(tmp_path):
    """Writes text or bytes to a file and returns its path."""

    def write(content, name="input.csv") -> Path:
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster of two worker processes, on this machine's loopback."""
    from distributed import LocalCluster

    quiet = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **quiet) as cluster:
        yield cluster.scheduler_address
