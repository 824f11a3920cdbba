"""Completing another tool's statistics into our table of tests."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import special

from genesieve.arrays import Bools, Floats
from genesieve.association.tails import p_columns, t_log_p, z_log_p
from genesieve.tables import Facts

_COMPARED_ROWS = 100_000
_MANY_TESTS = 20
_NEARLY_NORMAL = 1000  # degrees of freedom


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


def _with_df(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Recover the degrees of freedom that t and p imply. Without them, intervals would be too narrow."""
    if "df" in table or "t" not in table or "neg_log10_p" not in table:
        return table
    size, neg_log10_p = np.abs(table["t"].to_numpy()), table["neg_log10_p"].to_numpy()
    rows = np.flatnonzero((size > 1) & (neg_log10_p < 100))
    rows = rows[:: 1 + len(rows) // 200]
    implied = special.stdtridf(10.0 ** -neg_log10_p[rows] / 2, -size[rows])
    # Where p is at or below the normal tail, no t distribution gives it.
    df = float(np.median(np.where(implied > 0, implied, np.inf))) if rows.size else np.inf
    if not 1 - 1e-3 < df < _NEARLY_NORMAL:
        return table
    notes.append(f"The t statistics and p-values imply {df:.3g} degrees of freedom, which intervals use.")
    return table.assign(df=df)


def _signed_columns(given: _Given, notes: list[str]) -> tuple[Floats, Floats, Floats]:
    """The effect, its standard error and the statistic: all NaN if the statistic is a size without a sign."""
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
    # DESeq2's likelihood-ratio statistic is not about the one fold change that is printed beside it.
    unsigned = np.any(statistic * effect < 0) if "effect" in given.table else len(statistic) >= _MANY_TESTS
    if unsigned and not np.any(statistic < -1e-3):
        notes.append("The statistic is never negative, so the tests were taken to have no direction.")
        return (np.full(len(statistic), np.nan),) * 3
    return effect, se, statistic


def _statistic_log_p(given: _Given, statistic: Floats, source: str, rows: Bools) -> Floats:
    """What the statistic says, NaN where its distribution is not known well enough."""
    if source == "DESeq2" and "z" not in given.table:
        return np.full_like(statistic[rows], np.nan)  # shrunken effects do not give the p-value
    if "df" in given.table and "z" not in given.table:
        return t_log_p(statistic[rows], given["df"][rows])
    if "t" in given.table:
        # Covariates take a few more degrees of freedom, which matters little where p can underflow.
        return t_log_p(statistic[rows], given["n"][rows] - 2)
    return z_log_p(statistic[rows])


def _below_print(neg_log10_p: Floats) -> float:
    """Minus log10 of the p-value that a printed 0 stands for.

    Where the others are rounded to a few decimals it is half the last of them: anything smaller would make a
    discovery of each null test that was rounded down. Otherwise the 0 has underflowed.
    """
    printed = neg_log10_p[np.isfinite(neg_log10_p)]
    p = 10.0 ** -printed[:: 1 + len(printed) // _COMPARED_ROWS]
    rounded_before = 0.0
    for places in range(13 if len(p) >= _MANY_TESTS else 0):
        rounded = float(np.isclose(p, p.round(places), rtol=1e-12, atol=0).mean())
        # With significant digits, as opposed to decimals, only the few smallest would use the last place.
        if places and rounded == 1 and rounded_before < 0.5:
            return max(places + float(np.log10(2)), float(printed.max()))
        rounded_before = rounded
    return float(printed.max(initial=300.0))


def _rebuild_zeros(neg_log10_p: Floats, zero: Bools, rebuilt: Floats, notes: list[str]) -> None:
    """Replace p = 0, in place."""
    known = np.isfinite(rebuilt)
    if known.any():
        notes.append(f"{known.sum():,} p-values are 0 in the file, and were rebuilt from their statistics.")
    if not known.all():
        rebuilt[~known] = bound = _below_print(neg_log10_p)
        notes.append(
            f"{(~known).sum():,} p-values are 0 in the file and cannot be rebuilt. They were given the "
            f"largest value that would print as 0 there (-log10 p = {bound:.4g})."
        )
    neg_log10_p[zero] = rebuilt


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


def _p_values(given: _Given, statistic: Floats, source: str, notes: list[str]) -> dict[str, Floats]:
    """The columns `p` and `neg_log10_p`."""
    table = given.table
    if "neg_log10_p" not in table:
        if "z" in table:
            return p_columns(z_log_p(given["z"]))
        ratio = given["effect"] / given["se"]
        return p_columns(t_log_p(ratio, given["df"]) if "df" in table else z_log_p(ratio))
    neg_log10_p = table["neg_log10_p"].to_numpy()
    p = table["p"].to_numpy() if "p" in table else 10.0**-neg_log10_p
    if (zero := np.isposinf(neg_log10_p)).any():
        neg_log10_p = neg_log10_p.copy()
        rebuilt = p_columns(_statistic_log_p(given, statistic, source, zero))["neg_log10_p"]
        _rebuild_zeros(neg_log10_p, zero, rebuilt, notes)
        p = np.where(zero, 10.0**-neg_log10_p, p)
    return {"p": p, "neg_log10_p": neg_log10_p}


def complete_statistics(table: pd.DataFrame, source: str) -> tuple[pd.DataFrame, Facts]:
    """The test columns of STATISTICS, from the columns that `readers.summary.read_summary` gives.

    A p-value in the file is never overruled, and a missing one is never rebuilt, since it can mean that a
    correction failed. With no column of p-values, z is standard normal, and so is effect/se unless there is a
    column `df`.
    """
    notes: list[str] = []
    table = _with_df(table, notes)
    given = _Given(table)
    effect, se, statistic = _signed_columns(given, notes)
    p_values = _p_values(given, statistic, source, notes)
    untested = np.isnan(p_values["neg_log10_p"])
    n_tested, n = len(table) - int(untested.sum()), np.rint(given["n"])
    if "se" in table and (count := np.count_nonzero(~untested & np.isnan(se) & ~np.isnan(effect))):
        notes.append(f"{count:,} tests have no usable standard error, and are left out where one is needed.")
    columns = {"effect": effect, "se": se, "statistic": statistic, "df": given["df"]}
    note = table["note"] if "note" in table else pa.nulls(len(table), pa.large_string()).to_pandas()
    if untested.any():
        columns = {name: np.where(untested, np.nan, values) for name, values in columns.items()}
        note = note.mask(untested & note.isna(), "no result in the file")
    signed = not (np.isnan(columns["effect"]).all() and np.isnan(columns["statistic"]).all())
    near_normal = "se" in table and "df" not in table and source != "DESeq2"
    facts = {
        "comparison": f"Summary statistics, read as {source}",
        "n_samples": None if np.isnan(n).all() else int(np.nanmax(n)),
        "n_tested": n_tested,
        "signed": signed,
        "statistic": "p" if not signed else "t" if "t" in table or "df" in table else "z",
        "excluded": note[untested].value_counts().to_dict(),
        "notes": notes,
        "warnings": _disagreement(p_values["neg_log10_p"], effect, se) if near_normal else [],
        "methods": [f"The tests were made elsewhere: {n_tested:,} were read as {source}."],
    }
    return pd.DataFrame({**columns, **p_values, "n": n, "note": note}, copy=False), facts
