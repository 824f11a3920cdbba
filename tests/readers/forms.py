"""Small studies, and the ways in which people save them."""

import csv
import gzip
import io
import re
import struct
import zlib

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from genesieve.config import parse_config
from genesieve.readers import preview_study

MATRIX = [
    ["gene", "A1", "A2", "B1", "B2"],
    ["g1", "7.25", "7.5", "9.125", "9"],
    ["g2", "-0.5", "NA", "3.75", "4.5"],
    ["gène µ", "11", "10.5", "2.25", "1e-3"],
]
VALUES = np.array([[7.25, 7.5, 9.125, 9], [-0.5, np.nan, 3.75, 4.5], [11, 10.5, 2.25, 0.001]])
SHEET = [
    ["sample", "group", "age"],
    ["A1", "contrôle", "53"],
    ["A2", "contrôle", "NA"],
    ["B1", "high dose", "41.5"],
    ["B2", "high dose", "60"],
]
_DECIMAL = re.compile(r"-?\d+\.\d+(e-?\d+)?")


def text(rows, separator="\t", *, end="\n", quoting=csv.QUOTE_MINIMAL):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=end, quoting=quoting).writerows(rows)
    return out.getvalue()


def bgzip(data, size=60_000):
    blocks = []
    for part in [*(data[start : start + size] for start in range(0, len(data), size)), b""]:
        body = zlib.compress(part, wbits=-15)
        header = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(body) + 25)
        blocks.append(header + body + struct.pack("<II", zlib.crc32(part), len(part)))
    return b"".join(blocks)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append([float(cell) if _DECIMAL.fullmatch(cell) else cell for cell in row])
    out = io.BytesIO()
    book.save(out)
    return out.getvalue()


def parquet(rows):
    columns = {}
    for name, *cells in zip(*rows, strict=True):
        numeric = any(map(_DECIMAL.fullmatch, cells)) and all(re.fullmatch(r"NA|[-\d.e]+", c) for c in cells)
        columns[name] = [None if cell == "NA" else float(cell) for cell in cells] if numeric else cells
    out = io.BytesIO()
    pq.write_table(pa.table(columns), out)
    return out.getvalue()


def decimal_commas(rows):
    return [[cell.replace(".", ",") if _DECIMAL.fullmatch(cell) else cell for cell in row] for row in rows]


def padded(rows):
    cells = ([f'"{cell}"' if " " in cell else cell for cell in row] for row in rows)
    return "".join(" ".join(f"{cell:>12}" for cell in row) + " \n" for row in cells)


def _blank(rows):
    return [""] * len(rows[0])


FORMS = {
    "tabs.tsv": text,
    "commas.csv": lambda rows: text(rows, ","),
    "spaces.txt": lambda rows: text(rows, " "),
    "padded.txt": padded,
    "semicolons.csv": lambda rows: text(decimal_commas(rows), ";"),
    "semicolons_points.csv": lambda rows: text(rows, ";"),
    "tabs_decimal_commas.txt": lambda rows: text(decimal_commas(rows)),
    "quoted_decimal_commas.csv": lambda rows: text(decimal_commas(rows), ","),
    "bom.csv": lambda rows: text(rows, ",").encode("utf-8-sig"),
    "utf16.txt": lambda rows: text(rows, end="\r\n").encode("utf-16"),
    "windows.csv": lambda rows: text(rows, ",", end="\r\n").encode("cp1252"),
    "old_mac.txt": lambda rows: text(rows, end="\r"),
    "decomposed.tsv": lambda rows: text(rows).replace("è", "e\u0300").replace("ô", "o\u0302"),
    "quoted.csv": lambda rows: text(rows, ",", quoting=csv.QUOTE_ALL),
    "space_after_comma.csv": lambda rows: text(rows, ",", quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "spaces_around.tsv": lambda rows: text([[f" {cell}\u00a0" for cell in row] for row in rows]),
    "no_last_newline.tsv": lambda rows: text(rows)[:-1],
    "blank_lines.tsv": lambda rows: text([*rows[:2], [], *rows[2:]]) + "  \n\n",
    "empty_rows.csv": lambda rows: text([*rows[:2], _blank(rows), *rows[2:], _blank(rows)], ","),
    "trailing_tabs.tsv": lambda rows: text([[*row, "", ""] for row in rows]),
    "trailing_tabs_in_rows.tsv": lambda rows: text([rows[0], *([*row, ""] for row in rows[1:])]),
    "title.csv": lambda rows: "Table S1\n\n" + text(rows, ","),
    "padded_title.csv": lambda rows: text([["Table S1", *_blank(rows)[1:]], *rows], ","),
    "details.csv": lambda rows: text([["Exported", "Monday"], ["By", "the core"], [], *rows], ","),
    "comment.tsv": lambda rows: "# made by a tool, version 2; see its manual\n" + text(rows),
    "numpy.csv": lambda rows: "# " + text(rows, ","),
    "sep_line.csv": lambda rows: "sep=;\n" + text(rows, ";"),
    "upper_header.tsv": lambda rows: text([[name.upper() for name in rows[0]], *rows[1:]]),
    "row_numbers.csv": lambda rows: text([[str(n or ""), *row] for n, row in enumerate(rows)], ","),
    "text_named.xls": text,
    "plain.tsv.gz": lambda rows: gzip.compress(text(rows).encode()),
    "blocks.tsv.gz": lambda rows: bgzip(text(rows).encode(), 50),
    "zstd.tsv.zst": lambda rows: pa.compress(text(rows).encode(), "zstd", asbytes=True),
    "book.xlsx": lambda rows: workbook(data=rows),
    "notes_first.XLSX": lambda rows: workbook(
        notes=[["see", "next"], ["sheet", "please"]], data=[["Title"], [], *(["", *row] for row in rows)]
    ),
    "table.parquet": parquet,
}


def save(path, content):
    if isinstance(content, list):
        content = text(content)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def configure(folder, **config):
    """A config in which each file is given by its rows, its text, its bytes or its path."""
    for key in config.keys() & {"expression", "counts", "genotypes", "summary", "samples", "annotation"}:
        given = config[key]
        if isinstance(given, str | bytes) or (isinstance(given, list) and isinstance(given[0], list)):
            config[key] = save(folder / f"{key}.txt", given)
    if "summary" not in config:
        config.setdefault("analyses", {"main": {"variable": "group"}})
    return parse_config(config, folder)


def read(folder, **config):
    return preview_study(configure(folder, **config))


def said(study):
    return " ".join(study.facts["notes"] + study.facts["warnings"])


def column(frame, name):
    """A column by its name in any case, with None for missing."""
    values = frame.rename(columns=str.lower)[name.lower()]
    return values.astype(object).where(values.notna(), None).tolist()
