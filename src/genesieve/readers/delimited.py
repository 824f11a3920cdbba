"""Tables in text: finding the header, and parsing the rows below it."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from genesieve.arrays import Floats, Ints
from genesieve.errors import InputError, examples
from genesieve.readers.cells import MISSING_NUMBERS, blank_codes, decimal_mark, fold, looks_numeric, tidy
from genesieve.readers.reading import Reading
from genesieve.readers.table import HEAD_ROWS, MOST_COLUMNS, Batch, Columns, Table, as_matrix
from genesieve.readers.text import LONGEST_LINE, Block, Text

R = TypeVar("R")
_Parsed = tuple[list[pa.Array], Floats, Ints]  # the text, numbers and lines of a Batch
WHITESPACE = " "  # as a separator: any run of spaces and tabs
_HEAD_CHARACTERS = 1 << 17
_WIDE = 8_000  # past this many columns a block has too few rows to repay a parser for each column
_COMMENT = re.compile(r'"?(##|# |```)')

csv.field_size_limit(LONGEST_LINE)


@dataclass(frozen=True)
class TextTable(Table):
    text: Text
    skip: int  # lines above the first row
    width: int  # fields in most lines, counting empty ones at the end
    end_marker: str = ""  # a line that must follow the last row

    def headless(self, names: list[str]) -> "TextTable":
        """The same table, if what was taken for its header is its first row."""
        return replace(self, names=names, head=[self.names, *self.head], skip=self.skip - 1)

    def _map(self, convert: Callable[[Batch], R], columns: Columns) -> Iterator[R]:
        cells = [row[column] for row in self.head for column in columns.numbers[:200]]
        mark = decimal_mark(cells, self.separator)
        if mark is None:
            raise InputError(
                f"{self.path} has numbers such as {examples([c for c in cells if not c.isdigit()][:3])}, whose "
                "marks could stand for decimals or thousands. Save it with decimal points and no thousands marks."
            )
        return self.reading.stream(lambda block: convert(self._parse(block, columns, mark)), self._blocks())

    def _blocks(self) -> Iterator[Block]:
        for block in self.text.blocks(self.skip):
            if self.end_marker and (marker := block.data.find(self.end_marker.encode())) >= 0:
                data = block.data[: block.data.rfind(b"\n", 0, marker) + 1]
                yield Block(data, block.first_line, data.count(b"\n"))
                return
            yield block
        if self.end_marker:
            raise InputError(
                f"{self.path} is cut short: it has no line {self.end_marker}. Download it again."
            )

    def _parse(self, block: Block, columns: Columns, mark: str) -> Batch:
        if self.separator == WHITESPACE:
            block = replace(block, data=_squeeze(block.data))
        text, numbers, lines = self._parse_regular(block, columns, mark) or self._parse_any(
            block, columns, mark
        )

        def spelled(column: int) -> pa.Array:
            return self._parse_any(block, Columns(text=[column]), mark)[0][0]

        return Batch(text, blank_codes(numbers, self.reading.options.missing), lines, spelled)

    def _parse_regular(self, block: Block, columns: Columns, mark: str) -> _Parsed | None:
        """The fast way, for a block with one good row on every line. None for any other."""
        if self.width > _WIDE:
            return None
        types = dict.fromkeys(map(str, columns.numbers), pa.float64())
        types |= dict.fromkeys(map(str, columns.text), pa.string())
        types |= dict.fromkeys(map(str, range(len(self.names), self.width)), pa.null())
        try:
            table = arrow_csv.read_csv(
                pa.py_buffer(block.data),
                arrow_csv.ReadOptions(
                    use_threads=False,
                    block_size=len(block.data) + 1,
                    column_names=list(map(str, range(self.width))),
                ),
                arrow_csv.ParseOptions(
                    delimiter=self.separator, quote_char='"' if b'"' in block.data else False
                ),
                arrow_csv.ConvertOptions(
                    column_types=types,
                    include_columns=list(types),
                    null_values=[*MISSING_NUMBERS, *self.reading.options.missing],
                    decimal_point=mark,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if table.num_rows != block.n_lines:
            return None
        numbers = as_matrix(table.select(range(len(columns.numbers))), table.num_rows)
        text = [table[str(column)].chunk(0) for column in columns.text]
        if b" " in block.data or not block.data.isascii():
            text = [tidy(strings) if _is_untidy(strings) else strings for strings in text]
        if b'"' in block.data and any(pc.any(pc.starts_with(strings, '"')).as_py() for strings in text):
            return None  # a space stood before the quote
        unnamed = np.asarray(pc.binary_length(text[0])) == 0 if text else slice(None)
        if np.isnan(numbers[unnamed]).all(axis=1).any():
            return None  # perhaps a row of bare separators
        return text, numbers, np.arange(block.n_lines) + block.first_line

    def _parse_any(self, block: Block, columns: Columns, mark: str) -> _Parsed:
        """The general way: it passes over blank rows and padding, and names the place of any fault."""
        rows, lines = self._split(block)
        cells, edges = tidy(rows.flatten()), np.asarray(rows.offsets, np.int64)
        starts, lengths = edges[:-1], np.diff(edges)
        filled = np.concatenate([[0], np.cumsum(np.asarray(pc.binary_length(cells)) > 0)])
        used = filled[edges[1:]] > filled[starts]
        surplus = filled[edges[1:]] > filled[np.minimum(starts + len(self.names), edges[1:])]
        if (uneven := np.flatnonzero(used & (surplus | (lengths < len(self.names))))).size:
            row = int(uneven[0])
            raise InputError(
                f"{self.path}, line {lines[row]:,}: {lengths[row]:,} fields where {len(self.names):,} are "
                f"expected ({examples(rows[row].as_py(), 3)}). The row is uneven, or the file is cut short."
            )
        starts, lines = starts[used], lines[used]
        numeric = cells.take((starts[:, None] + np.array(columns.numbers, np.int64)).ravel())
        text = [cells.take(starts + column) for column in columns.text]
        return text, self._numbers(numeric, columns, lines, mark), lines

    def _split(self, block: Block) -> tuple[pa.ListArray, Ints]:
        """The fields of each row, and the line on which it starts."""
        lines = self.text.decode(block.data).split("\n")[:-1]
        if b'"' not in block.data:
            rows = pc.split_pattern(pa.array(lines, pa.string()), self.separator)
            return rows, np.arange(len(lines)) + block.first_line
        starts, fields = [], []
        for first, last, row in split_rows(lines, self.separator):
            # One stray quote would silently swallow all the rows up to the next.
            if last > first and any(
                cell.count(self.separator) >= self.width - 1 for cell in row if "\n" in cell
            ):
                raise InputError(
                    f"{self.path}, line {block.first_line + first:,}: a quote is opened and not closed in "
                    f"{examples(lines[first : first + 1])}. Remove it or close it."
                )
            starts.append(block.first_line + first)
            fields.append(row)
        return pa.array(fields, pa.list_(pa.string())), np.array(starts, np.int64)


def _is_untidy(strings: pa.Array) -> bool:
    """Whether any byte of the strings is a space, a control character or part of a wider character."""
    return bool(np.frombuffer(strings.buffers()[2], np.int8).min(initial=127) <= ord(" "))


def _squeeze(data: bytes) -> bytes:
    """Leave one space between fields, and none at either end of a line."""
    data = data.replace(b"\t", b" ")
    codes = np.frombuffer(data, np.uint8)
    blank = codes <= ord(" ")
    if not (blank[:1].any() or (blank[1:] & blank[:-1]).any()):
        return data
    keep = codes != ord(" ")
    keep[:-1] |= ~blank[1:]
    return codes[keep].tobytes().replace(b"\n ", b"\n").removeprefix(b" ")


def split_rows(lines: Sequence[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each row's first and last line, counted from 0, and its fields."""
    ended = (line.replace("\r", " ") + "\n" for line in lines)
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    first = 0
    for row in reader:
        yield first, reader.line_num - 1, row
        first = reader.line_num


