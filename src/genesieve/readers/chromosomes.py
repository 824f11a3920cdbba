"""One spelling for each chromosome: 1, 2, ..., X, Y, XY (pseudo-autosomal), MT, and 0 for none."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from genesieve.readers.reading import Reading
from genesieve.text import MISSING_LABELS

PLINK_CODES = {"23": "X", "24": "Y", "25": "XY", "26": "MT"}
SSF_CODES = {"23": "X", "24": "Y", "25": "MT"}
NOT_DIPLOID = ("X", "Y", "Z", "W", "MT")  # in one sex at least
NOT_AUTOSOMES = (*NOT_DIPLOID, "XY", "0")
_RIVALS = (("X", "23"), ("Z", "23"), ("W", "23"), ("MT", "25"))
_NAMES = {"X": "X", "Y": "Y", "XY": "XY", "PAR1": "XY", "PAR2": "XY", "M": "MT", "MT": "MT"}


def _spell(name: str) -> str:
    bare = re.sub(r"(?i)^chr(?=.)", "", name)
    if number := re.fullmatch(r"0*([0-9]+)(\.0)?", bare):
        return number[1]
    return "0" if bare in MISSING_LABELS else _NAMES.get(bare.upper(), bare)


def canonical_chromosomes(
    chrom: pd.Series, reading: Reading, codes: Mapping[str, str] = PLINK_CODES
) -> pd.Series:
    """Respell a whole study's column.

    The numbers in `codes` stay numbers where the data show a species with more autosomes than humans have:
    by a higher number, by the name X, Z or W beside 23, by MT beside 25, or by the spelling chr23.
    """
    runs = pc.run_end_encode(pa.array(chrom))  # files are sorted by chromosome, so there are few runs
    values = pa.chunked_array([run.values for run in pa.chunked_array(runs).chunks]).unique()
    names = [_spell(name) for name in values.to_pylist()]
    more_autosomes = (
        any(name.isdecimal() and int(name) > 26 for name in names)
        or any({name, code} <= set(names) for name, code in _RIVALS)
        or "chr23" in map(str.lower, values.to_pylist())
    )
    if not more_autosomes and (coded := sorted(set(names).intersection(codes))):
        reading.notes.append(
            "Chromosome codes were read as for humans: "
            + ", ".join(f"{c} is {codes[c]}" for c in coded)
            + "."
        )
        names = [codes.get(name, name) for name in names]
    if names == values.to_pylist():
        return chrom
    return pa.array(names, values.type).take(pc.index_in(pa.array(chrom), values)).to_pandas()


def chromosome_order(names: Iterable[str]) -> list[str]:
    """The distinct names: numbers, then X, Y, XY and MT, then others, and the unplaced last."""
    named = list(PLINK_CODES.values())

    def rank(name: str) -> tuple[int, int, str]:
        if name.isdecimal():
            return (0, int(name), "") if int(name) else (3, 0, "")
        return (1, named.index(name), "") if name in named else (2, 0, name)

    return sorted(set(names), key=rank)
