"""A program's command line, with its placeholders and the files that it needs."""

import hashlib
import os
import re
import shlex
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from gapless.core.errors import InputError, SolverError, listed
from gapless.core.files import user_path
from gapless.core.problem import Json
from gapless.study.inputs import file_hash, matching_files

INSTANCE_FORMS = ("instance", "dimacs", "input")
_PLACEHOLDERS = (*INSTANCE_FORMS, "seed", "time_limit", "workers")
# A name in braces. Doubled braces stand for single ones.
_BRACED = re.compile(r"\{\{([^\W\d][\w-]*)\}\}|\{([^\W\d][\w-]*)\}")
_SHELL_OPERATOR = re.compile(r"[|&;]{1,2}|[12&]?[<>].*|[A-Z_]+=.*")
# Files travel with every run, and are copied for it. This much takes a few hundredths of a second.
_MOST_TRAVELING_BYTES = 16 * 2**20


class Placeholder(NamedTuple):
    name: str

    def __str__(self) -> str:
        return f"{{{self.name}}}"


# An argument is put together from pieces, so that no value is ever searched for placeholders.
Argument = tuple[str | Placeholder, ...]


@dataclass(frozen=True)
class ProgramFile:
    """The binary or a file that it needs, under the `name` that the suite gives it.

    It travels as `content`, or else a worker must have it at `place`, or without one on its PATH.
    """

    name: str
    hash: str
    place: Path | None = None
    content: bytes | None = field(default=None, repr=False)

    def provide(self, folder: Path) -> Path:
        """Make it available to a program that runs in `folder`, and return where it is."""
        link = folder / self.name
        if self.content is not None:
            link.parent.mkdir(parents=True, exist_ok=True)
            link.write_bytes(self.content)
            link.chmod(0o700)
            return link
        place = self.place or Path(shutil.which(self.name) or self.name).absolute()
        if (found := _present_hash(place)) != self.hash:
            fault = "is not the one that the study began with" if found else "is missing"
            raise SolverError(
                f"{self.place or self.name} {fault} on this worker; only files of up to "
                f"{_MOST_TRAVELING_BYTES >> 20} MB in all, in the suite's folder, travel with a run"
            )
        if self.place and _is_below(self.name):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(place)
        return place


@dataclass(frozen=True)
class Program:
    """Its parameters are filled in. `files` starts with the binary."""

    arguments: tuple[Argument, ...]
    stdin: str | None
    prefix: str
    files: tuple[ProgramFile, ...]

    @property
    def text(self) -> str:
        """The command, as the solver's name."""
        words = ("".join(map(str, argument)) for argument in self.arguments)
        text = " ".join(shlex.quote(word) if len(word.split()) != 1 else word for word in words)
        return f"{text} < {{{self.stdin}}}" if self.stdin else text

    @property
    def fingerprint(self) -> str:
        hashes = [(file.name, file.hash) for file in self.files]
        described = repr((self.arguments, self.stdin, self.prefix, hashes))
        return hashlib.sha256(described.encode()).hexdigest()

    @property
    def placeholders(self) -> set[str]:
        return _names_in(self.arguments) | ({self.stdin} if self.stdin else set())

    def command_line(self, folder: Path, values: Mapping[str, Any]) -> list[str]:
        """Provide the files in `folder`, and fill in the placeholders."""
        binary, *others = (file.provide(folder) for file in self.files)
        # The run's folder is elsewhere, so a path out of the suite's folder is spelled out.
        outside = {
            file.name: str(place)
            for file, place in zip(self.files[1:], others, strict=True)
            if not _is_below(file.name)
        }
        line = [str(binary)]
        for argument in self.arguments[1:]:
            word = filled(argument, values)
            for name in _paths_in(word):
                word = word.removesuffix(name) + outside.get(os.path.normpath(name), name)
            line.append(word)
        return line


def read_program(
    command: str | Sequence[str],
    parameters: Json,
    folder: Path,
    *,
    files: Sequence[str],
    stdin: str | None,
    prefix: str,
) -> Program:
    """Check a suite's command. Its paths are relative to `folder`."""
    typed = [pieces(word) for word in (_split(command) if isinstance(command, str) else command)]
    if not typed:
        raise InputError("a solver's command is empty")
    forms = [str(Placeholder(form)) for form in INSTANCE_FORMS]
    if stdin not in (None, *forms):
        raise InputError(f"stdin must be one of {listed(forms)}, got {stdin!r}")
    _check_placeholders(_names_in(typed), parameters, command)
    if not stdin and _names_in(typed).isdisjoint(INSTANCE_FORMS):
        raise InputError(f"the command {command!r} needs the instance: one of {listed(forms)}")
    arguments = tuple(_with_parameters(argument, parameters) for argument in typed)
    words = [filled(argument, {}) for argument in arguments]
    if any("\0" in word for word in words):
        raise InputError(f"the command {command!r} holds a null character")
    needed = _needed_files(words, files, folder)
    return Program(arguments, stdin and stdin.strip("{}"), prefix, needed)


