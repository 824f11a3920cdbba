"""Summary statistics from other tools, under our column names."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import NormalDist

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from genesieve.arrays import Bools, Floats
from genesieve.errors import InputError, examples
from genesieve.readers.chromosomes import PLINK_CODES, SSF_CODES, canonical_chromosomes
from genesieve.readers.identifiers import warn_of_dates, with_unique_keys
from genesieve.readers.reading import Reading
from genesieve.readers.summary_formats import HEADERS, LABELS, PUBLIC, Format, recognise
from genesieve.readers.tabular.cells import is_among
from genesieve.readers.tabular.opening import open_table
from genesieve.readers.tabular.table import Batch, Columns, Table
from genesieve.readers.tabular.text import open_text
from genesieve.readers.variants.calls import check_distinct, positions
from genesieve.tables import Facts
from genesieve.text import MISSING_LABELS

_TEXT_ROLES = (*LABELS, "test", "ref", "alt", "error")
_RANGES = {
    "p": (0, 1, "a p-value, which lies between 0 and 1"),
    "neg_log10_p": (0, np.inf, "minus log10 of a p-value. If it is log10 p, declare it as `log10_p`"),
    "log10_p": (-np.inf, 0, "log10 of a p-value. If it is minus log10 p, declare it as `neg_log10_p`"),
    "se": (0, np.inf, "a standard error, which is never negative"),
    "odds_ratio": (0, np.inf, "an odds ratio. If it is a log odds ratio, declare it as `effect`"),
    "effect_allele_frequency": (0, 1, "a frequency, which lies between 0 and 1"),
    "df": (1e-3, np.inf, "a number of degrees of freedom"),
    "n": (0, 2**53, "a number of samples"),
}
_SMALLEST_EXACT = 1e-300
_TOP_HITS = 0.1


def _neg_log10(p: Floats, batch: Batch, column: int) -> Floats:
    """Minus log10 p, from mantissa and exponent where a float cannot hold p. Infinite for a literal 0."""
    with np.errstate(divide="ignore"):
        values = 0.0 - np.log10(p)
        if (tiny := np.flatnonzero(p < _SMALLEST_EXACT)).size:
            for row, cell in zip(tiny, batch.spelled(column).take(tiny).to_pylist(), strict=True):
                mantissa, _, exponent = cell.replace(",", ".").lower().partition("e")
                values[row] = -np.log10(abs(float(mantissa))) - float(exponent or 0)
    return values


def _convert(table: Table, roles: Mapping[str, int], columns: Columns, batch: Batch) -> pa.Table:
    role_of = {column: role for role, column in roles.items()}
    text = {role_of[column]: cells for column, cells in zip(columns.text, batch.text, strict=True)}
    numbers = {role_of[column]: batch.numbers[:, index] for index, column in enumerate(columns.numbers)}
    for role in numbers.keys() & _RANGES.keys():
        low, high, meaning = _RANGES[role]
        if (outside := (numbers[role] < low) | (numbers[role] > high)).any():
            found = examples(numbers[role][outside], 3)
            raise table.fault(batch.lines[outside][0], roles[role], f"{found} cannot be {meaning}.")
    if "p" in numbers:
        numbers["neg_log10_p"] = _neg_log10(numbers["p"], batch, roles["p"])
    elif "log10_p" in numbers:
        numbers["neg_log10_p"] = 0.0 - numbers.pop("log10_p")
    if "odds_ratio" in numbers:
        with np.errstate(divide="ignore"):
            numbers["effect"] = np.log(numbers.pop("odds_ratio"))
    converted = pa.table({"feature": pa.repeat("", len(batch.lines))} | _labels(text) | numbers)
    if "pos" in numbers:
        pos = positions(table, roles["pos"], numbers["pos"], batch.lines)
        converted = converted.set_column(converted.column_names.index("pos"), "pos", [pos])
    additive = is_among(text["test"], ["ADD", "ADD-CONDTL"]) if "test" in text else np.ones(1, bool)
    return converted if additive.all() else converted.filter(additive)


def _labels(text: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    labels = {role: text[role] for role in LABELS if role in text}
    if "other_allele" not in text and text.keys() >= {"ref", "alt"}:
        is_ref = pc.equal(text["effect_allele"], text["ref"])
        labels["other_allele"] = pc.if_else(is_ref, text["alt"], text["ref"])
    for role in labels.keys() & {"effect_allele", "other_allele"}:
        labels[role] = pc.ascii_upper(labels[role])
    if "error" in text:
        labels["note"] = pc.if_else(is_among(text["error"], MISSING_LABELS), None, text["error"])
    if "chrom" in text and "feature" in text and (absent := is_among(text["feature"], MISSING_LABELS)).any():
        labels["feature"] = pc.if_else(absent, ".", text["feature"])
    return labels


def _read_file(path: Path, reading: Reading) -> tuple[Format, pa.Table]:
    table = open_table(path, reading, HEADERS)
    known, roles = recognise(table)
    if len(set(roles.values())) < len(roles):
        raise InputError(f"`input.columns` names one column of {path} twice.")
    columns = Columns(
        [roles[role] for role in _TEXT_ROLES if role in roles],
        [column for role, column in roles.items() if role not in _TEXT_ROLES],
    )
    rows = pa.concat_tables(table.map(lambda batch: _convert(table, roles, columns, batch), columns))
    if not len(rows):
        raise InputError(f"{path} has no rows of the additive test (TEST is ADD), which are the ones read.")
    used = [
        f"{role} from {table.names[column] or 'the row names'}"
        for role, column in roles.items()
        if role in PUBLIC
    ]
    reading.notes.append(f"The summary statistics were read as {known.name}: {', '.join(used)}.")
    if "test" in roles and len(set(table.peek(roles["test"]))) > 1:
        reading.notes.append("Only the rows of the additive test (ADD) were read, not those of covariates.")
    if known.name == "GWAS-SSF" and _counts_from_zero(path):
        rows = rows.set_column(rows.column_names.index("pos"), "pos", pc.add(rows["pos"], 1))
        reading.notes.append(
            "Positions count from 0 in the file, as its metadata say, and from 1 in the results."
        )
    return known, rows


def _counts_from_zero(path: Path) -> bool:
    metadata = path.with_name(path.name + "-meta.yaml")
    return metadata.is_file() and any(
        line.startswith("coordinate_system") and "0-based" in line for line in open_text(metadata).lines()
    )


def _check_effects(effect: Floats, path: Path) -> None:
    if np.count_nonzero(effect > 0) >= 20 and not (effect <= 0).any() and 0.8 < np.nanmedian(effect) < 1.25:
        raise InputError(
            f"{path}: the effects are all positive and centred on 1, as odds ratios are. Declare their "
            "column as in `input: {columns: {odds_ratio: NAME}}`."
        )


def _sizes_of_evidence(statistics: pd.DataFrame) -> tuple[Floats, float]:
    """Each test's evidence, and the value that it has at the p-value `_TOP_HITS`."""
    if "neg_log10_p" in statistics:
        return statistics["neg_log10_p"].to_numpy(), -np.log10(_TOP_HITS)
    z = statistics["z"] if "z" in statistics else statistics["effect"] / statistics["se"]
    return np.abs(z.to_numpy()), NormalDist().inv_cdf(1 - _TOP_HITS / 2)


