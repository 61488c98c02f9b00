"""A study's instances, packed so that a worker needs no shared disk."""

import glob
import hashlib
import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from gapless.core.files import written_whole
from gapless.instances.builtin import builtin_path
from gapless.instances.generators import generate
from gapless.instances.text import read_bytes


@dataclass(frozen=True)
class PackedInput:
    """Files by name, the first being the input; or else a pickled input, fresh from a generator."""

    files: dict[str, bytes]
    generated: bytes = b""

    @cached_property
    def hash(self) -> str:
        digest = hashlib.sha256(self.generated)
        for content in self.files.values():
            digest.update(content)
        return digest.hexdigest()

    def unpack(self, folder: Path) -> Path | None:
        """Write the files, if there are any, and return the input's."""
        if not self.files:
            return None
        home = folder / self.hash
        write_files(home, self.files)
        return home / next(iter(self.files))


def file_hash(file: Path) -> str:
    """The SHA-256 of the content, or nothing if the file cannot be read."""
    with suppress(OSError, ValueError), file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
    return ""


def matching_files(entry: str, folder: Path) -> list[str]:
    """The file of this name, or else those that match it as a pattern."""
    # Path.glob takes neither absolute patterns nor names with brackets.
    for pattern in (glob.escape(entry), entry) if "\0" not in entry else ():
        names = sorted(glob.glob(pattern, root_dir=folder, recursive=True))  # noqa: PTH207
        if files := [name for name in names if (folder / name).is_file()]:
            return files
    return []


def write_files(folder: Path, files: dict[str, bytes]) -> None:
    """Write those that a worker's scratch folder does not hold yet."""
    for name, content in files.items():
        if not (path := folder / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with written_whole(path) as draft:
                draft.write_bytes(content)


@dataclass(frozen=True)
class Input:
    """A file, built-in instance or generator call. One generator's seeds share a `family`."""

    name: str
    family: str
    path: Path | None = None

    @property
    def file_type(self) -> str:
        """The ending of the file's name, which decides how its content is read."""
        return "".join(self.path.suffixes[-2:]).lower() if self.path else ""


# An instance's runs follow one another, so a small cache spares reading it for each.
@lru_cache(maxsize=2)
def pack(source: Input) -> PackedInput:
    path = source.path or builtin_path(source.name)
    if path is None:
        return PackedInput({}, pickle.dumps(generate(source.name), protocol=5))
    files = {path.name: read_bytes(path)}
    names = path.with_name(path.name.removesuffix(".gz")).with_suffix(".names")
    if names.is_file():
        files[names.name] = read_bytes(names)
    return PackedInput(files)
