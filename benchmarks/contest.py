"""Error rate and power of model selection, on traits with 40 causal variants and on pure noise.

    python -m benchmarks.contest [--replicates 20] [--peer-replicates 5] [--scenarios NAME ...]

A peer takes part if R can load it, on the first replicates.
"""

import argparse
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.cohorts import Cohort
from benchmarks.harness import EXAMPLES, PEERS, scratch
from genesieve.arrays import Floats, Ints
from genesieve.calibration.scoring import Score, mean_and_se, score_loci
from genesieve.genotypes import GenotypeMatrix, open_bed
from genesieve.parallel import blocks
from genesieve.selection import Problem, stepwise

N_CAUSAL = 40
NARROW = np.linspace(0.05, 0.3, N_CAUSAL)  # per allele, beside noise of SD 1: heritability 0.4
WIDE = np.geomspace(0.1, 2, N_CAUSAL)  # heritability 0.92


@dataclass(frozen=True)
class Trait:
    values: Floats
    causal: Ints


@dataclass(frozen=True)
class Scenario:
    """Genotypes and effect sizes. A true pick has r2 >= 0.2 with a causal variant within ``window``."""

    name: str
    source: Cohort | Path
    effects: Floats
    window: float = 1e6
    maf: float = 0.05

    @property
    def bed(self) -> Path:
        return self.source.bed if isinstance(self.source, Cohort) else self.source

    @cached_property
    def _data(self) -> tuple[GenotypeMatrix, pd.DataFrame]:
        bed = self.bed
        n_samples = len(bed.with_suffix(".fam").read_text().splitlines())
        places = pd.read_csv(
            bed.with_suffix(".bim"), sep=r"\s+", header=None, usecols=[0, 3], names=["chrom", "pos"]
        )
        matrix = GenotypeMatrix(open_bed(bed, n_samples), np.arange(n_samples))
        kept = (np.abs(matrix.means - 1) <= 1 - 2 * self.maf) & (matrix.sum_squares() > 0) & (places.pos > 0)
        return matrix.subset(kept.to_numpy()), places[kept]

    @property
    def matrix(self) -> GenotypeMatrix:
        return self._data[0]

    def trait(self, seed: int) -> Trait:
        rng = np.random.default_rng([seed, *self.matrix.shape])
        causal = rng.choice(np.flatnonzero(np.abs(self.matrix.means - 1) <= 0.4), N_CAUSAL, replace=False)
        genetic = self.matrix.columns(causal) @ (self.effects * rng.choice([-1, 1], N_CAUSAL))
        return Trait(genetic + rng.normal(size=len(genetic)), causal)

    def score(self, trait: Trait, picks: Ints) -> Score:
        picked, causal = self._data[1].iloc[picks], self._data[1].iloc[trait.causal]
        same = picked.chrom.to_numpy()[:, None] == causal.chrom.to_numpy()
        near = same & (np.abs(picked.pos.to_numpy()[:, None] - causal.pos.to_numpy()) <= self.window)
        correlation = np.corrcoef(self.matrix.columns(np.append(picks, trait.causal)).T)
        return score_loci(correlation[: len(picks), len(picks) :] * near)


SCENARIOS = {
    scenario.name: scenario
    for scenario in (
        Scenario("independent", Cohort(2000, 20_000), NARROW),
        Scenario("mouse", EXAMPLES / "mouse" / "mouse.bed", NARROW, window=1e7),
        Scenario("europe", EXAMPLES / "europe" / "eur.bed", WIDE, maf=0.01),
        Scenario("simulated_ld", Cohort(400, 250_000, ld=0.7), WIDE),
    )
}


def has_peer(package: str) -> bool:
    command = ["Rscript", "-e", f"library({package})"]
    return bool(shutil.which("Rscript")) and not subprocess.run(command, capture_output=True).returncode


def peer_command(package: str, matrix: GenotypeMatrix, traits: list[Floats]) -> list[str | Path]:
    """Write the inputs of ``peers/selection.R``, and give the command that runs it."""
    folder = scratch(f"selection-peer-{matrix.shape[0]}x{matrix.shape[1]}")
    with (folder / "calls").open("wb") as file:
        for block in blocks(matrix.shape[1], 2000):
            file.write(np.rint(matrix.columns(block) + matrix.means[block]).T.astype(np.int8).tobytes())
    np.savetxt(folder / "traits", np.column_stack(traits))
    return ["Rscript", PEERS / "selection.R", package, folder / "calls", folder / "traits"]


