"""Type I error of the binary scan, beside the uncorrected score test: `python -m benchmarks.binary_error`."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.special import expit

from genesieve.arrays import Floats
from genesieve.association.binary_scan import BinaryModel
from genesieve.association.scan import SharedPass
from genesieve.association.tails import z_log_p
from genesieve.genotypes import GenotypeMatrix, StoreWriter, open_store

N_SAMPLES, N_VARIANTS, N_TRAITS = 10_100, 100_000, 10
LEVELS = (0.05, 0.01, 1e-3, 1e-4)
ALLELE_COUNTS = (10, 30, 100, 1000, 5000)
CASES = (100, 5050)


def null_variants(folder: Path, allele_count: int, rng: np.random.Generator) -> GenotypeMatrix:
    """Variants with exactly `allele_count` minor alleles, and 0.5% of the other calls missing."""
    with StoreWriter(folder, N_SAMPLES) as writer:
        for _ in range(N_VARIANTS // 500):
            calls = np.zeros((500, N_SAMPLES), np.float32)
            for variant in calls:
                carriers = rng.choice(2 * N_SAMPLES, allele_count, replace=False, shuffle=False) // 2
                variant[rng.integers(N_SAMPLES, size=50)] = np.nan
                variant[carriers] = np.bincount(carriers)[carriers]
            writer.add_dosages(calls)
    return GenotypeMatrix(open_store(folder), np.arange(N_SAMPLES))


def null_model(matrix: GenotypeMatrix, n_cases: int, rng: np.random.Generator) -> BinaryModel:
    """A trait with about `n_cases` cases, whose risk depends on sex and age but on no variant."""
    covariates = np.column_stack(
        [np.ones(N_SAMPLES), rng.integers(2, size=N_SAMPLES), rng.normal(size=N_SAMPLES)]
    )
    predictor = covariates @ [0, 0.5, 0.5]
    for _ in range(50):
        predictor += np.log(n_cases / expit(predictor).sum())
    return BinaryModel(matrix.samples, covariates, rng.binomial(1, expit(predictor)))


def error_ratios(matrix: GenotypeMatrix, models: list[BinaryModel]) -> Floats:
    """2 x levels: the rejection rate over the level, for the scan and for the uncorrected test."""
    shared, rejected = SharedPass(models), np.zeros((2, len(LEVELS)))
    for part in matrix.genotypes.split(matrix.variants):
        block = matrix.genotypes.read(matrix.variants[part])
        counts = block.counts(matrix.samples)
        sums = shared.adjust(block, [counts] * len(models), [counts.called > 0] * len(models))
        for model, adjusted in zip(models, sums, strict=True):
            plain = z_log_p(adjusted.xy[:, 0] / np.sqrt(adjusted.xx))
            log_p = np.array([model.test(block, counts, adjusted)[0].log_p, plain])
            rejected += (log_p[:, :, None] < np.log(LEVELS)).sum(axis=1)
    return rejected / (N_VARIANTS * len(models)) / LEVELS


def main() -> None:
    rng = np.random.default_rng(1)
    print("| cases : controls | minor allele count |", " | ".join(f"{level:g}" for level in LEVELS), "|")
    print("|---" * (2 + len(LEVELS)) + "|")
    for allele_count in ALLELE_COUNTS:
        with tempfile.TemporaryDirectory() as folder:
            matrix = null_variants(Path(folder), allele_count, rng)
            for n_cases in CASES:
                ratios = error_ratios(matrix, [null_model(matrix, n_cases, rng) for _ in range(N_TRAITS)])
                cells = " | ".join(f"{ours:.2f} ({plain:.1f})" for ours, plain in ratios.T)
                print(f"| 1 : {N_SAMPLES // n_cases - 1} | {allele_count} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
