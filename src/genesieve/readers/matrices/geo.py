"""GEO series matrix files, with the description of their samples."""

import re
from collections import defaultdict
from dataclasses import replace

import pandas as pd

from genesieve.errors import InputError
from genesieve.readers.matrices.layout import Layout, Matrix, read_with_layout
from genesieve.readers.reading import Reading
from genesieve.readers.tabular.delimited import split_rows
from genesieve.readers.tabular.header import open_delimited
from genesieve.readers.tabular.text import Text

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_ALWAYS_KEPT = re.compile(r"title|source_name_ch\d")


def is_series_matrix(first_line: str) -> bool:
    return first_line.lstrip('"').startswith(("!Series_", "!Sample_", _BEGIN))


def _describe(lines: list[str], separator: str) -> pd.DataFrame:
    """A column for each characteristic, and for each other field that differs between the samples."""
    columns: dict[str, dict[int, str]] = defaultdict(dict)

    def put(name: str, sample: int, value: str) -> None:
        free, copy = name, 1
        while sample in columns[free] or free == "sample":
            copy += 1
            free = f"{name}_{copy}"
        columns[free][sample] = value.strip()

    for line in lines:
        _, _, (field, *cells) = next(split_rows([line], separator))
        field = field.removeprefix("!Sample_")
        if field.startswith("characteristics"):
            # A sample that lacks a key has the next one in its place, so the keys differ along a line.
            for sample, cell in enumerate(cells):
                key, colon, value = cell.partition(":")
                if colon:
                    put(key.strip() + "_ch2" * field.endswith("_ch2"), sample, value)
                elif cell:
                    put(field, sample, cell)
        elif field == "geo_accession" or _ALWAYS_KEPT.fullmatch(field) or len(set(cells)) > 1:
            for sample, cell in enumerate(cells):
                put(field, sample, cell)
    return pd.DataFrame({name: cells for name, cells in columns.items() if cells}, dtype="str")


def read_series_matrix(text: Text, reading: Reading) -> Matrix:
    described, skip = [], 0
    for line in text.lines():
        skip += 1
        if line.lstrip('"').startswith(_BEGIN):
            break
        if line.lstrip('"').startswith("!Sample_"):
            described.append(line)
    else:
        raise InputError(f"{text.path} is cut short: it has no line {_BEGIN}. Download it again.")
    table = open_delimited(text, reading, skip=skip, end_marker=_END)
    if not table.head:
        raise InputError(
            f"{text.path} describes its samples but holds no values, as is usual for a sequencing series. "
            "Download the counts from the supplementary files of the series, and give them under `counts`."
        )
    matrix = read_with_layout(table, Layout(0, [], range(1, len(table.names))))
    fields = _describe(described, table.separator)
    if "geo_accession" not in fields:
        return matrix
    fields = fields.drop_duplicates("geo_accession").rename(columns={"geo_accession": "sample"})
    cells = matrix.samples.cells.merge(fields, how="left", on="sample")
    return replace(matrix, samples=replace(matrix.samples, cells=cells))
