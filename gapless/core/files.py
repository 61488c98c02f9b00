"""Users' paths, and output files that are written whole or not at all."""

import atexit
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gapless.core.errors import OutputError

_drafts: set[Path] = set()


def user_path(typed: str | Path) -> Path:
    """A path with `~` expanded. Path's own method raises for an unknown user."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """A fault in this block names the file, which the system's error for a full disk does not."""
    try:
        yield
    except OutputError:
        raise
    except OSError as error:
        raise OutputError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a draft with the same suffix, which replaces `path` once the block succeeds."""
    with naming(path):
        if Path(path).exists() and not Path(path).is_file():
            yield Path(path)  # A pipe or a device must be written to, not replaced.
            return
        target = Path(path).resolve()
        draft = target.with_name(f".draft-{os.getpid()}-{target.name}")
        _drafts.add(draft)
        try:
            yield draft
            draft.replace(target)
        finally:
            _discard(draft)


def write_text(path: str | Path, text: str) -> None:
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")


@atexit.register
def discard_drafts() -> None:
    """Remove what a solver that was left behind is still writing."""
    for draft in list(_drafts):
        _discard(draft)


def _discard(draft: Path) -> None:
    _drafts.discard(draft)
    with suppress(OSError):
        draft.unlink()
