from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

from genesieve.genotypes import GenotypeMatrix, StoreWriter, open_bed, open_store


@dataclass
class Cohort:
    calls: np.ndarray  # variants x samples
    matrix: GenotypeMatrix
    features: pd.DataFrame

    @property
    def standardised(self):
        centred = np.nan_to_num(self.calls - np.nanmean(self.calls, axis=1, keepdims=True)).T
        return centred / centred.std(axis=0)


@pytest.fixture(scope="session")
def draw():
    """Calls of full siblings in consecutive samples, from two populations if `fst` is given."""

    def calls(n_samples, n_variants, *, siblings=1, fst=0.0, seed=0):
        rng, families = np.random.default_rng(seed), n_samples // siblings
        frequency = rng.uniform(0.2, 0.5, (n_variants, 1))
        if fst:
            frequency = rng.beta(frequency / fst, (1 - frequency) / fst, (n_variants, 2))
            frequency = frequency[:, np.arange(families) * 2 // families]
        parents = (rng.random((4, n_variants, families), np.float32) < frequency).repeat(siblings, axis=2)
        coins = rng.integers(2, size=(2, *parents.shape[1:]), dtype=bool)
        return np.where(coins, parents[:2], parents[2:]).sum(axis=0, dtype=float)

    return calls


@pytest.fixture(scope="session")
def cohort(tmp_path_factory):
    def store(calls, chromosomes=20, threads=1):
        folder = tmp_path_factory.mktemp("store")
        with StoreWriter(folder, calls.shape[1]) as writer:
            writer.add_dosages(calls)
        index = np.arange(len(calls))
        chrom = (1 + index * chromosomes // len(calls)).astype(str)
        matrix = GenotypeMatrix(open_store(folder), np.arange(calls.shape[1]), threads=threads)
        return Cohort(calls, matrix, pd.DataFrame({"chrom": chrom, "pos": 50_000 * (index + 1)}))

    return store


@pytest.fixture(scope="session")
def example(examples):
    """The genotypes, variants and sample sheet of a bundled study, in the order of its .fam."""

    def load(folder, stem):
        path = examples / folder / stem
        names = ["chrom", "feature", "cm", "pos", "effect_allele", "other_allele"]
        features = pd.read_csv(path.with_suffix(".bim"), sep=r"\s+", names=names, dtype={"chrom": str})
        ids = pd.read_csv(path.with_suffix(".fam"), sep=r"\s+", header=None)[1]
        sheet = pd.read_csv(path.with_name("phenotypes.tsv"), sep="\t").set_index("IID").reindex(ids)
        return open_bed(path.with_suffix(".bed"), len(ids)), features, sheet

    return load
