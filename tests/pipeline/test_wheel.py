import os
import site
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.wheel
ROOT = Path(__file__).parents[2]


def test_demo__runs_from_a_wheel_outside_the_checkout(tmp_path):
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        tmp_path / "site",
        ROOT,
    ]
    subprocess.run(pip, check=True)
    # -S keeps the editable install out of reach; the dependencies come from this environment.
    env = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path / "site"), *site.getsitepackages()])}
    subprocess.run([sys.executable, "-S", "-m", "genesieve", "demo"], cwd=tmp_path, env=env, check=True)
    reports = sorted(path.parts[-3] for path in tmp_path.glob("demo/*/results/report.html"))
    assert reports == ["leukaemia", "mouse"]
