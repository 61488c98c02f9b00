import errno
import importlib
import sys
from pathlib import Path

import pytest
from numba.core.caching import IndexDataCacheFile

from gapless.core.compiled import kernel
from gapless.core.kernel_cache import _file_hash

HEAD = "from gapless.core.compiled import inlined, kernel\n"
CALLER = HEAD + "from callee import SHIFT, step\n@kernel\ndef run(n):\n    return step(n) + SHIFT\n"
CALLEE = HEAD + "SHIFT = {shift}\n@{decorator}\ndef step(n):\n    return n * {factor}\n"


@pytest.fixture
def afresh(tmp_path, monkeypatch):
    """Imports a kernel that calls one in another file, as a new process would."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "caller.py").write_text(CALLER)

    def load(shift=0, factor=2, decorator="kernel"):
        callee = CALLEE.format(shift=shift, factor=factor, decorator=decorator)
        (tmp_path / "callee.py").write_text(callee)
        _file_hash.cache_clear()
        importlib.invalidate_caches()
        for name in ("caller", "callee"):
            sys.modules.pop(name, None)
        return importlib.import_module("caller").run

    return load


def test_a_kernel_runs_where_no_cache_can_be_kept():
    # Like a function in a read-only install without a home folder, this one has no cache folder.
    without_a_file = eval("lambda number: number + 1")
    assert kernel(without_a_file)(1) == 2


def test_an_unchanged_kernel_is_not_compiled_again(afresh):
    assert afresh()(1) == 2
    again = afresh()
    assert again(1) == 2
    assert not again.stats.cache_misses


@pytest.mark.parametrize("decorator", ["kernel", "inlined"])
def test_an_edit_in_another_file_reaches_the_kernel(afresh, decorator):
    assert afresh(decorator=decorator)(1) == 2
    assert afresh(factor=3, decorator=decorator)(1) == 3
    assert afresh(factor=3, shift=10, decorator=decorator)(1) == 13


@pytest.mark.parametrize("ending", ["nbc", "nbi"])
@pytest.mark.parametrize(
    "damaged",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: (
            content[:300] + bytes(len(content) // 4) + content[300 + len(content) // 4 :]
        ),
    ],
)
def test_a_damaged_cache_is_compiled_afresh_and_mended(afresh, ending, damaged):
    first = afresh()
    first(1)
    files = list(Path(first.stats.cache_path).glob(f"calle*.{ending}"))
    assert files
    for file in files:
        file.write_bytes(damaged(file.read_bytes()))
    assert afresh()(1) == 2
    mended = afresh()
    assert mended(1) == 2
    assert not mended.stats.cache_misses


def test_a_full_cache_folder_costs_only_the_cache(afresh, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_save_data", full)
    assert afresh()(1) == 2
