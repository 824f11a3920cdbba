"""Completing another tool's statistics into our table of tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from genesieve.arrays import Bools, Floats
from genesieve.association.tails import p_columns, t_log_p, z_log_p
from genesieve.tables import Facts

_COMPARED_ROWS = 100_000


@dataclass(frozen=True)
class _Given:
    """The columns of a file, NaN where it has none or where the value is of no use."""

    table: pd.DataFrame

    def __getitem__(self, name: str) -> Floats:
        if name not in self.table:
            return np.full(len(self.table), np.nan)
        values: Floats = self.table[name].to_numpy()
        unfit = np.isinf(values) | (values == 0) if name == "se" else np.isinf(values)
        return np.where(unfit, np.nan, values) if unfit.any() else values


def _signed_columns(given: _Given, source: str) -> tuple[Floats, Floats, Floats]:
    """The effect, its standard error and the signed statistic."""
    effect, se = given["effect"], given["se"]
    with np.errstate(divide="ignore", invalid="ignore"):
        if "t" in given.table or "z" in given.table:
            statistic = given["t" if "t" in given.table else "z"]
        elif "chi_square" in given.table:
            statistic = np.sign(effect) * np.sqrt(given["chi_square"])
        else:
            statistic = effect / se
        if "se" not in given.table:
            se = np.abs(np.where(statistic * effect != 0, effect / statistic, np.nan))
    if source == "DESeq2" and np.any(statistic * effect < 0) and not np.any(statistic < -1e-3):
        # A likelihood-ratio test: its p-value is not about the one fold change that is printed.
        return given["none"], given["none"], given["none"]
    return effect, se, statistic


def _statistic_log_p(given: _Given, statistic: Floats, source: str, rows: Bools | slice) -> Floats:
    """What the statistic says, NaN where its distribution is not known well enough."""
    if source == "DESeq2" and "z" not in given.table:
        return np.full_like(statistic[rows], np.nan)  # shrunken effects do not give the p-value
    if "t" in given.table:
        # Covariates take a few more degrees of freedom, which matters little where p can underflow.
        return t_log_p(statistic[rows], given["n"][rows] - 2)
    return z_log_p(statistic[rows])


def _rebuild_zeros(neg_log10_p: Floats, zero: Bools, rebuilt: Floats, notes: list[str]) -> None:
    """Replace p = 0, in place. It is below every p that was printed, so the least of those bounds it."""
    printed = np.max(neg_log10_p, where=np.isfinite(neg_log10_p), initial=0.0) or 300.0
    known = np.isfinite(rebuilt)
    neg_log10_p[zero] = np.where(known, rebuilt, printed)
    if known.any():
        notes.append(f"{known.sum():,} p-values are 0 in the file, and were rebuilt from their statistics.")
    if not known.all():
        notes.append(
            f"{(~known).sum():,} p-values are 0 in the file and cannot be rebuilt. They were given the "
            f"smallest other p-value (-log10 p = {printed:.4g}), which understates them."
        )


def _disagreement(neg_log10_p: Floats, effect: Floats, se: Floats) -> list[str]:
    """A warning if p and effect/se tell different stories, as when a column is not what it is taken for."""
    rows = slice(None, None, 1 + len(effect) // _COMPARED_ROWS)
    stated, implied = neg_log10_p[rows], p_columns(z_log_p(effect[rows] / se[rows]))["neg_log10_p"]
    known = np.isfinite(stated + implied)
    # Few degrees of freedom make large statistics less significant, so only moderate ones are compared.
    apart = np.abs(np.minimum(stated, 3) - np.minimum(implied, 3))[known] > 1
    if not known.any() or apart.mean() < 0.05:
        return []
    return [
        f"For {apart.mean():.0%} of the tests, p and effect/se differ more than tenfold in what they imply. "
        "The p-values were used. Check that the columns are the right ones, and belong to the same test."
    ]


def complete_statistics(table: pd.DataFrame, source: str) -> tuple[pd.DataFrame, Facts]:
    """The test columns of STATISTICS, from the columns that `readers.summary.read_summary` gives.

    A p-value in the file is never overruled, and a missing one is never rebuilt, since it can mean that a
    correction failed. With no column of p-values, z or effect/se is taken as standard normal.
    """
    given = _Given(table)
    effect, se, statistic = _signed_columns(given, source)
    notes: list[str] = []
    warnings: list[str] = []
    if "neg_log10_p" in table:
        neg_log10_p = table["neg_log10_p"].to_numpy()
        p = table["p"].to_numpy() if "p" in table else 10.0**-neg_log10_p
        if (zero := np.isposinf(neg_log10_p)).any():
            neg_log10_p = neg_log10_p.copy()
            rebuilt = p_columns(_statistic_log_p(given, statistic, source, zero))["neg_log10_p"]
            _rebuild_zeros(neg_log10_p, zero, rebuilt, notes)
            p = np.where(zero, 10.0**-neg_log10_p, p)
        if source != "DESeq2":
            warnings += _disagreement(neg_log10_p, effect, se)
    else:
        p, neg_log10_p = p_columns(z_log_p(statistic if "z" in table else effect / se)).values()
    untested = np.isnan(neg_log10_p)
    if "se" in table and (count := np.count_nonzero(~untested & np.isnan(se) & ~np.isnan(effect))):
        notes.append(
            f"{count:,} tests have no usable standard error, and are left out wherever one is needed."
        )
    columns = {"effect": effect, "se": se, "statistic": statistic}
    if untested.any():
        columns = {name: np.where(untested, np.nan, values) for name, values in columns.items()}
    note = (
        table["note"] if "note" in table else pd.Series(pa.nulls(len(table), pa.large_string()), dtype="str")
    )
    if untested.any():
        note = note.mask(untested & note.isna(), "no result in the file")
    signed = not (np.isnan(columns["effect"]).all() and np.isnan(columns["statistic"]).all())
    facts = {
        "comparison": f"Summary statistics, read as {source}",
        "n_samples": None if np.isnan(given["n"]).all() else int(np.nanmax(given["n"])),
        "n_tested": int(np.count_nonzero(~untested)),
        "signed": signed,
        "statistic": "t" if "t" in table else "z" if signed else "p",
        "excluded": note[untested].value_counts().to_dict(),
        "notes": notes,
        "warnings": warnings,
        "methods": [f"The tests were made elsewhere: {np.count_nonzero(~untested):,} were read as {source}."],
    }
    tests = {"df": given["df"], "p": p, "neg_log10_p": neg_log10_p, "n": np.rint(given["n"]), "note": note}
    return pd.DataFrame(columns | tests, copy=False), facts