def read_peer(output: str) -> list[tuple[Ints, float]]:
    lines = [line.split() for line in output.splitlines()]
    return [(np.array(words[1:], dtype=np.int64), float(words[0])) for words in lines]


def oracle(problem: Problem, trait: Trait) -> Ints:
    """The true model, pruned by the published mBIC2."""
    known = Problem(problem.columns(trait.causal.tolist()), trait.values, n_features=problem.n_features)
    return trait.causal[stepwise(known, small_sample=False).features]


ENTRANTS: dict[str, Callable[[Problem, Trait], Ints]] = {
    "genesieve": lambda problem, _: stepwise(problem).features,
    "genesieve, published mBIC2": lambda problem, _: stepwise(problem, small_sample=False).features,
    "oracle": oracle,
}


def contest(scenario: Scenario, traits: list[Trait], peer_replicates: int) -> Iterator[str]:
    for name, entrant in ENTRANTS.items():
        results = []
        for trait in traits:
            start = time.process_time()
            results.append(
                (entrant(Problem(scenario.matrix, trait.values), trait), time.process_time() - start)
            )
        yield _line(scenario, name, traits, results)
        if name == "genesieve" and 1 < peer_replicates < len(traits):
            yield _line(scenario, name, traits, results[:peer_replicates])
    for package in ("bigstep", "susieR"):
        if peer_replicates and has_peer(package):
            command = peer_command(
                package, scenario.matrix, [trait.values for trait in traits[:peer_replicates]]
            )
            output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
            yield _line(scenario, package, traits, read_peer(output))


def _line(scenario: Scenario, name: str, traits: list[Trait], results: list[tuple[Ints, float]]) -> str:
    scores = [scenario.score(trait, picks) for trait, (picks, _) in zip(traits, results, strict=False)]
    fdr, power = mean_and_se([score.fdp for score in scores]), mean_and_se([score.power for score in scores])
    return (
        f"| {scenario.name} | {name} | {len(scores)} | {fdr[0]:.3f} ± {fdr[1]:.3f} | "
        f"{power[0]:.3f} ± {power[1]:.3f} | {np.median([seconds for _, seconds in results]):.2f} |"
    )


def calibration(scenario: Scenario, traits: list[Trait], noise_replicates: int) -> str:
    """How often a credible set holds a causal variant, and how often noise gives the empty model."""
    sets = [
        (bool(np.isin(locus.credible_set, trait.causal).any()), locus.locus_pip, len(locus.credible_set))
        for trait in traits
        for locus in stepwise(Problem(scenario.matrix, trait.values)).loci
    ]
    covered, pip, size = np.array(sets, dtype=float).T
    noise = np.random.default_rng(0).normal(size=(noise_replicates, scenario.matrix.shape[0]))
    empty = np.mean([not len(stepwise(Problem(scenario.matrix, values)).features) for values in noise])
    return (
        f"| {scenario.name} | {len(sets)} | {covered.mean():.3f} | {covered[pip >= 0.95].mean():.3f} | "
        f"{size.mean():.1f} | {empty:.3f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=20)
    parser.add_argument("--peer-replicates", type=int, default=5)
    parser.add_argument("--noise-replicates", type=int, default=200)
    parser.add_argument("--scenarios", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    options = parser.parse_args()
    scenarios = [SCENARIOS[name] for name in options.scenarios]
    traits = {each.name: [each.trait(seed) for seed in range(options.replicates)] for each in scenarios}
    print("| Genotypes | Method | Replicates | Locus FDR | Power | CPU seconds |\n|---|---|---|---|---|---|")
    for scenario in scenarios:
        for line in contest(scenario, traits[scenario.name], options.peer_replicates):
            print(line, flush=True)
    print("\n| Genotypes | Credible sets | Cover | If locus_pip >= 0.95 | Mean size | Empty on noise |")
    print("|---|---|---|---|---|---|")
    for scenario in scenarios:
        print(calibration(scenario, traits[scenario.name], options.noise_replicates), flush=True)


if __name__ == "__main__":
    main()
