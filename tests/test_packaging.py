import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("striosome", "models", "circuits", "tabular")


# After the manual's example: only the two files that differ are needed, on the command line too.
AFTERWARDS = """
for path in folder.glob("*.py"):
    if path.stem not in ("stn", "pallidum"):
        path.unlink()
from striosome.cli import main
import xarray

peaks = []
for lesion in ([], ["--lesion", "premotor_to_stn"]):
    out = f"out{len(lesion)}"
    arguments = ["--models", "with-stn", "--episodes", "2", "--seeds", "1", "--record", "stn.r"]
    try:
        main(["learn", "food-drug", *arguments, *lesion, "--out", out])
    except SystemExit as ended:
        assert ended.code == 0
    peaks.append(float(xarray.load_dataset(f"{out}/recordings.nc")["stn.r"].max()))
assert peaks[0] > peaks[1] + 15, peaks  # a premotor unit wins at 20 Hz

import striosome.models
print(striosome.models.__file__)
"""


@pytest.mark.slow
def test_the_wheel_holds_every_file_and_takes_a_users_own_area(tmp_path):
    source, installed, lab = (tmp_path / name for name in ("source", "installed", "lab"))
    for name in FOLDERS:
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {
        "striosome/" + path.relative_to(source).as_posix().removeprefix("striosome/")
        for path in source.rglob("*")
        if path.is_file() and path.name not in {f"{name}.pyi" for name in FOLDERS}
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation", source], check=True, capture_output=True
    )
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info" not in name} == expected
        wheel.extractall(installed)

    (lab / "models").mkdir(parents=True)
    (lab / "models" / "__init__.py").write_text("raise SystemExit('the wrong models')")
    manual = (ROOT / "docs" / "editing.md").read_text("utf-8")
    code = re.search(r"## Adding an area.*?```python\n(.*?)```", manual, re.S)[1] + AFTERWARDS
    environment = os.environ | {"PYTHONPATH": str(installed), "CC": "false", "CXX": "false"}
    used = subprocess.check_output(
        [sys.executable, "-c", code], cwd=lab, env=environment, text=True
    )
    assert Path(used.splitlines()[-1]).is_relative_to(installed)
