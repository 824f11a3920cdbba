import json
import os
import shutil

import pandas as pd
import pytest

from genesieve.config import parse_config
from genesieve.pipeline import plan as planning
from genesieve.pipeline.inputs import fingerprint
from genesieve.pipeline.plan import Plan
from tests.conftest import genesieve, run_in
from tests.pipeline.studies import dates, expression_study, genotype_study, results, rewritten, visible


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    config = expression_study(folder)
    assert run_in(folder, config).code == 0
    return folder, config


@pytest.fixture
def finished(original, tmp_path):
    """A finished run in the test's own folder, without Snakemake's history."""
    folder, config = original
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".snakemake"))
    return config, tmp_path / "results"


def test_run__no_change_does_nothing(original):
    folder, config = original
    before = dates(folder / "results")
    (folder / "x.tsv").touch()
    outcome = run_in(folder, config)
    assert "Nothing to do" in outcome.stderr
    assert "Discoveries: 2" in outcome.stdout
    assert dates(outcome.outdir) == before


def test_run__a_new_fdr_repeats_only_the_decisions(finished, run_config):
    config, outdir = finished
    before = dates(outdir)
    assert run_config(config | {"fdr": 0.2}).code == 0
    changed = {name for name in rewritten(outdir, before) if name.endswith(".parquet")}
    assert changed == {"pair/decisions.parquet", "pair/results.parquet"}


def test_run__notices_an_input_replaced_with_its_date_and_size(finished, run_config, tmp_path):
    config, outdir = finished
    matrix = tmp_path / "x.tsv"
    status = matrix.stat()
    matrix.write_text(matrix.read_text().replace("g0\t", "h0\t"))
    os.utime(matrix, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert run_config(config, "--until", "test").code == 0
    assert pd.read_parquet(outdir / "pair/statistics.parquet")["feature"][0] == "h0"
    assert not {"pair/decisions.parquet", "pair/summary.json", "provenance.json"} & set(visible(outdir))


def test_fingerprint__notices_the_same_of_a_large_file(tmp_path, monkeypatch):
    monkeypatch.setattr("genesieve.pipeline.inputs.SMALL_FILE", 0)
    path = tmp_path / "g.bed"
    path.write_text("old")
    status, before = path.stat(), fingerprint(path)
    while path.stat().st_ctime_ns == status.st_ctime_ns:  # the clock is coarse
        path.write_text("new")
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert fingerprint(path) != before


def test_plan__new_code_repeats_everything(original, monkeypatch):
    folder, config = original
    assert all(map(Plan(parse_config(config, folder)).is_done, Plan(parse_config(config, folder)).wanted()))
    monkeypatch.setattr(planning, "code_digest", lambda: "another version")
    plan = Plan(parse_config(config, folder))
    assert not any(map(plan.is_done, plan.wanted()))


def test_run__drops_a_removed_analysis_and_keeps_the_users_files(finished, run_config):
    config, outdir = finished
    (outdir / "pair/notes.txt").write_text("mine")
    assert run_config(config | {"analyses": {"other": config["analyses"]["pair"]}}).code == 0
    assert [name for name in visible(outdir) if name.startswith("pair/")] == ["pair/notes.txt"]


def test_run__a_faulty_config_loses_nothing(finished, run_config):
    config, outdir = finished
    before = {name: date for name, date in dates(outdir).items() if name.startswith("pair/")}
    outcome = run_config(config | {"covariates": ["agee"]})
    assert (outcome.code, "agee" in outcome.stderr) == (2, True)
    assert not set(before) & set(visible(outdir))
    assert run_config(config).code == 0
    assert before.items() <= dates(outdir).items()


def test_run__remakes_a_deleted_file(finished, run_config):
    config, outdir = finished
    before = results(outdir)
    (outdir / "pair/z.parquet").unlink()
    assert run_config(config).code == 0
    assert results(outdir) == before


def test_run__the_saved_config_gives_the_same_bytes_elsewhere(original, tmp_path):
    outdir = original[0] / "results"
    assert genesieve("run", outdir / "config.yaml", "--outdir", tmp_path, "--cores", "1").returncode == 0
    assert results(tmp_path) == results(outdir)


def test_run__never_writes_to_the_saved_config_that_it_is_running(finished, run_config):
    config, outdir = finished
    run_config(config)
    saved = outdir / "config.yaml"
    edited = saved.read_text().replace("fdr: 0.05", "fdr: 0.01 # stricter")
    saved.write_text(edited)
    assert "0.01" in genesieve("run", saved).stdout
    assert saved.read_text() == edited


def test_run__scans_only_the_trait_that_changed(tmp_path, run_config):
    config = genotype_study(tmp_path)
    outdir = run_config(config | {"analyses": {"a": {"variable": "a"}}}).outdir
    before = dates(outdir)
    assert run_config(config).code == 0
    assert not [name for name in rewritten(outdir, before) if "a" in name.split("/")]
    for name, causal in (("a", "v10"), ("b", "v8500")):
        assert pd.read_parquet(outdir / name / "loci.parquet").query("discovery")["feature"].tolist() == [
            causal
        ]


def test_run__another_config_in_the_same_outdir_loses_nothing(tmp_path, run_config):
    config = expression_study(tmp_path)
    outdir = run_config(config).outdir
    before = dates(outdir)
    (tmp_path / "second.yaml").write_text(
        json.dumps(config | {"analyses": {"b": config["analyses"]["pair"]}})
    )
    assert "are kept in" in genesieve("run", tmp_path / "second.yaml").stderr
    assert not (outdir / "pair").exists()
    assert "Nothing to do" in run_config(config).stderr
    assert dates(outdir) == before


@pytest.mark.parametrize("flags", [["--until", "ingest"], ["--summary"], ["--no-such-flag"]])
def test_run__less_than_a_whole_run_loses_nothing(finished, run_config, flags):
    config, outdir = finished
    before = {name: date for name, date in dates(outdir).items() if name.startswith("pair/")}
    run_config(config | {"test": {"trend": True}}, *flags)
    assert (outdir / "pair").exists() == (flags[0] != "--until")
    run_config(config)
    assert before.items() <= dates(outdir).items()
