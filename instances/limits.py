"""Sizes past which an input is refused, before it is built."""

from gapless.core.errors import InputError

MAX_FILE_BYTES = 500_000_000
MAX_CELLS = 100_000_000
MAX_TABLE_CELLS = 5_000_000
MAX_VERTICES = 1_000_000


def check_size(size: int, limit: int, what: str) -> None:
    if size > limit:
        raise InputError(f"too many {what}: {size:,}, where the limit is {limit:,}")
