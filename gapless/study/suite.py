"""Suite files: which instances, options, solvers and limits make up a study."""

import glob
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from gapless import registry
from gapless.core.errors import InputError, listed
from gapless.instances.builtin import builtin_path
from gapless.instances.generators import is_generator
from gapless.instances.text import decode, read_bytes
from gapless.solving.plugins import load_plugin
from gapless.study.inputs import Input
from gapless.study.validation import validated

Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], BeforeValidator(lambda v: v if isinstance(v, list) else [v])]

MAX_SEEDS = 100_000


class Experiment(BaseModel):
    """One table of a suite file. Every instance is run with each set of options."""

    model_config = ConfigDict(extra="forbid", strict=True)

    command: str
    name: str
    instances: OneOrMore[str] = Field(min_length=1)
    seeds: Annotated[int, Field(ge=1, le=MAX_SEEDS)] | list[int] | None = None
    options: OneOrMore[dict[str, Any]] = Field(default=[{}], min_length=1)
    heuristics: OneOrMore[str | dict[str, Any]] | None = None
    exact: OneOrMore[str | dict[str, Any]] = ["auto"]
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
        # Path.glob takes neither absolute patterns nor names with brackets.
        patterns = (glob.escape(entry), entry) if "\0" not in entry else ()
        for pattern in patterns:
            names = sorted(glob.glob(pattern, root_dir=self.folder, recursive=True))  # noqa: PTH207
            if files := [name for name in names if (self.folder / name).is_file()]:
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


def read_suite(source: str | Path) -> Suite:
    if not Path(source).is_file() and str(source) not in registry.suites:
        raise InputError(f"{str(source)!r} is neither a file nor one of {listed(registry.suites)}")
    path: Path = Path(source) if Path(source).is_file() else registry.suites[str(source)]
    try:
        content = tomllib.loads(decode(read_bytes(path), "utf-8", []))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path.name} is not valid TOML: {error}") from None
    for plugin in validated(OneOrMore[str], content.pop("plugins", []), f"{path.name}: plugins"):
        load_plugin(path.parent / plugin)
    shared = _with_underscores({key: content[key] for key in content if _is_setting(key)})
    experiments = []
    for command in (key for key in content if not _is_setting(key)):
        tables = validated(OneOrMore[dict[str, Any]], content[command], f"{path.name}: {command}")
        for number, table in enumerate(tables, start=1):
            name = command if len(tables) == 1 else f"{command} {number}"
            fields = {"name": name} | shared | _with_underscores(table) | {"command": command}
            experiment = validated(Experiment, fields, f"{path.name}: {name}")
            experiment.options = [_with_underscores(options) for options in experiment.options]
            experiments.append(experiment)
    if not experiments:
        raise InputError(
            f"{path.name} needs a table named after a command: [[group]], [[color]], ...; "
            "`plugins` names files that register more"
        )
    names = [experiment.name for experiment in experiments]
    if len(set(names)) < len(names):
        raise InputError(f"{path.name}: two experiments are named {max(names, key=names.count)!r}")
    return Suite(name=path.stem, folder=path.parent, experiments=experiments)


def _is_setting(key: str) -> bool:
    return key.replace("-", "_").lower() in Experiment.model_fields or key not in registry.commands


def _with_underscores(table: dict[str, Any]) -> dict[str, Any]:
    return {key.replace("-", "_").lower(): value for key, value in table.items()}
