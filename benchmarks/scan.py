"""The scan of variants beside `plink2 --glm`, with ten covariates."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from benchmarks.cohorts import COVARIATES, Cohort
from benchmarks.harness import CORES, Row, Timing, genesieve_run, scratch, time_call, time_command
from genesieve.association import scan_binary, scan_linear
from genesieve.genotypes import GenotypeMatrix

SAME_SAMPLES = tuple(f"q{number}" for number in range(1, 11))
OWN_SAMPLES = tuple(f"g{number}" for number in range(1, 11))


@dataclass(frozen=True)
class Case:
    """PLINK is timed on one variant in `thinning`, and scaled."""

    name: str
    cohort: Cohort
    traits: tuple[str, ...] = ("q1",)
    thinning: int = 1

    @property
    def size(self) -> str:
        return f"{self.cohort.n_samples:,} x {self.cohort.n_variants:,}"


def main_cases(n_variants: int, thinning: int) -> list[Case]:
    complete, gaps = Cohort(20_000, n_variants), Cohort(20_000, n_variants, missing=0.005)
    return [
        Case("linear scan", complete),
        Case("linear scan, missing calls", gaps, thinning=thinning),
        Case("binary scan, missing calls", gaps, ("case",), thinning),
    ]


def further_cases() -> list[Case]:
    complete = Cohort(20_000, 500_000)
    return [
        Case("ten traits", complete, SAME_SAMPLES),
        Case("ten traits with their own samples", complete, OWN_SAMPLES, thinning=10),
        Case("linear scan, few samples", Cohort(500, 1_000_000)),
        Case("linear scan, many samples", Cohort(200_000, 20_000)),
        Case("linear scan, rare variants", Cohort(20_000, 500_000, maf=(0.0005, 0.01))),
        Case("binary scan, rare variants", Cohort(20_000, 500_000, 0.005, (0.0005, 0.01)), ("case",), 20),
        Case("linear scan, many variants", Cohort(2000, 500_000)),
        Case("linear scan, many variants", Cohort(2000, 5_000_000)),
    ]


def run(quick: bool) -> Iterator[Row]:
    cases = (
        main_cases(5000, 1)
        if quick
        else [*main_cases(50_000, 10), *main_cases(500_000, 10), *further_cases()]
    )
    for case in cases:
        yield from compare(case, repeats=1 if quick else 2)


def compare(case: Case, repeats: int) -> Iterator[Row]:
    peer = time_plink(case)
    yield Row(case.name, "CLI", case.size, time_pipeline(case, repeats), "PLINK 2", peer)
    if len(case.traits) == 1:
        yield Row(case.name, "API", case.size, time_api(case), "PLINK 2", peer)


def warm(cohort: Cohort) -> None:
    """Bring the genotypes into the page cache, so that neither program waits for the disk."""
    with cohort.bed.open("rb") as file:
        while file.read(1 << 22):
            pass


def time_pipeline(case: Case, repeats: int) -> Timing:
    config = {
        "genotypes": case.cohort.bed,
        "samples": case.cohort.phenotypes,
        "covariates": COVARIATES,
        "qc": {"maf": 0},
        "test": {"structure": "none"},
        "analyses": {trait: {"variable": trait} for trait in case.traits},
    }
    warm(case.cohort)
    return genesieve_run(config, scratch("scan") / "results", "--until", "test", repeats=repeats)


def time_api(case: Case) -> Timing:
    table, (trait,) = pd.read_csv(case.cohort.phenotypes, sep="\t"), case.traits
    matrix = GenotypeMatrix(case.cohort.genotypes, np.arange(len(table)), threads=CORES)
    scan, response = (scan_binary, table[trait] - 1) if trait == "case" else (scan_linear, table[trait])
    return time_call(lambda: scan(matrix, response.to_numpy(float), covariates=table[COVARIATES].to_numpy()))


def time_plink(case: Case) -> Timing:
    """One BLAS thread under each of its own is PLINK's best setting; `time_command` sees to that."""
    cohort = replace(case.cohort, n_variants=case.cohort.n_variants // case.thinning)
    command = [
        *("plink2", "--bfile", cohort.bed.with_suffix(""), "--threads", str(CORES), "--glm", "hide-covar"),
        *("--pheno", cohort.phenotypes, "--pheno-name", *case.traits),
        *("--covar", cohort.phenotypes, "--covar-name", *COVARIATES),
        *("--out", scratch("scan") / "plink"),
    ]
    warm(cohort)
    return time_command(command).scaled(case.thinning)
