"""The steps of `genesieve calibrate`: batches of simulations, then their summary."""

import pandas as pd

from genesieve.analysis.design import build_design
from genesieve.calibration.expression import ExpressionSimulator
from genesieve.calibration.replicates import score_replicates
from genesieve.calibration.variants import TraitSimulator
from genesieve.calibration.verdict import summarise
from genesieve.steps.ingest import load_study
from genesieve.steps.job import Job
from genesieve.steps.variants import load_null
from genesieve.tables import CALIBRATION, REPLICATES, STATISTICS


def simulate(job: Job, batch: int, numbers: range) -> None:
    simulator = _simulator(job)
    planted = {"signals": simulator.signals, "strength": simulator.strength, "recipe": simulator.recipe}
    scores = score_replicates(simulator, numbers, job.analysis, job.config, threads=job.threads)
    job.write(REPLICATES.part(batch), scores, planted)


def calibrate(job: Job, batches: int) -> None:
    scores = pd.concat(job.read(REPLICATES.part(batch)) for batch in range(batches))
    job.write(CALIBRATION, *summarise(scores, job.analysis, job.facts(REPLICATES.part(0))))


def _simulator(job: Job) -> ExpressionSimulator | TraitSimulator:
    study, config = load_study(job), job.config
    if study.matrix is None:
        tested = job.read(STATISTICS, ["p"])["p"].notna().to_numpy()
        return TraitSimulator(study, load_null(job, study.genotypes), tested, job.analysis, config)
    design = build_design(study.samples, job.analysis, config)
    return ExpressionSimulator(
        study.matrix, design, job.analysis, config.calibrate, counts=config.kind == "counts"
    )
