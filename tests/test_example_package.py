"""Installs examples/maxcut outside the checkout, and uses it as the manual says."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_an_installed_package_gets_a_command_studies_and_verify(tmp_path):
    source, site = shutil.copytree(ROOT / "examples/maxcut", tmp_path / "source"), tmp_path / "site"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), str(ROOT)])}

    def python(*words, status=0):
        ended = subprocess.run(
            [sys.executable, "-m", *map(str, words)],
            cwd=tmp_path,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert ended.returncode == status, ended.stdout + ended.stderr
        return ended.stdout

    offline = "--no-index", "--no-deps", "--no-build-isolation"
    python("pip", "install", *offline, "--target", site, source)
    shutil.rmtree(source / "gapless_maxcut")
    assert "maxcut" in python("gapless", "--help")

    (tmp_path / "ring.txt").write_text("a b\nb c\nc d\nd e\ne a\n")
    line = "maxcut ring.txt --least-side 2 --heuristic anneal:temperature=2 --json"
    (tmp_path / "cut.json").write_text(printed := python("gapless", *line.split()))
    result = json.loads(printed)
    assert (result["status"], result["exact"]["value"]) == ("optimal", 4)
    assert result["heuristic"]["parameters"] == {"temperature": 2, "sweeps": 100}
    assert "by sat, another engine" in python("gapless", "verify", "cut.json", "ring.txt")
    (tmp_path / "denser.txt").write_text("a b\nb c\nc d\nd e\ne a\nb e\na d\na c\n")
    python("gapless", "verify", "cut.json", "denser.txt", status=1)

    line = "maxcut planted_cut:vertices=16 --exact search --checkpoint search.json --json"
    python("gapless", *line.split(), "--time-limit", 0)
    resumed = json.loads(python("gapless", *line.split()))
    assert resumed["status"] == "optimal"
    assert resumed["exact"]["tasks"]
    assert resumed["exact"]["earlier"]

    bench = "gapless", "bench", "maxcut-gaps", "--out", "study", "--workers", 1
    assert "40 made, 0 reused, 0 failed" in python(*bench)
    report = python("gapless", "report", "study", "--format", "csv")
    assert all(name in report for name in ("greedy", "anneal:sweeps=3", "anneal:temperature=2.0"))
    with (site / "gapless_maxcut/heuristics.py").open("a") as edited:
        edited.write("# An edit.\n")
    assert "40 made, 0 reused" in python(*bench)

    assert "3 passed" in python("pytest", "-q", source / "tests", "--rootdir", source)