def _separator(lines: Sequence[str]) -> str:
    from clevercsv import Detector  # slow to import, and not needed for PLINK's files

    sample = [re.sub(" +", " ", line[:400].strip(" ")) for line in lines if not _COMMENT.match(line)][:30]
    dialect = Detector().detect("\n".join(sample), delimiters=["\t", ",", ";", WHITESPACE])
    return dialect.delimiter if dialect and dialect.delimiter else "\t"


def _first_lines(text: Text, skip: int, end_marker: str) -> list[str]:
    lines: list[str] = []
    size = 0
    for line in text.lines(skip):
        if end_marker and end_marker in line:
            break
        lines.append(line)
        size += 0 if _COMMENT.match(line) else len(line) + _HEAD_CHARACTERS // HEAD_ROWS // 2
        if size > _HEAD_CHARACTERS and len(lines) >= 10:
            break
    return lines


def _filled(row: Sequence[str]) -> int:
    return len(row) - row.count("")


def _extent(row: Sequence[str]) -> int:
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell), 0)


def _usual(values: Sequence[int]) -> int:
    """The commonest value; of several, the largest."""
    counts = Counter(values)
    return max(counts, key=lambda value: (counts[value], value))


def _find_header(rows: list[list[str]], expected: Collection[str]) -> int:
    """The first row that is as full as the table, unless another has the expected names and it has none."""
    usual = _usual([_filled(row) for row in rows if any(row)])
    least = max(usual - 1, min(usual, 2))
    header = next(index for index, row in enumerate(rows) if _filled(row) >= least)
    # Details such as "Exported, Monday" above a narrow table end with a blank row.
    gap = next((index for index in range(header, len(rows)) if not 0 < _filled(rows[index]) < usual), header)
    if not any(rows[gap]) and gap - header < 10:
        header = next(index for index in range(gap, len(rows)) if _filled(rows[index]) >= least)
    if not expected or any(fold(cell) in expected for cell in rows[header]):
        return header
    matches = [len({fold(cell) for cell in row}.intersection(expected)) for row in rows[: header + 20]]
    return matches.index(max(matches)) if max(matches) >= 2 else header


