"""Seeded PLINK cohorts of any size, made once and kept in the scratch folder."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import scratch
from genesieve.arrays import Floats, Ints
from genesieve.compiled import kernel
from genesieve.genotypes import GenotypeMatrix, Genotypes, open_bed
from genesieve.genotypes.packing import BED_MAGIC, Bytes, packed_width
from genesieve.parallel import blocks

COVARIATES = [f"c{number}" for number in range(1, 11)]
LD_BLOCK = 20  # variants that share a haplotype
SEGMENT = 200  # variants between crossovers
CHROMOSOMES = 22


@dataclass(frozen=True)
class Cohort:
    """A recipe for `bed` (with its .bim and .fam) and `phenotypes`, which are written on first use.

    `phenotypes` has FID, IID, covariates c1..c10, traits q1..q10, the same traits with 5% of their values
    missing as g1..g10, `case` (1 control, 2 case; 20% cases), `family` and `stratum`. The variants in
    `causal` explain `heritability` of each trait, and of the liability behind `case`.
    """

    n_samples: int
    n_variants: int
    missing: float = 0.0
    maf: tuple[float, float] = (0.05, 0.5)
    ld: float = 0.0  # about the r2 between variants of one block
    family_size: int = 1  # full siblings, in consecutive rows
    strata: int = 1  # populations of equal size, in consecutive rows
    fst: float = 0.02
    n_causal: int = 20
    heritability: float = 0.1
    seed: int = 1

    @property
    def bed(self) -> Path:
        path = self._folder / "cohort.bed"
        if not path.exists():
            self._write_genotypes(path)
        return path

    @property
    def phenotypes(self) -> Path:
        path = self._folder / "phenotypes.tsv"
        if not path.exists():
            self._traits().to_csv(path, sep="\t", index=False, na_rep="NA", float_format="%.5f")
        return path

    @property
    def genotypes(self) -> Genotypes:
        return open_bed(self.bed, self.n_samples)

    @property
    def causal(self) -> Ints:
        return np.sort(np.random.default_rng([self.seed, 1]).choice(self.n_variants, self.n_causal, False))

    @property
    def family(self) -> Ints:
        return np.arange(self.n_samples) // self.family_size

    @property
    def stratum(self) -> Ints:
        return self.family * self.strata // (self.family[-1] + 1)

    @property
    def features(self) -> pd.DataFrame:
        index = np.arange(self.n_variants)
        chrom = index * CHROMOSOMES // self.n_variants
        position = 5000 * (index - chrom.searchsorted(chrom) + 1)
        names = np.char.add("rs", (index + 1).astype(str))
        columns = {"chrom": (chrom + 1).astype(str), "feature": names, "pos": position}
        return pd.DataFrame(columns | {"effect_allele": "A", "other_allele": "G"})

    @property
    def _folder(self) -> Path:
        digest = hashlib.sha256(repr(asdict(self)).encode()).hexdigest()[:8]
        return scratch(f"cohort-{self.n_samples}x{self.n_variants}-{digest}")

    @property
    def _ids(self) -> dict[str, np.ndarray]:
        names = np.char.add("s", np.arange(1, self.n_samples + 1).astype(str))
        return {"FID": names, "IID": names}

    def _write_genotypes(self, path: Path) -> None:
        bim = self.features
        bim.insert(2, "cm", 0)
        fam = pd.DataFrame(self._ids | {"father": 0, "mother": 0, "sex": 0, "trait": -9})
        for suffix, table in ((".bim", bim), (".fam", fam)):
            table.to_csv(path.with_suffix(suffix), sep="\t", header=False, index=False)
        rng = np.random.default_rng([self.seed, 0])
        limits = (self._frequencies(rng) * 2**24).astype(np.uint32)
        keys = rng.integers(2**32, size=(self.n_variants, 4), dtype=np.uint32)
        keys[:, 0] = keys[np.arange(self.n_variants) // LD_BLOCK * LD_BLOCK, 0]
        edges = self.stratum.searchsorted(np.arange(self.strata + 1))
        shared, absent = np.uint32(self.ld**0.25 * 256), np.uint32(self.missing * 2**24)
        codes = np.zeros(4 * packed_width(self.n_samples), np.uint8)
        with path.with_suffix(".part").open("wb") as file:
            file.write(BED_MAGIC)
            for part in blocks(self.n_variants, SEGMENT):
                packed = np.empty((part.stop - part.start, len(codes) // 4), np.uint8)
                _draw(self._ancestors(rng), keys[part], limits[part], edges, shared, absent, codes, packed)
                file.write(packed.data)
        path.with_suffix(".part").replace(path)

    def _frequencies(self, rng: np.random.Generator) -> Floats:
        """Variants x strata, by the model of Balding and Nichols (1995)."""
        common = rng.uniform(*self.maf, (self.n_variants, 1))
        if self.ld:
            common = common[np.arange(self.n_variants) // LD_BLOCK]
        if self.strata == 1:
            return common
        weight = (1 - self.fst) / self.fst
        return rng.beta(weight * common, weight * (1 - common), (self.n_variants, self.strata))

    def _ancestors(self, rng: np.random.Generator) -> np.ndarray:
        """2 x samples: which of its family's four haplotypes a sample got from each parent."""
        chosen = rng.integers(2, size=(2, self.n_samples), dtype=np.uint32)
        return (chosen + 4 * self.family + [[0], [2]]).astype(np.uint32) * np.uint32(0x9E3779B1)

    def _traits(self) -> pd.DataFrame:
        rng, n = np.random.default_rng([self.seed, 2]), self.n_samples
        causal = GenotypeMatrix(self.genotypes, np.arange(n), self.causal)
        scale = np.sqrt(self.heritability / np.maximum(causal.counts.variance * self.n_causal, 1e-6))
        covariates = rng.normal(size=(n, 10))
        traits = causal.matmul(rng.choice([-1.0, 1.0], (self.n_causal, 11)) * scale[:, None])
        traits += np.sqrt(1 - self.heritability) * rng.normal(size=(n, 11))
        traits += covariates @ rng.normal(0, 0.1, (10, 11))
        columns = self._ids | dict(zip(COVARIATES, covariates.T, strict=True))
        columns |= {f"q{j + 1}": traits[:, j] for j in range(10)}
        columns |= {f"g{j + 1}": np.where(rng.random(n) < 0.05, np.nan, traits[:, j]) for j in range(10)}
        columns["case"] = 1 + (traits[:, 10] > np.quantile(traits[:, 10], 0.8))
        columns["family"] = np.char.add("f", self.family.astype(str))
        columns["stratum"] = np.char.add("p", self.stratum.astype(str))
        return pd.DataFrame(columns)


