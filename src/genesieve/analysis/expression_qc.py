"""What a reader should see of the samples before trusting an expression analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from genesieve.analysis.design import Design
from genesieve.analysis.expression import LogValues
from genesieve.analysis.sheet import Sheet, Variable, describe_column
from genesieve.arrays import Floats, Ints
from genesieve.association.array_quality import alike_pairs, explained_by, outlying_samples, sample_components
from genesieve.config import Analysis, Config
from genesieve.errors import examples

_CELLS = 1 << 20
_FEWEST_FEATURES = 2000
_COMPONENTS = 5
_MOST_LEVELS = 50
_QUANTILES = {"q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95}
_REPEAT = "probable technical repeat"


@dataclass(frozen=True)
class SampleChecks:
    samples: pd.DataFrame
    """One row per sample of the data; the measures are null for those left out."""
    pairs: pd.DataFrame
    facts: dict[str, Any]


def check_samples(
    data: LogValues, samples: pd.DataFrame, design: Design, analysis: Analysis, config: Config
) -> SampleChecks:
    """Distributions, principal components, outliers and repeats, from evenly spaced features."""
    stride = -(-len(data.values) // max(_CELLS // len(design.rows), _FEWEST_FEATURES))
    spaced = np.ascontiguousarray(
        data.values[::stride, slice(None) if data.samples is None else data.samples]
    )
    values, names = _filled(spaced), samples["sample"].to_numpy()[design.rows]
    scores, shares = sample_components(values, _COMPONENTS)
    distance, outlier = outlying_samples(values, design.groups)
    measures = _distributions(spaced) | {"distance": distance, "outlier": pd.array(outlier, dtype="boolean")}
    measures |= {f"PC{i + 1}": score for i, score in enumerate(scores.T)}
    if data.library_sizes is not None:
        measures["library_size"] = data.library_sizes
    analysed = pd.DataFrame(measures, index=design.rows)
    pairs = _pairs(values, names, design)
    columns = _sheet_columns(Sheet(samples, config.types), design)
    facts: dict[str, Any] = {
        "n_features": len(values),
        "variance_explained": shares.tolist(),
        "pc_associations": [_association(column, scores) for column in columns],
        "crosstabs": _crosstabs(columns, design, analysis.block),
    }
    facts["warnings"] = _warnings(analysed, names, pairs, facts)
    return SampleChecks(_roles(samples, design).join(analysed), pairs, facts)


def _roles(samples: pd.DataFrame, design: Design) -> pd.DataFrame:
    """Every sample of the data, with its part in the analysis."""
    table = samples[["sample"]].reset_index(drop=True)
    groups = None if design.groups is None else np.array(design.levels)[design.groups]
    return table.assign(
        analysed=table.index.isin(design.rows),
        reason=table["sample"].map(design.dropped.set_index("sample")["reason"]).astype("str"),
        group=pd.Series(groups, index=design.rows, dtype="str"),
        response=pd.Series(design.response, index=design.rows, dtype=float),
    )


def _distributions(values: Floats) -> dict[str, Any]:
    ordered = values.T.copy()
    ordered.sort(axis=1)
    observed = np.count_nonzero(~np.isnan(ordered), axis=1)
    positions = np.outer(np.maximum(observed - 1, 0), list(_QUANTILES.values())).round().astype(int)
    quantiles = np.take_along_axis(ordered, positions, axis=1)
    return dict(zip(_QUANTILES, quantiles.T, strict=True)) | {"missing_rate": 1 - observed / len(values)}


def _filled(values: Floats) -> Floats:
    """Gaps at their feature's mean, which makes no sample stand out."""
    observed = np.isfinite(values)
    if observed.all():
        return values
    means = values.sum(axis=1, where=observed) / np.maximum(observed.sum(axis=1), 1)
    return np.where(observed, values, means[:, None])