def pieces(text: str) -> Argument:
    """A text as its placeholders and what lies between them."""
    found: list[str | Placeholder] = []
    end = 0
    for match in _BRACED.finditer(text):
        escaped, name = match.groups()
        found.append(text[end : match.start()])
        found.append(f"{{{escaped}}}" if escaped else Placeholder(name.replace("-", "_")))
        end = match.end()
    return (*found, text[end:])


def filled(argument: Argument, values: Mapping[str, Any]) -> str:
    """A placeholder without a value stays as it was typed."""
    return "".join(map(str, _with_parameters(argument, values)))


def _with_parameters(argument: Argument, values: Mapping[str, Any]) -> Argument:
    return tuple(
        as_typed(values[piece.name])
        if isinstance(piece, Placeholder) and piece.name in values
        else piece
        for piece in argument
    )


def as_typed(value: Any) -> str:
    """A value as on a command line: `true`, `0.5`, or `1,2,3` for a list."""
    if isinstance(value, list):
        return ",".join(map(as_typed, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def _names_in(arguments: Iterable[Argument]) -> set[str]:
    return {piece.name for each in arguments for piece in each if isinstance(piece, Placeholder)}


def _split(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"the command {command!r} cannot be split: {error}") from None
    for place, word in enumerate(words):
        # Only before the program's name would a shell take NAME=value for a variable.
        if _SHELL_OPERATOR.fullmatch(word) and (place == 0 or not word[0].isalpha()):
            raise InputError(
                f"no shell runs the command {command!r}, so {word!r} has no meaning; use `stdin` "
                "or a script, or give the command as a list to pass that on as text"
            )
    return words


def _check_placeholders(used: set[str], parameters: Json, command: object) -> None:
    for name in parameters.keys() & _PLACEHOLDERS:
        raise InputError(f"a program's parameter cannot be named {name}: the study fills that in")
    for name in sorted(used.difference(_PLACEHOLDERS, parameters)):
        known = listed(map(Placeholder, (*_PLACEHOLDERS, *parameters)), 30)
        raise InputError(
            f"the command {command!r} has the unknown placeholder {{{name}}}; choose from "
            f"{known}, or write {{{{{name}}}}} for the braces themselves"
        )
    for name in sorted(parameters.keys() - used):
        raise InputError(f"the command {command!r} has no {{{name}}} for its parameter {name}")


def _needed_files(
    words: Sequence[str], declared: Sequence[str], folder: Path
) -> tuple[ProgramFile, ...]:
    """The binary, the files that arguments name, and those that were declared."""
    binary = _binary(words[0], folder)
    mentioned = (name for word in words[1:] for name in _paths_in(word))
    names = [name for name in mentioned if os.path.isfile(folder / user_path(name))]  # noqa: PTH113
    for pattern in declared:
        found = matching_files(pattern, folder) or matching_files(f"{pattern}/**", folder)
        if not found:
            raise InputError(f"{pattern!r}, among the files of {words[0]}, matches no file")
        names += found
    is_on_path = os.sep not in words[0]
    files = [ProgramFile(words[0], _readable_hash(binary))] if is_on_path else []
    room = _MOST_TRAVELING_BYTES
    for name in dict.fromkeys(map(os.path.normpath, names if is_on_path else [words[0], *names])):
        place = (folder / user_path(name)).absolute()
        size = place.stat().st_size
        # A link, such as a virtual environment's python, may work only where it is.
        travels = _is_below(name) and size <= room and not place.is_symlink()
        room -= size * travels
        content_hash = _readable_hash(place)
        files.append(ProgramFile(name, content_hash, place, _content(place) if travels else None))
    return tuple(files)


def _binary(name: str, folder: Path) -> Path:
    beside = folder / user_path(name)
    if found := shutil.which(beside.absolute() if os.sep in name else name):
        return Path(found)
    if not os.path.isfile(beside):  # noqa: PTH113 (it never raises)
        place = f"at {beside.absolute()}" if os.sep in name else "on the PATH"
        raise InputError(f"there is no program {name!r} {place}")
    if os.sep not in name:
        raise InputError(f"there is no program {name!r} on the PATH; the suite's own is ./{name}")
    raise InputError(f"{name} is not executable; see chmod, or name its interpreter before it")


def _paths_in(word: str) -> Iterator[str]:
    """What may be a path in an argument: all of it, or the value in `--option=value`."""
    if path := word.partition("=")[2] if word.startswith("-") else word:
        yield path


def _is_below(name: str) -> bool:
    return not user_path(name).is_absolute() and ".." not in Path(name).parts


def _readable_hash(file: Path) -> str:
    if not (found := _present_hash(file)):
        raise InputError(f"cannot read {file}")
    return found


def _present_hash(file: Path) -> str:
    """As `file_hash`, which is spared while the file stays as it is."""
    try:
        status = file.stat()
    except OSError:
        return ""
    return _hash_in_state(file, status.st_ino, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _hash_in_state(file: Path, *state: int) -> str:
    return file_hash(file)


def _content(file: Path) -> bytes:
    return _content_with_hash(file, _present_hash(file))


# The solvers of a sweep share one copy.
@lru_cache(maxsize=64)
def _content_with_hash(file: Path, content_hash: str) -> bytes:
    return file.read_bytes()
