"""The mixed model beside BOLT-LMM and GEMMA, and components and close pairs beside PLINK 2."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import Cohort
from benchmarks.harness import CORES, Row, Timing, genesieve_run, scratch, time_call, time_command
from genesieve.association.structure import (
    ExactModel,
    IterativeModel,
    Trait,
    close_pairs,
    common_markers,
    principal_components,
)
from genesieve.genotypes import GenotypeMatrix


def polygenic(n_samples: int, n_variants: int, **recipe: int) -> Cohort:
    return Cohort(n_samples, n_variants, n_causal=n_variants // 100, heritability=0.5, **recipe)


def run(quick: bool) -> Iterator[Row]:
    for n_variants in (5_000,) if quick else (10_000, 100_000):
        yield from beside_gemma(polygenic(500 if quick else 2_000, n_variants, family_size=4))
    for n_variants in (2_000,) if quick else (10_000, 100_000):
        yield from beside_bolt(polygenic(3_200 if quick else 10_000, n_variants))
    for n_samples in (2_000,) if quick else (2_000, 20_000):
        yield from beside_plink(Cohort(n_samples, 8_000, family_size=2, strata=4))
    if not quick:
        for cohort in (polygenic(50_000, 100_000), polygenic(50_000, 100_000, family_size=4, strata=3)):
            feature = "mixed model, siblings" if cohort.family_size > 1 else "mixed model"
            yield Row(feature, "CLI", size(cohort), time_pipeline(cohort))
        for cohort in (Cohort(20_000, 500_000), Cohort(100_000, 200_000)):
            timing = genesieve_run(study(cohort), scratch("structure") / "results")
            yield Row("default run", "CLI", size(cohort), timing)


def size(cohort: Cohort) -> str:
    return f"{cohort.n_samples:,} x {cohort.n_variants:,}"


def matrix_of(cohort: Cohort) -> GenotypeMatrix:
    return GenotypeMatrix(cohort.genotypes, np.arange(cohort.n_samples), threads=CORES)


def study(cohort: Cohort) -> dict[str, object]:
    return {"genotypes": cohort.bed, "samples": cohort.phenotypes, "analyses": {"q1": {"variable": "q1"}}}


def time_pipeline(cohort: Cohort) -> Timing:
    config = study(cohort) | {"test": {"structure": "mixed"}}
    return genesieve_run(config, scratch("structure") / "results", "--until", "test")


def time_api(cohort: Cohort, solver: type[ExactModel | IterativeModel]) -> Timing:
    trait = Trait(pd.read_csv(cohort.phenotypes, sep="\t")["q1"].to_numpy(), np.ones((cohort.n_samples, 1)))
    chrom = cohort.features["chrom"].factorize()[0]

    def scan() -> None:
        matrix = matrix_of(cohort)
        markers = common_markers(matrix)
        model = solver(markers, trait, folds=chrom[markers.matrix.variants])
        for fold in np.unique(chrom):
            model.scan(matrix.subset(chrom == fold), fold)

    return time_call(scan)


def time_bolt(cohort: Cohort) -> Timing:
    return time_command(
        [
            *("bolt", f"--bfile={cohort.bed.with_suffix('')}", f"--numThreads={CORES}", "--lmmInfOnly"),
            *(f"--phenoFile={cohort.phenotypes}", "--phenoCol=q1", "--LDscoresUseChip", "--verboseStats"),
            f"--statsFile={scratch('structure') / 'bolt.tsv'}",
        ]
    )


def causal_chi_squares(cohort: Cohort) -> tuple[float, float]:
    """The mean at the causal variants in the last run of each: ours, then BOLT-LMM's."""
    ours = pd.read_parquet(scratch("structure") / "results/q1/statistics.parquet")["statistic"] ** 2
    bolt = pd.read_csv(scratch("structure") / "bolt.tsv", sep="\t")["CHISQ_BOLT_LMM_INF"]
    return ours[cohort.causal].mean(), bolt[cohort.causal].mean()


def beside_bolt(cohort: Cohort) -> Iterator[Row]:
    peer, ours = time_bolt(cohort), time_pipeline(cohort)
    name = "BOLT-LMM (causal chi-square: ours {:.2f}, its {:.2f})".format(*causal_chi_squares(cohort))
    yield Row("mixed model", "CLI", size(cohort), ours, name, peer)
    yield Row("mixed model", "API", size(cohort), time_api(cohort, IterativeModel), "BOLT-LMM", peer)


def time_gemma(cohort: Cohort) -> Timing:
    """One kinship matrix and its fastest test. Leaving out each chromosome would repeat both."""
    folder = scratch("structure")
    trait = folder / "gemma_trait.txt"
    pd.read_csv(cohort.phenotypes, sep="\t")["q1"].to_csv(trait, header=False, index=False)
    common: list[str | Path] = ["gemma", "-bfile", cohort.bed.with_suffix(""), "-p", trait, "-outdir", folder]
    steps = (["-gk", "2"], ["-k", folder / "result.sXX.txt", "-lmm", "3"])
    timings = [time_command([*common, *step], env={"OPENBLAS_NUM_THREADS": str(CORES)}) for step in steps]
    return Timing(sum(timing.seconds for timing in timings), max(timing.peak_mb or 0 for timing in timings))


def beside_gemma(cohort: Cohort) -> Iterator[Row]:
    peer = time_gemma(cohort)
    yield Row("exact mixed model", "CLI", size(cohort), time_pipeline(cohort), "GEMMA", peer)
    yield Row("exact mixed model", "API", size(cohort), time_api(cohort, ExactModel), "GEMMA", peer)


def beside_plink(cohort: Cohort) -> Iterator[Row]:
    plink = ["plink2", "--bfile", cohort.bed.with_suffix(""), "--threads", str(CORES)]
    plink += ["--out", scratch("structure") / "plink"]
    ours = time_call(lambda: principal_components(common_markers(matrix_of(cohort))))
    peer = time_command([*plink, "--pca", "10", "approx"])
    yield Row("principal components", "API", size(cohort), ours, "PLINK 2", peer)
    ours = time_call(lambda: close_pairs(matrix_of(cohort)))
    peer = time_command([*plink, "--make-king-table", "--king-table-filter", "0.0884"])
    yield Row("close pairs", "API", size(cohort), ours, "PLINK 2", peer)
