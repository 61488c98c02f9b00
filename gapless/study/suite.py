"""Suite files: which instances, options, solvers and limits make up a study."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gapless import registry
from gapless.core.errors import InputError, listed
from gapless.instances.builtin import builtin_path
from gapless.instances.generators import is_generator
from gapless.instances.text import decode, read_bytes
from gapless.solving.plugins import load_plugin
from gapless.study.inputs import Input, matching_files
from gapless.study.validation import validated

Item = TypeVar("Item")
Table = TypeVar("Table", bound=BaseModel)
OneOrMore = Annotated[list[Item], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]

MAX_SEEDS = 100_000


class Experiment(BaseModel):
    """One table of a suite file. Every instance is run with each set of options."""

    model_config = ConfigDict(strict=True)

    command: str = Field(exclude=True)
    name: str
    instances: OneOrMore[str] = Field(min_length=1)
    seeds: Annotated[int, Field(ge=1, le=MAX_SEEDS)] | list[int] | None = None
    options: OneOrMore[dict[str, Any]] = Field(default=[{}], min_length=1)
    heuristics: OneOrMore[Any] | None = None
    exact: OneOrMore[Any] = ["auto"]
    repeats: int = Field(default=1, ge=1, le=MAX_SEEDS)
    known: str | None = None
    time_limit: float | None = None
    memory_limit: str | float | None = None
    workers: int = 1
    seed: int | None = None


class Suite(BaseModel):
    """Paths in it are relative to `folder`."""

    name: str
    folder: Path
    experiments: list[Experiment]

    def inputs(self, experiment: Experiment) -> Iterator[Input]:
        for entry in experiment.instances:
            yield from self._expand(entry, experiment.seeds)

    def _expand(self, entry: str, seeds: int | list[int] | None) -> list[Input]:
        if files := matching_files(entry, self.folder):
            return [Input(name, name, self.folder / name) for name in files]
        if builtin_path(entry):
            return [Input(entry, entry)]
        if not is_generator(entry):
            raise InputError(f"{entry!r} matches no file, built-in instance or generator")
        if seeds is None or "seed=" in entry:
            return [Input(entry, entry)]
        stem = entry + ("," if ":" in entry else ":")
        chosen = range(seeds) if isinstance(seeds, int) else seeds
        return [Input(f"{stem}seed={seed}", entry) for seed in chosen]


def read_suite(source: str | Path | Mapping[str, Any]) -> Suite:
    """A file, a registered name, or what a file would hold, with paths from the working folder."""
    if isinstance(source, Mapping):
        return _suite(_as_in_toml(source), "suite", Path(), "the suite")
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a suite is a file, a name or a dict, not a {type(source).__name__}")
    if not Path(source).is_file() and str(source) not in registry.suites:
        raise InputError(f"{str(source)!r} is neither a file nor one of {listed(registry.suites)}")
    path: Path = Path(source) if Path(source).is_file() else registry.suites[str(source)]
    try:
        content = tomllib.loads(decode(read_bytes(path), "utf-8", []))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from None
    return _suite(content, path.stem, path.parent, path.name)


def checked_table(kind: type[Table], given: dict[str, Any], where: str) -> Table:
    keys = [key for key, field in kind.model_fields.items() if not field.exclude]
    for key in sorted(given.keys() - kind.model_fields.keys()):
        raise InputError(f"{where} has no key {key!r}; choose from {listed(keys, 20)}")
    table: Table = validated(kind, given, where)
    return table


def with_underscores(table: Mapping[str, Any]) -> dict[str, Any]:
    return {str(key).replace("-", "_"): value for key, value in table.items()}


def _suite(content: dict[str, Any], suite: str, folder: Path, where: str) -> Suite:
    for plugin in validated(OneOrMore[str], content.pop("plugins", []), f"{where}: plugins"):
        load_plugin(folder / plugin)
    shared = _normalized({key: content[key] for key in content if _is_setting(key)})
    experiments = []
    for command in (key for key in content if not _is_setting(key)):
        tables = validated(OneOrMore[dict[str, Any]], content[command], f"{where}: {command}")
        for number, table in enumerate(tables, start=1):
            name = command if len(tables) == 1 else f"{command} {number}"
            fields = {"name": name} | shared | _normalized(table)
            if "command" in fields:
                raise InputError(f"{where}: a `command` belongs in a table among the `heuristics`")
            experiment = checked_table(
                Experiment, fields | {"command": command}, f"{where}: {name}"
            )
            experiment.options = [_normalized(options) for options in experiment.options]
            experiments.append(experiment)
    if not experiments:
        raise InputError(
            f"{where} needs a table named after a command: [[group]], [[color]], ...; "
            "`plugins` names files that register more"
        )
    names = [experiment.name for experiment in experiments]
    if len(set(names)) < len(names):
        raise InputError(f"{where}: two experiments are named {max(names, key=names.count)!r}")
    return Suite(name=suite, folder=folder, experiments=experiments)


def _is_setting(key: str) -> bool:
    return key.replace("-", "_").lower() in Experiment.model_fields or key not in registry.commands


def _normalized(table: dict[str, Any]) -> dict[str, Any]:
    return {key.lower(): value for key, value in with_underscores(table).items()}


def _as_in_toml(value: Any) -> Any:
    """A copy in which paths are text, and tuples, ranges and arrays are lists."""
    if isinstance(value, Mapping):
        return {str(key): _as_in_toml(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_as_in_toml(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
