"""Keeps compiled kernels on disk, and never runs one that is stale or damaged."""

import hashlib
import inspect
import pickle
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba.cpython.hashing  # noqa: F401
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import _Intrinsic, is_jitted


def mark_with_dependencies(function: Callable[..., Any]) -> None:
    """Add to a kernel's name a hash of all that is compiled into it.

    numba files its cache under this name, and watches only the kernel's own file. After an edit it
    would run the old code of a callee, or the old value of a constant, from another file.
    """
    compiler_options = str(Path(__file__).with_name("compiled.py"))
    parts = [_file_hash(compiler_options), _file_hash(function.__code__.co_filename)]
    parts += [_fingerprint(value) for value in function.__globals__.values()]
    function.__qualname__ += "_" + hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


def _fingerprint(value: Any) -> str:
    """What a kernel would take from one of its module's globals."""
    if is_jitted(value):
        return str(value.py_func.__qualname__)  # This holds the callee's own hash.
    if isinstance(value, int | float | np.generic | np.ndarray):
        return np.asarray(value).tobytes().hex() if np.ndim(value) else repr(value)
    if isinstance(value, tuple):
        return "".join(map(_fingerprint, value))
    if isinstance(value, type) and issubclass(value, tuple):
        return str(getattr(value, "_fields", ""))
    if isinstance(value, _Intrinsic):
        return _file_hash(inspect.unwrap(value).__code__.co_filename)
    if inspect.ismodule(value) and value.__name__.startswith("gapless."):
        return _file_hash(str(value.__file__))
    return ""


@cache
def _file_hash(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:  # Typed at a prompt, and so never cached.
        return ""


class _Checksummed(CompileResultCacheImpl):  # type: ignore[misc]
    """Damaged machine code could crash the process, or compute anything."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        payload = dumps(super().reduce(compiled))
        return zlib.crc32(payload), payload

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, payload = stored
        if zlib.crc32(payload) != checksum:
            raise pickle.UnpicklingError("the checksum does not match")
        return super().rebuild(context, pickle.loads(payload))


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A cache that cannot be read or written costs a compilation, and nothing else."""

    _impl_class = _Checksummed

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first load all that compiling needs, a third of a short command's time.
        # Compiled code links only to the runtime, and to the symbols of `hashing`.
        rtsys.initialize(context)
        try:
            return self._load_overload(signature, context)
        except Exception:  # Unpickling damaged bytes can raise anything.
            self._forget()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except Exception:
            self._forget()  # The index may name a file that was not written.

    def _forget(self) -> None:
        with suppress(OSError):
            Path(self._cache_file._index_path).unlink()
