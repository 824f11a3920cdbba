import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from genesieve.cli.demo import EXAMPLES, copy_example
from tests.conftest import genesieve, run_in
from tests.pipeline.studies import expression_study, results

pytestmark = pytest.mark.slurm
SCRIPT = Path(__file__).parents[2] / "scripts/slurm.sh"
# The test cluster has no accounting, and nobody else to leave the scheduler to.
IMPATIENT = (
    "--slurm-status-command squeue --slurm-init-seconds-before-status-checks 1 "
    "--seconds-between-status-checks 1"
)


@pytest.fixture(scope="module")
def on_slurm():
    with tempfile.TemporaryDirectory() as state:

        def run(config):
            command = [
                sys.executable,
                "-m",
                "genesieve",
                "run",
                config,
                "--profile",
                "slurm",
                *IMPATIENT.split(),
            ]
            return subprocess.run(
                [SCRIPT, "exec", state, *command], capture_output=True, text=True, timeout=1200
            )

        try:
            subprocess.run([SCRIPT, "start", state], check=True)
            yield run
        finally:
            subprocess.run([SCRIPT, "stop", state])


@pytest.mark.parametrize("example", EXAMPLES)
def test_slurm__gives_the_tables_of_a_local_run(on_slurm, example, tmp_path):
    config = copy_example(example, tmp_path / """a b {c} 'd' "e" $f""")
    done = on_slurm(config)
    assert done.returncode == 0, done.stderr
    assert "SLURM jobid" in (config.parent / "results/.genesieve/logs/snakemake.log").read_text()
    assert genesieve("run", config, "--outdir", tmp_path / "local").returncode == 0
    assert results(config.parent / "results") == results(tmp_path / "local")


def test_slurm__bad_input_still_exits_with_2(on_slurm, tmp_path):
    run_in(tmp_path, expression_study(tmp_path) | {"covariates": ["agee"]}, "--dry-run")
    done = on_slurm(tmp_path / "study.yaml")
    assert (done.returncode, "agee" in done.stderr) == (2, True)
