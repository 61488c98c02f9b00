"""Tells one state of Gapless's code from another, so that nothing stale is reused."""

import hashlib
import importlib
from functools import cache
from pathlib import Path


@cache
def source_hash(*packages: str) -> str:
    digest = hashlib.sha256()
    for package in packages:
        home = Path(importlib.import_module(f"gapless.{package}").__path__[0])
        for file in sorted(home.rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()[:12]
