"""The rules and the mixtures against their R peers, alone and as a whole run from summary statistics.

RSCRIPT_MIXTURES names the Rscript that has ashr, locfdr and EbayesThresh, if the usual one lacks them.
"""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv
from scipy import special

from benchmarks.directions import Setting, simulate
from benchmarks.harness import PEERS, Row, Timing, genesieve_run, scratch, time_call, time_command
from genesieve.decisions import RULES, Family, decide, find_loci, fit_profiles, pattern_directions
from genesieve.mixtures import MIXTURES, fit_effects, fit_mixture

RULE_PEERS = {"bh": "p.adjust", "by": "p.adjust", "holm": "p.adjust", "storey": "qvalue", "bky": "mutoss"}
MIXTURE_PEERS = {"ash": "ashr", "ash_se": "ashr", "efron": "locfdr", "laplace": "EbayesThresh"}
# The most tests that a peer is given: beyond, it takes many minutes, or (locfdr) fails.
PEER_LIMITS = {"ash": 10**6, "ash_se": 10**6, "laplace": 10**6, "efron": 10**6, "bky": 10**4}


@dataclass(frozen=True)
class Summary:
    """5% of the effects are normal, with three times the typical standard error."""

    size: int

    @cached_property
    def columns(self) -> tuple[np.ndarray, np.ndarray]:
        rng = np.random.default_rng(self.size)
        se = rng.lognormal(0, 0.4, self.size)
        effect = rng.normal(0, 3, self.size) * (rng.random(self.size) < 0.05) + rng.normal(0, se)
        return effect.round(6), se.round(6)

    @cached_property
    def path(self) -> Path:
        path = scratch("inference") / f"summary-{self.size}.tsv"
        if not path.exists():
            names = compute.binary_join_element_wise(
                "f", pa.array(np.arange(self.size)).cast(pa.string()), ""
            )
            table = pa.table([names, *self.columns], ["feature", "effect", "se"])
            csv.write_csv(table, path, csv.WriteOptions(delimiter="\t", quoting_style="none"))
        return path

    def peer(self, method: str, *output: Path) -> Timing | None:
        """The method's own time, or with ``output`` that of the whole process. None if it cannot be run."""
        if self.size > PEER_LIMITS.get(method, self.size):
            return None
        rscript = os.environ.get("RSCRIPT_MIXTURES", "Rscript") if method in MIXTURE_PEERS else "Rscript"
        try:
            whole = time_command([rscript, PEERS / "inference.R", method, self.path, *output])
        except RuntimeError as error:
            if "there is no package" not in str(error):
                raise
            return None
        return whole if output else Timing(float(whole.output.split()[-1]), whole.peak_mb)


def statistics_rows(summary: Summary) -> Iterator[Row]:
    (effect, se), size = summary.columns, f"{summary.size:,} tests"
    z = effect / se
    p = 2 * special.ndtr(-np.abs(z))
    calls: dict[str, Callable[[], object]] = {name: partial(fit_mixture, z, method=name) for name in MIXTURES}
    calls["ash_se"] = partial(fit_effects, effect, se)
    for rule in RULES:
        calls[rule] = lambda rule=rule: decide(Family(p, z=z), rule)
    for name, call in calls.items():
        peer_name = (RULE_PEERS | MIXTURE_PEERS).get(name, "")
        peer = summary.peer(name) if peer_name else None
        yield Row(name, "API", size, time_call(call), peer_name if peer else "", peer)
    index = np.arange(summary.size)
    grouping = partial(find_loci, z, index * 22 // summary.size, index * 300, window=1e6, lead_p=1e-4)
    yield Row("loci by distance", "API", size, time_call(grouping))


def command_row(summary: Summary) -> Row:
    folder = scratch("inference")
    ours = genesieve_run({"summary": summary.path, "report": False}, folder / "results", repeats=2)
    peer = summary.peer("ash", folder / "peer.csv")
    return Row(
        "summary run", "CLI", f"{summary.size:,} tests", ours, "p.adjust and ashr" if peer else "", peer
    )


def ordered_rows(genes: int) -> Iterator[Row]:
    tests, covariance, _ = simulate(Setting("", genes=genes), np.random.default_rng(1))
    arguments, size = (tests.t, tests.t_df, covariance), f"{genes:,} genes, 5 levels"
    yield Row(
        "direction_eb", "API", size, time_call(partial(pattern_directions, *arguments, scale=tests.se[:, 0]))
    )
    yield Row("profiles", "API", size, time_call(partial(fit_profiles, *arguments, [4] * 5)))


def run(quick: bool) -> Iterator[Row]:
    for size in (10**4, 10**5) if quick else (10**5, 10**6, 10**7):
        summary = Summary(size)
        if not quick or size == 10**4:
            yield from statistics_rows(summary)
        yield command_row(summary)
    for genes in (5000, 50_000):
        yield from ordered_rows(genes)