def _adjusted_for_more(statistics: pd.DataFrame, tested: Bools) -> bool:
    """Benjamini-Hochberg leaves the largest p-value as it is, unless larger ones were dropped afterwards."""
    if "adjusted" not in statistics or "p" not in statistics:
        return False
    rows = statistics.loc[tested & statistics["adjusted"].notna(), ["p", "adjusted"]]
    return len(rows) > 0 and 1.05 * rows["p"].max() + 0.001 < rows["adjusted"].max() < 1


def _check_complete(statistics: pd.DataFrame, path: Path, reading: Reading) -> None:
    """Refuse a list of top hits that does not say how many tests it was drawn from."""
    evidence, weak = _sizes_of_evidence(statistics)
    tested = ~np.isnan(evidence)
    count, total = int(tested.sum()), reading.options.total_tests
    if not count:
        raise InputError(f"{path} has no results: the statistics of all its rows are missing.")
    if total is not None and total < count:
        raise InputError(f"`input.total_tests` is {total:,}, but {path} alone holds {count:,} tests.")
    if total is None and ((strong := np.nanmin(evidence) >= weak) or _adjusted_for_more(statistics, tested)):
        sign = f"none has p above {_TOP_HITS}" if strong else "their adjusted p-values count more tests"
        raise InputError(
            f"{path} seems to hold only the top hits: it has {count:,} tests, and {sign}. Give the whole "
            "table (in limma, `number = Inf`), or the number of tests that were made as "
            f"`input.total_tests` ({count} if these are all)."
        )


def read_summary(paths: Sequence[Path], reading: Reading) -> tuple[pd.DataFrame, Facts]:
    """Read one file, or one for each chromosome.

    The columns are `feature` and those that the file has among: `chrom`, `pos`, the alleles and their
    frequency, `effect` (log odds for an odds ratio), `se`, `z`, `t`, `chi_square`, `p`, `neg_log10_p`
    (infinite for a literal 0), `df`, `n` and `note`.
    """
    formats, parts = zip(*(_read_file(path, reading) for path in paths), strict=True)
    for path, part in zip(paths, parts, strict=True):
        if set(part.column_names) != set(parts[0].column_names):
            raise InputError(
                f"{path} does not have the columns of {paths[0]}. List the parts of one analysis."
            )
    check_distinct(parts, paths)
    whole = pa.concat_tables([part.select(parts[0].column_names) for part in parts])
    statistics = whole.to_pandas(split_blocks=True, use_threads=reading.threads > 1)
    if "effect" in statistics:
        _check_effects(statistics["effect"].to_numpy(), paths[0])
    _check_complete(statistics, paths[0], reading)
    if "chrom" in statistics:
        codes = SSF_CODES if formats[0].name == "GWAS-SSF" else PLINK_CODES
        statistics["chrom"] = canonical_chromosomes(statistics["chrom"], reading, codes)
    elif "effect_allele" not in statistics:
        warn_of_dates(statistics["feature"][:200_000], reading)
    facts: Facts = {"format": formats[0].name}
    if reading.options.total_tests:
        facts["total_tests"] = reading.options.total_tests
    return with_unique_keys(statistics.drop(columns="adjusted", errors="ignore"), reading), facts