@kernel
def _mix(value: np.uint32) -> np.uint32:
    """A hash as the random generator: it vectorises, and relatives share the draw of a haplotype."""
    value = np.uint32((value ^ value >> np.uint32(16)) * np.uint32(0x7FEB352D))
    value = np.uint32((value ^ value >> np.uint32(15)) * np.uint32(0x846CA68B))
    return np.uint32(value ^ value >> np.uint32(16))


@kernel
def _allele(
    ancestor: np.uint32, block: np.uint32, own: np.uint32, shared: np.uint32, limit: np.uint32
) -> bool:
    private, common = _mix(np.uint32(ancestor ^ own)), _mix(np.uint32(ancestor ^ block))
    return np.uint32((common if np.uint32(private & 255) < shared else private) >> np.uint32(8)) < limit


@kernel
def _draw(
    ancestors: np.ndarray,
    keys: np.ndarray,
    limits: np.ndarray,
    edges: Ints,
    shared: np.uint32,
    absent: np.uint32,
    codes: Bytes,
    packed: Bytes,
) -> None:
    words = codes.view(np.uint32)
    for variant in range(len(packed)):
        block, own, failure, step = keys[variant]
        for stratum in range(len(edges) - 1):
            start, stop, limit = edges[stratum], edges[stratum + 1], limits[variant, stratum]
            fathers, mothers, target = ancestors[0, start:stop], ancestors[1, start:stop], codes[start:stop]
            for i in range(len(target)):
                first = _allele(fathers[i], block, own, shared, limit)
                second = _allele(mothers[i], block, own, shared, limit)
                code = np.uint8(0 if first & second else 2 if first | second else 3)
                draw = _mix(np.uint32(np.uint32(np.uint32(start + i) * np.uint32(step | 1)) ^ failure))
                target[i] = 1 if np.uint32(draw >> np.uint32(8)) < absent else code
        for byte in range(len(words)):
            packed[variant, byte] = np.uint32(words[byte] * np.uint32(0x01041040)) >> np.uint32(24)
