"""False picks in a two-group gene signature: `python -m benchmarks.signature_error [REPLICATES]`.

The leukaemia study's probes are noise for labels drawn at random. One more gene, if any, differs between the
groups by a number of standard deviations.
"""

import sys

import numpy as np
import pandas as pd

from benchmarks.harness import EXAMPLES
from genesieve.arrays import Floats
from genesieve.selection import Problem, stepwise

N_SAMPLES = 72


def measure(values: Floats, shift: float, replicates: int) -> str:
    rng, found, fooled = np.random.default_rng(1), np.zeros(2), np.zeros(2)
    for _ in range(replicates):
        case = rng.permutation(N_SAMPLES) % 2
        values[:, 0] = rng.normal(size=N_SAMPLES) + shift * case
        problem = Problem(values, case, covariates=rng.normal(size=(N_SAMPLES, 2)), binary=True)
        models = [stepwise(problem, small_sample=small).features for small in (True, False)]
        found += [0 in model for model in models]
        fooled += [model.any() for model in models]
    cells = np.column_stack([found, fooled]).ravel() / replicates
    return f"| {shift:g} | " + " | ".join(f"{cell:.2f}" for cell in cells) + " |"


def main() -> None:
    table = pd.read_csv(EXAMPLES / "leukaemia" / "expression.tsv.gz", sep="\t", index_col=0)
    values, replicates = table.to_numpy().T[:N_SAMPLES].copy(), int(sys.argv[1]) if sys.argv[1:] else 200
    print("| Shift | Default: found | any false | Published: found | any false |\n" + "|---" * 5 + "|")
    for shift in (0, 1.5, 2.5):
        print(measure(values, shift, replicates), flush=True)


if __name__ == "__main__":
    main()
