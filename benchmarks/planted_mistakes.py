"""Plants one plausible mistake at a time in a copy of the tree, and sees whether a test fails.

python benchmarks/planted_mistakes.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parent.parent
# The mistake, its file, the right and the wrong text, and the tests that should notice.
MISTAKES = [
    ("ν off by one", "models/dopamine.py", "zeta ** nu /", "zeta ** (nu + 1) /", "spiral_circuit"),
    ("a dropped bias", "models/dopamine.py", "gpe) + drug +", "gpe) +", "spiral_circuit"),
    ("D2 learning as D1 does", "models/striatum.py", "= -r_pre", "= r_pre", "spiral_circuit"),
    ("Gaussian noise in choice", "models/thalamus.py", "-log(-log(rand()))", "randn()", "spiral_circuit"),
    ("the winner on r", "models/clustering.py", "bid = b * response", "bid = response", "clustering"),
    ("a trace without a leak", "models/hippocampus.py", " - trace / tau_trace", "", "clustering"),
    ("no discount for dwelling", "models/ofc.py", "-(1 - gamma) *", "-(1 - gamma) * was_active * 0 *", "planner"),
    ("a target that can be left", "models/acc.py", "(1 - stays) * passes_pre", "(1 - stays) * (passes_pre + target_pre)", "planner"),
    ("ν in primitive steps", "tabular/discounting.py", "steps / tables.spans[levels]", "steps", "tabular_spiral"),
    ("temperature that multiplies", "tabular/choosing.py", ".choice / conditions.temperature", ".choice * conditions.temperature", "tabular_spiral"),
    ("a planner that ignores satiety", "models/prefrontal.py", "(1 + satiety)", "(2 + 0 * satiety)", "option_circuits"),
    ("a transposed W", "tabular/successor.py", "* weights.toarray()", "* weights.toarray().T", "planner"),
    ("no 1/deg in the paths", "tabular/paths.py", "total / len(ahead)", "total", "planner"),
    ("a control that is ignored", "striosome/experiments/checks.py", "met and not undecided", "met", "report"),
    ("the world setting a rate", "models/cortex.py", '"heading_post = action_pre"', '"heading_post = action_pre; r_post = 0*Hz"', "scheduled_code"),
]  # fmt: skip


def caught(file, right, wrong, tests):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("striosome", "models", "circuits", "tabular", "tests"):
            shutil.copytree(
                ROOT / name, Path(folder, name), ignore=shutil.ignore_patterns("__pycache__")
            )
        shutil.copy(ROOT / "pyproject.toml", folder)
        text = Path(folder, file).read_text(encoding="utf-8")
        if text.count(right) != 1:
            raise ValueError(f"{file} no longer has exactly one '{right}'.")
        Path(folder, file).write_text(text.replace(right, wrong), encoding="utf-8")
        modules = sorted(Path(folder, "tests").rglob(f"test_{tests}.py"))
        command = [sys.executable, "-m", "pytest", "-x", "-q", "-n0", *modules]
        run = subprocess.run(
            command,
            cwd=folder,
            env=os.environ | {"PYTHONPATH": folder},
            capture_output=True,
            text=True,
        )
    return next(
        (line.split()[1] for line in run.stdout.splitlines() if line.startswith("FAILED")), None
    )


if __name__ == "__main__":
    missed = 0
    for name, *mistake in MISTAKES:
        test = caught(*mistake)
        missed += test is None
        print(f"{name}: {test or 'NOT CAUGHT'}", flush=True)
    sys.exit(missed)
