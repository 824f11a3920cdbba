import hashlib
import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.conftest import run_in
from tests.pipeline.studies import expression_study, genotype_study, results

ROOT = Path(__file__).parents[2]
AWKWARD = """a b {c} 'd' "e" $f;"""


def snakemake(*arguments, cwd=ROOT, prelude="pass"):
    code = f"{prelude}; import snakemake.cli; snakemake.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)], cwd=cwd, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr + done.stdout


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("paths") / AWKWARD
    folder.mkdir()
    config = expression_study(folder)
    outcome = run_in(folder, config)
    assert outcome.code == 0, outcome.stderr
    return folder, config, results(outcome.outdir)


def test_snakemake__gives_the_commands_results(study):
    folder, _, expected = study
    (folder / "plain.yaml").write_text(
        "expression: x.tsv\nsamples: s.csv\nreport: no\noutdir: plain\n"
        "analyses: {pair: {variable: dose, levels: [no, high]}}\ndecide: {threshold: 5e-8}"
    )
    snakemake("--cores", 2, "--configfile", folder / "plain.yaml")
    assert results(folder / "plain") == expected
    assert (folder / "plain/.snakemake").exists()


def test_snakemake__takes_the_workflow_as_a_module(study, tmp_path):
    _, config, expected = study
    expression_study(tmp_path)
    (tmp_path / "Snakefile").write_text(
        f"module sieve:\n    snakefile: {str(ROOT / 'workflow/Snakefile')!r}\n    config: {config!r}\n"
        "use rule * from sieve as sieve_*\n"
    )
    snakemake("--cores", 2, "sieve_all", cwd=tmp_path)
    assert results(tmp_path / "results") == expected


def test_snakemake__chunks_and_cores_do_not_change_a_scan(tmp_path):
    config = genotype_study(tmp_path)
    whole = run_in(tmp_path, config | {"outdir": "whole"}, "--cores", "1").outdir
    (tmp_path / "cut.yaml").write_text(json.dumps(config))
    prelude = "import genesieve.pipeline.plan as plan; plan.CHUNK_BYTES = 120_000"
    snakemake("--cores", 2, "--configfile", tmp_path / "cut.yaml", prelude=prelude)
    assert len(list(tmp_path.glob("results/work/a/scan-*"))) == 3
    assert results(tmp_path / "results") == results(whole)


def test_provenance__holds_checksums_versions_seed_and_timings(study):
    folder = study[0]
    record = json.loads((folder / "results/provenance.json").read_text())
    assert record["inputs"][0]["sha256"] == hashlib.sha256((folder / "x.tsv").read_bytes()).hexdigest()
    assert {"genesieve", "numpy", "snakemake"} <= set(record["versions"])
    assert (record["seed"], record["seconds"]["test pair"] > 0) == (1, True)
