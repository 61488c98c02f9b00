"""Khiops's co-clustering as a heuristic for `--measure mdl`, and tables that do not ship.

KHIOPS names the program: `pip install khiops` puts `MODL_Coclustering_openmpi` into a venv's `bin`.
TABLES names the tables' folder.
"""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import gapless

DICTIONARY = "Dictionary cells { Categorical row; Categorical col; Numerical cases; };\n"
SCENARIO = """\
ClassManagement.OpenFile
ClassFileName {folder}/cells.kdic
OK
Database.ClassName cells
Database.DatabaseSpec.Data.DatabaseFiles.List.Key
Database.DatabaseSpec.Data.DatabaseFiles.DataTableName {folder}/cells.txt
Database.DatabaseSpec.Sampling.SampleNumberPercentage 100
AnalysisSpec.CoclusteringParameters.Attributes.InsertItemAfter
AnalysisSpec.CoclusteringParameters.Attributes.Name row
AnalysisSpec.CoclusteringParameters.Attributes.InsertItemAfter
AnalysisSpec.CoclusteringParameters.Attributes.Name col
AnalysisSpec.CoclusteringParameters.FrequencyAttributeName cases
AnalysisResults.CoclusteringFileName {folder}/report.khcj
BuildCoclustering
ClassManagement.Quit
OK
"""


def khiops(problem):
    """Khiops's groups, with its default settings. It knows nothing of order or constraints."""
    program = shutil.which(os.environ.get("KHIOPS") or "MODL_Coclustering_openmpi")
    if program is None:
        raise gapless.InputError("set KHIOPS to Khiops's co-clustering program")
    cells = np.argwhere(problem.counts).tolist()
    lines = [f"{row}\t{col}\t{problem.counts[row, col]:.0f}\n" for row, col in cells]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cells.kdic").write_text(DICTIONARY)
        (folder / "cells.txt").write_text("".join(["row\tcol\tcases\n", *lines]))
        (folder / "scenario").write_text(SCENARIO.format(folder=folder))
        log = folder / "log"
        subprocess.run([program, "-b", "-i", folder / "scenario", "-e", log], check=True)
        if "No informative coclustering" in log.read_text():
            return problem.unassociated
        report = json.loads((folder / "report.khcj").read_text())
    groups = {"row": np.zeros(len(problem.rows), int), "col": np.zeros(len(problem.cols), int)}
    for side in report["coclusteringReport"]["dimensionPartitions"]:
        for number, group in enumerate(side["valueGroups"]):
            groups[side["name"]][[int(value) for value in group["values"]]] = number
    return groups["row"], groups["col"]


def outside(name: str) -> pd.DataFrame:
    path = Path(os.environ.get("TABLES", ""), f"{name}.csv")
    if not path.is_file():
        raise gapless.InputError(f"there is no {path}; set TABLES to the folder that has it")
    return pd.read_csv(path, index_col=0)


gapless.register.generator(outside)
