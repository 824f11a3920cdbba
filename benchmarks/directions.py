"""Mixed directional FDR and power over ordered conditions: `python -m benchmarks.directions [--runs N]`.

No setting draws its effects from the prior that the empirical Bayes rule fits.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from genesieve.association import fit_linear, moderate
from genesieve.calibration.scoring import mean_and_se, score_features, score_steps
from genesieve.decisions import decide, fit_profiles, guo_directions, pattern_directions


@dataclass(frozen=True)
class Setting:
    name: str
    groups: int = 5
    share: float = 0.15
    effects: str = "normal"
    noise: str = "normal"
    genes: int = 5000
    replicates: int = 4


SETTINGS = (
    Setting("normal effects", groups=4, share=0.1),
    Setting("normal effects", groups=6, share=0.2),
    Setting("some steps of 0.5, log-normal sd, 80% up", effects="fixed"),
    Setting("all steps of 0.5, log-normal sd, 80% up", effects="fixed ramp"),
    Setting("steady ramp, steps of 0.3 to 1.5 sd", effects="ramp"),
    Setting("one group displaced by 3 sd", effects="displaced"),
    Setting("t errors, 4 df", noise="t"),
    Setting("correlation 0.5 in blocks of 50", noise="blocks"),
    Setting("three factors shared by all genes", noise="factors"),
    Setting("no signal", groups=4, share=0.0),
    Setting("normal effects", groups=12),
    Setting("normal effects, 300 genes", groups=4, genes=300),
)


def draw_steps(setting: Setting, sd: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Genes x steps of true differences."""
    shape = (setting.genes, setting.groups - 1)
    active = rng.random(shape) < 0.5
    while (idle := ~active.any(axis=1)).any():
        active[idle] = rng.random((idle.sum(), shape[1])) < 0.5
    up = np.where(rng.random((shape[0], 1)) < (0.8 if "fixed" in setting.effects else 0.5), 1, -1)
    displaced = np.diff(np.eye(setting.groups)[rng.integers(setting.groups, size=shape[0])])
    steps = {
        "normal": active * rng.normal(0, 2, shape) * sd,
        "fixed": active * up * 0.5,
        "fixed ramp": np.ones(shape) * up * 0.5,
        "ramp": up * rng.uniform(0.3, 1.5, shape) * sd,
        "displaced": up * displaced * 3 * sd,
    }[setting.effects]
    return steps * (rng.random((shape[0], 1)) < setting.share)


def simulate(setting: Setting, rng: np.random.Generator):
    """The moderated tests of one data set, the steps' unscaled covariance, and the true steps."""
    genes, samples = setting.genes, setting.groups * setting.replicates
    if "fixed" in setting.effects:
        sd = rng.lognormal(np.log(0.25), 0.5, (genes, 1))
    else:
        sd = np.sqrt(4 / rng.chisquare(4, (genes, 1)))
    noise = rng.normal(size=(genes, samples))
    if setting.noise == "t":
        noise = rng.standard_t(4, noise.shape) / np.sqrt(2)
    elif setting.noise == "blocks":
        noise = (noise + rng.normal(size=(genes // 50, samples)).repeat(50, axis=0)) / np.sqrt(2)
    elif setting.noise == "factors":
        shared = rng.normal(size=(genes, 3)) @ rng.normal(size=(3, samples))
        noise = np.sqrt(0.7) * noise + np.sqrt(0.1) * shared
    steps = draw_steps(setting, sd, rng)
    design = np.eye(setting.groups).repeat(setting.replicates, axis=0)
    values = np.pad(steps.cumsum(axis=1), ((0, 0), (1, 0))) @ design.T + sd * noise
    fit = fit_linear(values, design, np.diff(np.eye(setting.groups)))
    return moderate(fit), fit.covariance, steps


def measure(setting: Setting, rng: np.random.Generator) -> list[float]:
    tests, covariance, truth = simulate(setting, rng)
    guo = score_steps(guo_directions(np.exp(tests.t_log_p), tests.effects), truth)
    learnt = pattern_directions(tests.t, tests.t_df, covariance, scale=tests.se[:, 0])
    bayes = score_steps(learnt.direction, truth)
    profiles = fit_profiles(tests.t, tests.t_df, covariance, [setting.replicates] * setting.groups)
    shapes = score_features(decide(profiles.p).discovery, np.abs(truth).sum(axis=1))
    return [guo.mdfdp, guo.power, bayes.mdfdp, bayes.power, shapes.fdp, shapes.power]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=20)
    runs = parser.parse_args().runs
    print("| setting | groups | non-null | Guo mdFDR | power | EB mdFDR | power | profile FDR | power |")
    print("|---" * 9 + "|")
    for index, setting in enumerate(SETTINGS):
        count = runs * (5 if setting.genes < 1000 or not setting.share or setting.noise == "factors" else 1)
        results = np.array([measure(setting, np.random.default_rng([6, index, run])) for run in range(count)])
        cells = [
            "{:.3f} ({:.3f})".format(*mean_and_se(column)) if k % 2 == 0 else f"{column.mean():.2f}"
            for k, column in enumerate(results.T)
        ]
        row = [setting.name, str(setting.groups), f"{setting.share:.0%}", *cells]
        print("|", " | ".join(row).replace("nan", ""), "|", flush=True)


if __name__ == "__main__":
    main()
