import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ("problems", "heuristics", "exact", "instances")


def test_the_wheel_holds_every_module_and_data_file(tmp_path):
    source = tmp_path / "source"
    skipped = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", "build", "studies")
    shutil.copytree(ROOT, source, symlinks=True, ignore=skipped)
    build = f"from setuptools import build_meta; build_meta.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    expected = {
        f"gapless/{path.relative_to(source).as_posix().removeprefix('gapless/')}"
        for folder in ("gapless", *FOLDERS)
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    assert {name for name in packed if ".dist-info/" not in name} == expected