def _column_names(text: Text, header: list[str], body: list[list[str]]) -> list[str]:
    names = header[: _extent(header)]
    if not body:
        return names
    extent = _usual([_extent(row) for row in body])
    if extent == len(header) + 1 == min(map(len, body)):
        return ["", *names]  # R writes no name above the row names
    if (
        extent == len(names) + 1
        and names[0]
        and looks_numeric(row[extent - 1] for row in body if row[extent - 1 :])
    ):
        raise InputError(
            f"{text.path}: the last column holds numbers but has no name. If the names stand one column too "
            "far left, as when a spreadsheet opens a table from R, move them; otherwise name that column."
        )
    return header[: max(len(names), *map(_extent, body))]


def open_delimited(
    text: Text,
    reading: Reading,
    *,
    expected: Collection[str] = (),
    skip: int = 0,
    separator: str | None = None,
    names: list[str] | None = None,
    end_marker: str = "",
) -> TextTable:
    """Find the table below the first `skip` lines of a text.

    `expected` are folded names that help to tell the header from titles above it. A file with no header is
    given its `names`.
    """
    lines = _first_lines(text, skip, end_marker)
    separator = separator or text.separator or _separator(lines)
    if any(line.count(separator) >= MOST_COLUMNS for line in lines):
        raise InputError(f"{text.path} has more than {MOST_COLUMNS:,} columns, which is the limit. Split it.")
    lines = ["" if names is None and _COMMENT.match(line) else line for line in lines]
    if separator == WHITESPACE:
        lines = [" ".join(line.split()) for line in lines]
    spans = list(split_rows(lines, separator))
    rows = [[unicodedata.normalize("NFC", cell.strip()) for cell in row] for _, _, row in spans]
    if not any(map(any, rows)):
        raise InputError(f"{text.path} is empty: it holds no table. Export or download it again.")
    if names is None:
        header = _find_header(rows, expected)
        skip += spans[header][1] + 1
        body = list(filter(any, rows[header + 1 :]))
        names = _column_names(text, rows[header], body)
    else:
        body = list(filter(any, rows))
    width = max(len(names), _usual([len(row) for row in body or [names]]))
    head = [row[: len(names)] + [""] * (len(names) - len(row)) for row in body]
    return TextTable(text.path, reading, names, head, separator, text, skip, width, end_marker)
