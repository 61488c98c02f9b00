"""Samples of experts' DEX models, whose tables are in the folder that EXPERTS names."""

import os
from functools import cache
from pathlib import Path

import pandas as pd

import gapless


@cache
def table(model: str) -> pd.DataFrame:
    path = Path(os.environ.get("EXPERTS", ""), f"{model}.csv.gz")
    if not path.is_file():
        raise gapless.InputError(f"there is no {path}; set EXPERTS to the folder that has it")
    return pd.read_csv(path, dtype=str)


def expert(model: str, rows: int = 500, seed: int = 0) -> pd.DataFrame:
    return table(model).sample(rows, random_state=seed).reset_index(drop=True)


gapless.register.generator(expert)
