"""Tab-separated text from Arrow tables, at full precision and quickly enough for ten million rows."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from isal import igzip

from genesieve.parallel import thread_stream

LEVEL = 3  # at levels 1 and 2, ISA-L can give different bytes for the same input
STRUCTURAL = '\t\r\n"'
FROM_JSON = bytes.maketrans(b",nu", b"\tNA")  # with its l's deleted, null becomes NA
FORMULA_START = r"^(\s*[=+\-@])"


def write_compressed(
    path: Path, batches: Iterable[pa.Table], *, missing: str = "NA", threads: int = 1
) -> None:
    """Write one gzip member per batch, with no name or date: the bytes depend on the batches alone."""

    def compress(item: tuple[int, pa.Table]) -> bytes:
        index, batch = item
        return igzip.compress(to_tsv(batch, header=index == 0, missing=missing), LEVEL, mtime=0)

    with path.open("wb") as file:
        file.writelines(thread_stream(compress, enumerate(batches), threads))


def for_spreadsheet(table: pa.Table) -> bytes:
    """As `to_tsv`, with an apostrophe before any text that a spreadsheet would take for a formula."""

    def defused(values: pa.Array) -> pa.Array:
        return pc.replace_substring_regex(values, FORMULA_START, r"'\1") if _is_text(values) else values

    names = defused(pa.array(table.column_names)).to_pylist()
    return to_tsv(pa.table([defused(column) for column in table.columns], names=names))


def to_tsv(table: pa.Table, *, header: bool = True, missing: str = "NA") -> bytes:
    """UTF-8 lines. Numbers read back exactly, and text is quoted only where it must be."""
    head = "\t".join(_quoted(pa.array(table.column_names)).to_pylist()) + "\n" if header else ""
    if not table.num_rows:
        return head.encode()
    fields = [field.cast(pa.string()) for field in _fields(table, missing)]
    rows = pc.binary_join_element_wise(*fields, "\t", null_handling="replace", null_replacement=missing)
    lines = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")[0]
    return b"".join([head.encode(), lines.as_buffer(), b"\n"])


def _fields(table: pa.Table, missing: str) -> Iterator[pa.Array]:
    """The columns, with each run of finite floats already joined into one."""
    for finite, run in groupby((column.combine_chunks() for column in table.columns), _is_finite):
        if finite:
            yield _float_rows(list(run), missing)
        else:
            yield from (_quoted(column) if _is_text(column) else column for column in run)


def _float_rows(columns: list[pa.Array], missing: str) -> pa.Array:
    """A JSON matrix is all but tab-separated text, and orjson prints floats four times faster than Arrow."""
    matrix = np.column_stack([column.to_numpy(zero_copy_only=False) for column in columns])
    text = orjson.dumps(matrix, option=orjson.OPT_SERIALIZE_NUMPY)[2:-2]
    text = text.translate(FROM_JSON, delete=b"l[")
    if missing != "NA":
        text = text.replace(b"NA", missing.encode())
    return pc.split_pattern(pa.array([text]), "]\t").values


def _quoted(values: pa.Array) -> pa.Array:
    characters = bytes(values.buffers()[2] or b"")
    if not any(mark in characters for mark in STRUCTURAL.encode()):
        return values
    values = values.cast(pa.string())
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(values, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(values, f"[{STRUCTURAL}]"), quoted, values)


def _is_finite(values: pa.Array) -> bool:
    return pa.types.is_float64(values.type) and not pc.any(pc.is_inf(values)).as_py()


def _is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))
