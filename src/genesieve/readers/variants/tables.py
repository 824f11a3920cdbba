"""Genotypes in tables: PLINK's .raw and .traw, and plain tables of 0, 1 and 2 either way round."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from genesieve.errors import InputError, examples
from genesieve.parallel import blocks
from genesieve.readers.matching import in_sheets
from genesieve.readers.matrices.layout import (
    Layout,
    expected_names,
    layout_by_column,
    layout_by_row,
    samples_in_rows,
)
from genesieve.readers.reading import Reading
from genesieve.readers.sheets import Sheet
from genesieve.readers.tabular.opening import open_table
from genesieve.readers.tabular.table import Batch, Columns, Table
from genesieve.readers.variants.calls import (
    BLOCK_CALLS,
    Calls,
    GenotypeFile,
    named_samples,
    positions,
    variant_table,
)
from genesieve.readers.variants.plink import with_sample_ids

_RAW = ["FID", "IID", "PAT", "MAT", "SEX", "PHENOTYPE"]
_TRAW = ["CHR", "SNP", "(C)M", "POS", "COUNTED", "ALT"]
_RAW_NAME = re.compile(r"(?P<id>.*)_(?P<counted>[^_(]+)(\(/(?P<other>.*)\))?")
_UNPLACED = (
    "The genotype table gives no positions, so all variants count as unplaced on one chromosome. Loci and "
    "mixed models do better with a format that has them."
)


def _dosages(table: Table, layout: Layout, batch: Batch) -> NDArray[np.float32]:
    values = batch.numbers[:, : len(layout.values)].astype(np.float32, order="C")
    if (outside := (values < 0) | (values > 2)).any():
        strict = outside & ~np.isin(layout.values, layout.lenient)
        if strict.any():
            row, column = np.argwhere(strict)[0]
            raise table.fault(
                batch.lines[row],
                layout.values[column],
                "a genotype counts an allele from 0 to 2, but there is "
                f"{examples(np.unique(values[strict]), 3)}. If that means missing, list it under "
                "`input.missing`.",
            )
        values[outside] = np.nan
    return values


def _by_variant(table: Table, layout: Layout, alleles: Sequence[int | None]) -> GenotypeFile:
    """A table with a row for each variant. `alleles` are the columns of the counted and the other allele."""
    described = [table.find("chrom", "chr", "chromosome"), *alleles]
    pos = table.find("pos", "bp", "position")
    text = [layout.id_column, *(column for column in described if column is not None)]
    if pos is None or described[0] is None:
        table.reading.notes.append(_UNPLACED)

    def convert(batch: Batch) -> Calls:
        n_rows, cells = len(batch.lines), dict(zip(text, batch.text, strict=True))
        chrom, effect, other = (pa.nulls(n_rows, pa.string()) if c is None else cells[c] for c in described)
        placed = (
            np.zeros(n_rows, int) if pos is None else positions(table, pos, batch.numbers[:, -1], batch.lines)
        )
        variants = variant_table(batch.text[0], chrom.fill_null("0"), placed, effect, other)
        return Calls(variants, _dosages(table, layout, batch))

    numbers = [*layout.values, *([] if pos is None else [pos])]
    calls = table.map(convert, Columns(text, numbers, layout.lenient))
    return GenotypeFile(named_samples(table.path, [table.names[column] for column in layout.values]), calls)


def _by_sample(table: Table, layout: Layout, variants: pa.Table) -> tuple[pd.DataFrame, Iterator[Calls]]:
    """The labels of a table with a row for each sample, and its calls, turned round in a scratch file."""
    table.reading.notes.append(_UNPLACED)
    spool = TemporaryFile()  # noqa: SIM115 - the iterator below owns it
    parts = []
    for text, values in table.map(lambda batch: (batch.text, _dosages(table, layout, batch)), layout.columns):
        parts.append(pa.table(text, names=[table.names[column] for column in layout.columns.text]))
        spool.write(values.data)
    samples = pa.concat_tables(parts).to_pandas()

    def calls() -> Iterator[Calls]:
        with spool:
            for part in blocks(len(variants), 1 + 4 * BLOCK_CALLS // len(samples)):
                values = np.empty((len(samples), part.stop - part.start), np.float32)
                for sample, row in enumerate(values):
                    spool.seek((sample * len(variants) + part.start) * values.itemsize)
                    spool.readinto(row.data)
                yield Calls(variants[part], np.ascontiguousarray(values.T))

    return samples, calls()


def _unplaced(ids: Sequence[str], effect: Sequence[str | None], other: Sequence[str | None]) -> pa.Table:
    alleles = (pa.array(column, pa.string()) for column in (effect, other))
    return variant_table(ids, pa.repeat("0", len(ids)), np.zeros(len(ids), int), *alleles)


def _open_raw(table: Table) -> GenotypeFile:
    """Each column is named for its variant and the allele that it counts."""
    values = [c for c in range(len(_RAW), len(table.names)) if not table.names[c].endswith("_HET")]
    named = [match for column in values if (match := _RAW_NAME.fullmatch(table.names[column]))]
    if len(named) < len(values):
        odd = [table.names[column] for column in values if not _RAW_NAME.fullmatch(table.names[column])]
        raise InputError(
            f"{table.path}: the columns {examples(odd)} are not named VARIANT_ALLELE, as in a .raw file."
        )
    variants = _unplaced(*([match[part] for match in named] for part in ("id", "counted", "other")))
    cells, calls = _by_sample(table, Layout(0, range(1, len(_RAW)), values), variants)
    return GenotypeFile(
        with_sample_ids(Sheet(table.path, cells.set_axis(_RAW, axis=1), pedigree=True)), calls
    )


def _open_plain(table: Table, sheets: Sequence[Sheet]) -> GenotypeFile:
    id_column = samples_in_rows(table, sheets)
    if id_column is None:
        layout = layout_by_column(table, sheets)
        if (
            all(in_sheets(ids, sheets, table.reading).all() for ids in (table.names[1:], table.peek(0)))
            and sheets
        ):
            raise InputError(
                f"{table.path} could be read either way round: its rows and its columns are both named like "
                f"the samples ({examples(table.peek(0), 3)}). Give the variants other names."
            )
        return _by_variant(table, layout, [table.find("effect_allele"), table.find("other_allele")])
    layout = layout_by_row(table, id_column, sheets)
    unknown = [None] * len(layout.values)
    cells, calls = _by_sample(
        table, layout, _unplaced([table.names[c] for c in layout.values], unknown, unknown)
    )
    return GenotypeFile(named_samples(table.path, cells.iloc[:, 0].tolist()), calls)


def open_genotype_table(path: Path, sheets: Sequence[Sheet], reading: Reading) -> GenotypeFile:
    """The effect allele is the one that the table counts."""
    table = open_table(path, reading, expected_names(sheets, reading) | {"iid", "counted"})
    start = [name.lstrip("#").upper() for name in table.names[:6]]
    if start == _RAW:
        return _open_raw(table)
    if start[:2] + start[3:] == _TRAW[:2] + _TRAW[3:]:  # R rewrites the name (C)M
        file = _by_variant(table, Layout(1, [], range(len(_TRAW), len(table.names))), [4, 5])
        file.samples.cells["FID_IID"] = file.samples.cells["sample"]
        return file
    return _open_plain(table, sheets)
