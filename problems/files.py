"""Users' paths, and output files that are written whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def user_path(typed: str | Path) -> Path:
    """A path with `~` expanded. Path's own method raises for an unknown user."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111


@contextmanager
def written_whole(path: str | Path) -> Iterator[Path]:
    """Yield a draft with the same suffix, which replaces `path` once the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device must be written to, not replaced.
        return
    target = Path(path).resolve()
    draft = target.with_name(f".draft-{os.getpid()}-{target.name}")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str) -> None:
    with written_whole(path) as draft:
        draft.write_text(text, encoding="utf-8")
