"""Gene names for the features: from a table of IDs, or the nearest gene of a GTF, GFF or BED file."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from genesieve.arrays import Ints
from genesieve.config.formats import extension
from genesieve.errors import InputError, examples
from genesieve.readers.chromosomes import canonical_chromosomes
from genesieve.readers.reading import Reading
from genesieve.readers.tabular.cells import fold, is_among
from genesieve.readers.tabular.opening import open_table
from genesieve.readers.tabular.text import Text, open_text
from genesieve.text import MISSING_LABELS

GENE_MODELS = (".gtf", ".gff", ".gff3", ".bed")
SYMBOL_NAMES = (
    "symbol",
    "gene_symbol",
    "hgnc_symbol",
    "mgi_symbol",
    "external_gene_name",
    "gene_name",
    "gene",
)
_VERSION = r"^(ENS[A-Z]*\d+|[NX][MR]_\d+)\.\d+$"


def _records(text: Text, kind: str, n_fields: int) -> pa.ChunkedArray:
    """The fields of each record. These formats have comments anywhere, no header, and no quoting."""
    parts = []
    for block in text.blocks(quoted=False):
        lines = pc.split_pattern(pa.array([text.decode(block.data)]), "\n").flatten()
        lines = lines.filter(pc.invert(pc.match_substring_regex(lines, r"^(#|track\b|browser\b|\s*$)")))
        fields = pc.split_pattern(lines, "\t") if kind == "GTF" else pc.ascii_split_whitespace(lines)
        if len(short := lines.filter(pc.less(pc.list_value_length(fields), n_fields))):
            raise InputError(
                f"{text.path} is not a {kind} file: {examples(short, 1)} has under {n_fields} fields."
            )
        if kind == "GTF":
            kept = is_among(pc.list_element(fields, 2), ["gene", "ncRNA_gene", "pseudogene", "transcript"])
            fields = fields.filter(kept)
        parts.append(fields)
    return pa.chunked_array(parts, pa.list_(pa.string()))


def _read_genes(path: Path) -> pd.DataFrame:
    """`chrom`, `start` and `end` (from 1, inclusive), `gene` and `id`."""
    is_bed = extension(path) == ".bed"
    records = _records(open_text(path), *(("BED", 4) if is_bed else ("GTF", 9)))
    names = {"chrom": 0, "start": 1, "end": 2, "gene": 3} if is_bed else {"chrom": 0, "start": 3, "end": 4}
    genes = pd.DataFrame({name: pc.list_element(records, field).to_pandas() for name, field in names.items()})
    if not len(genes) or not (genes["start"] + genes["end"]).str.fullmatch(r"[0-9]{2,24}").all():
        raise InputError(
            f"{path} has no gene or transcript records, or their starts and ends are not numbers."
        )
    genes = genes.astype({"start": "int64", "end": "int64"})
    if is_bed:
        return genes.assign(start=genes["start"] + 1, id=genes["gene"])
    attributes = pc.list_element(records, 8)

    def attribute(keys: str) -> pd.Series:
        found = pc.extract_regex(attributes, rf'(?:^|;) *(?:{keys})[ =]"?(?:gene:)?(?P<value>[^";]+)')
        return pc.struct_field(found, "value").to_pandas()

    ids = attribute("gene_id").fillna(attribute("ID"))
    genes = genes.assign(id=ids, gene=attribute("gene_name|gene").fillna(attribute("Name")).fillna(ids))
    whole = (pc.list_element(records, 2).to_pandas() != "transcript").to_numpy()
    return genes[whole].reset_index(drop=True) if whole.any() else genes


def _nearest(pos: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
    """For each position the nearest of the genes, which are sorted by start, and its distance."""
    reach = np.maximum.accumulate(end)
    farthest = np.maximum.accumulate(np.where(end == reach, np.arange(len(end)), 0))
    started = start.searchsorted(pos, side="right")
    last = np.maximum(started - 1, 0)
    # Of genes within genes, the one that starts last is the more particular.
    left = np.where(end[last] >= pos, last, farthest[last])
    right = np.minimum(started, len(start) - 1)
    gaps = [np.maximum(np.maximum(start[side] - pos, pos - end[side]), 0) for side in (left, right)]
    return np.where(gaps[0] <= gaps[1], left, right), np.minimum(*gaps)


def _with_nearest_gene(features: pd.DataFrame, genes: pd.DataFrame) -> pd.DataFrame:
    genes = genes.assign(chrom=canonical_chromosomes(genes["chrom"], Reading()))
    genes = genes.sort_values(["start", "end", "gene"], ignore_index=True)
    pos = features["pos"].to_numpy()
    nearest, distance = np.full(len(pos), -1), np.zeros(len(pos), np.int64)
    rows_of = features.groupby(features["chrom"].replace("XY", "X")).indices
    for chrom, own in genes.groupby("chrom"):
        rows = rows_of.get(chrom, np.empty(0, int))
        rows = rows[pos[rows] > 0]
        index, distance[rows] = _nearest(pos[rows], own["start"].to_numpy(), own["end"].to_numpy())
        nearest[rows] = own.index.to_numpy()[index]
    return features.assign(
        gene=genes["gene"].array.take(nearest, allow_fill=True),
        gene_distance=np.where(nearest < 0, np.nan, distance),
    )


def _symbols(ids: pd.Series, keys: pd.Series, symbols: pd.Series) -> pd.Series:
    """The symbols of each ID, whatever its version suffix; several are joined by commas."""
    pairs = pd.DataFrame({"key": keys.str.replace(_VERSION, r"\1", regex=True), "symbol": symbols})
    pairs = pairs[~pairs["symbol"].isin([*MISSING_LABELS, "---"])].dropna().drop_duplicates()
    several = pairs["key"].duplicated(keep=False)
    joined = pairs[several].groupby("key")["symbol"].agg(",".join)
    lookup = pd.concat([pairs[~several].set_index("key")["symbol"], joined])
    return ids.str.replace(_VERSION, r"\1", regex=True).map(lookup).astype("str")


def _from_table(ids: pd.Series, path: Path, reading: Reading) -> pd.Series:
    table = open_table(path, reading, SYMBOL_NAMES)
    columns = [column.to_pandas() for column in table.read_text(range(len(table.names)))]
    bare = ids.str.replace(_VERSION, r"\1", regex=True)
    found = [bare.isin(column.str.replace(_VERSION, r"\1", regex=True)).sum() for column in columns]
    key = found.index(max(found))
    others = [column for column in range(len(columns)) if column != key and not table.is_counter(column)]
    if not others:
        raise InputError(f"{path} needs two columns: the feature IDs, and their names.")
    named = [column for name in SYMBOL_NAMES for column in others if fold(table.names[column]) == name]
    return _symbols(ids, columns[key], columns[(named or others)[0]])


def annotate(features: pd.DataFrame, path: Path, reading: Reading) -> pd.DataFrame:
    """Add `gene`, and for the nearest gene also `gene_distance` in base pairs (0 within the gene)."""
    ids = features.get("original_id", features["feature"])
    if extension(path) not in GENE_MODELS:
        annotated = features.assign(gene=_from_table(ids, path, reading))
    elif "pos" in features and "chrom" in features:
        annotated = _with_nearest_gene(features, _read_genes(path))
        reading.methods.append(f"Each variant was labelled with its nearest gene in {path.name}.")
    else:
        genes = _read_genes(path)
        annotated = features.assign(gene=_symbols(ids, genes["id"], genes["gene"]))
    named = annotated["gene"].count()
    if not named:
        raise InputError(
            f"The annotation {path} names none of the features ({examples(ids[:3])}). It must use the same "
            "IDs or, for variants, the same chromosomes."
        )
    reading.notes.append(f"{path.name} gives a gene for {named:,} of the {len(features):,} features.")
    return annotated
