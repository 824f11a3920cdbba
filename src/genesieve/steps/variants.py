"""The test step for genotypes: prepare each trait, scan the variants in chunks, gather the chunks."""

from collections.abc import Sequence
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from genesieve.analysis.null_model import NullModel, prepare_trait
from genesieve.analysis.variant_summary import summarise_scan
from genesieve.analysis.variants import chunk_range, scan_variants
from genesieve.genotypes import Genotypes
from genesieve.parallel import thread_map
from genesieve.steps.ingest import load_study
from genesieve.steps.job import Job
from genesieve.tables import CHUNK, FEATURES, NULL_MODEL, PAIRS, SAMPLE_QC, STATISTICS, VARIANT_COLUMNS


def prepare(job: Job) -> None:
    """Sample QC, structure and the null model."""
    study = load_study(job)
    null, samples = prepare_trait(study, job.analysis, job.config, threads=job.threads)
    names, pairs = study.samples["sample"].array[null.rows], null.structure.pairs
    named = {
        "sample_1": names[pairs["first"].to_numpy(int)],
        "sample_2": names[pairs["second"].to_numpy(int)],
    }
    job.write(PAIRS, pairs.drop(columns=["first", "second"]).assign(**named))
    job.write(SAMPLE_QC, samples, null.structure.facts | {"notes": [], "warnings": [], "methods": []})
    arrays = null.arrays()
    saved = pa.array([_npy(array) for array in arrays.values()], pa.large_binary())
    job.write(NULL_MODEL, pa.table({"name": list(arrays), "npy": saved}), null.facts)


def load_null(job: Job, genotypes: Genotypes | None = None) -> NullModel:
    """What `prepare` wrote. Giving the study's `genotypes` spares loading it again."""
    genotypes = genotypes or load_study(job).genotypes
    assert genotypes is not None
    stored = job.results.read_arrow(NULL_MODEL, job.name).to_pydict()
    arrays = {name: np.load(BytesIO(npy)) for name, npy in zip(stored["name"], stored["npy"], strict=True)}
    return NullModel.restore(arrays, job.facts(NULL_MODEL), genotypes, threads=job.threads)


def scan(jobs: Sequence[Job], chunk: int, chunks: int) -> None:
    """Chunk `chunk` of `chunks`, counted from 0, for all these analyses in one pass."""
    study = load_study(jobs[0])
    assert study.genotypes is not None
    start, stop = chunk_range(study.genotypes, chunk, chunks)
    nulls = [load_null(job, study.genotypes) for job in jobs]
    frames = scan_variants(study, nulls, start, stop, jobs[0].config, threads=jobs[0].threads)
    facts = {"start": start, "stop": stop, "dosages": study.genotypes.has_dosages}

    def write(index: int) -> None:
        jobs[index].write(CHUNK.part(chunk), frames[index].drop(columns=VARIANT_COLUMNS), facts)

    thread_map(write, range(len(jobs)), jobs[0].threads)


def gather(job: Job, chunks: int) -> None:
    """Join the chunks to the variants' names."""
    parts = [CHUNK.part(chunk) for chunk in range(chunks)]
    facts = [job.facts(part) for part in parts]
    features = job.read(FEATURES, VARIANT_COLUMNS)
    if [0, *(part["stop"] for part in facts)] != [*(part["start"] for part in facts), len(features)]:
        raise RuntimeError(f"The chunks of {job.name} do not cover each variant once.")
    statistics = pd.concat([features, pd.concat(map(job.read, parts), ignore_index=True)], axis=1)
    summary = summarise_scan(statistics, job.facts(NULL_MODEL), job.config.qc, dosages=facts[0]["dosages"])
    job.write(STATISTICS, statistics, summary)


def _npy(array: Any) -> bytes:
    buffer = BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getvalue()