def _pairs(values: Floats, names: Any, design: Design) -> pd.DataFrame:
    first, second, similarity = alike_pairs(values, design.matrix)
    modelled = (
        np.zeros(len(first), bool) if design.blocks is None else design.blocks[first] == design.blocks[second]
    )
    kind = np.where(modelled, "same block", _REPEAT)
    table = pd.DataFrame({"sample_1": names[first], "sample_2": names[second], "kind": kind}, dtype="str")
    return table.assign(similarity=similarity)


def _sheet_columns(sheet: Sheet, design: Design) -> list[Variable]:
    """The columns that vary among the analysed samples, other than labels that are nearly all different."""
    columns = []
    for name in sheet.names:
        column = describe_column(sheet, name)
        values = column.values[design.rows]
        present = values[~np.isnan(values)]
        distinct = len(np.unique(present))
        most = min(_MOST_LEVELS, len(present) / 2) if column.levels else np.inf
        if 1 < distinct <= most and len(present) > 2:
            columns.append(Variable(name, values, column.levels))
    return columns


def _association(column: Variable, scores: Floats) -> dict[str, Any]:
    predictors = np.column_stack(list(column.among(column.present).columns().values()))
    share, p = explained_by(scores[column.present], predictors)
    return {"column": column.name, "r2": share.tolist(), "p": p.tolist()}


def _crosstabs(columns: list[Variable], design: Design, block: str | None) -> list[dict[str, Any]]:
    if design.groups is None:
        return []
    tested = {design.facts["variable"], *design.facts["variable"].split(":")}
    adjusted = {name.casefold() for name in [*design.facts["covariates"], block or ""]}
    return [
        _crosstab(column, design.groups, design.levels) | {"adjusted": column.name.casefold() in adjusted}
        for column in columns
        if column.levels and column.name not in tested
    ]


def _crosstab(column: Variable, groups: Ints, levels: tuple[str, ...]) -> dict[str, Any]:
    """A factor against the groups, with Pearson's test of independence as a rough guide."""
    factor = column.among(column.present)
    counts = np.zeros((len(factor.levels or ()), len(levels)), dtype=int)
    np.add.at(counts, (factor.values.astype(int), groups[column.present]), 1)
    seen = counts[:, counts.any(axis=0)]
    expected = np.outer(seen.sum(axis=1), seen.sum(axis=0)) / seen.sum()
    df = (seen.shape[0] - 1) * (seen.shape[1] - 1)
    p = special.chdtrc(df, ((seen - expected) ** 2 / expected).sum()) if df else 1.0
    return {
        "column": column.name,
        "levels": list(factor.levels or ()),
        "groups": list(levels),
        "counts": counts.tolist(),
        "p": float(p),
    }


def _warnings(analysed: pd.DataFrame, names: Any, pairs: pd.DataFrame, facts: dict[str, Any]) -> list[str]:
    warnings = []
    if len(outliers := names[analysed["outlier"].to_numpy(bool)]):
        warnings.append(
            f"Samples far from the others of their group: {examples(outliers)}. "
            "They are in the analysis; if they failed, leave them out with `exclude_samples`."
        )
    repeats = pairs[pairs["kind"] == _REPEAT]
    if len(repeats):
        warnings.append(
            f"Pairs of samples so alike that they are probably technical repeats: {len(repeats):,}, such as "
            f"{examples(repeats.iloc[0, :2])}. Counted as independent, they make p-values too small; name a "
            "column that marks them as `block`."
        )
    typical_spread = (analysed["q75"] - analysed["q25"]).median()
    low, high = analysed["median"].min(), analysed["median"].max()
    if high - low > max(typical_spread / 2, 0.5) and facts["n_features"] >= 500:
        warnings.append(
            f"The samples' medians range from {low:.2f} to {high:.2f}. "
            "If the data are not yet normalised, set `test: {normalize: quantile}`."
        )
    if uneven := [
        table["column"] for table in facts["crosstabs"] if table["p"] < 0.01 and not table["adjusted"]
    ]:
        warnings.append(
            f"Columns that are unevenly spread over the groups and not in the model: {examples(uneven)}. "
            "A batch or another cause of differences belongs under `covariates`, and subjects under `block`."
        )
    return warnings
