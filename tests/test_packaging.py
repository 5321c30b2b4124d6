import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
FOLDERS = ("striosome", "models", "circuits", "tabular")


def test_the_wheel_holds_every_file_and_runs_beside_a_users_own_models(tmp_path):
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
    code = "import striosome.models as m, striosome as s;"
    code += "s.learn('food-drug', episodes=1, seeds=1); print(m.__file__)"
    environment = os.environ | {"PYTHONPATH": str(installed), "CC": "false", "CXX": "false"}
    used = subprocess.check_output(
        [sys.executable, "-c", code], cwd=lab, env=environment, text=True
    )
    assert Path(used.strip()).is_relative_to(installed)
