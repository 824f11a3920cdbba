"""Expression values and counts, from whichever format they come in."""

from collections.abc import Sequence
from pathlib import Path

from genesieve.readers.counts import read_sample_files, refuse_non_matrix
from genesieve.readers.gct import is_gct, read_gct
from genesieve.readers.geo import is_series_matrix, read_series_matrix
from genesieve.readers.h5ad import read_h5ad
from genesieve.readers.matrix import Matrix, expected_names, read_plain
from genesieve.readers.opening import as_table, extension, open_source
from genesieve.readers.reading import Reading
from genesieve.readers.sheets import Sheet
from genesieve.readers.text import Text

# Formats that announce themselves in their first line.
_FORMATS = ((is_series_matrix, read_series_matrix), (is_gct, read_gct))


def read_matrix(paths: Sequence[Path], sheets: Sequence[Sheet], reading: Reading, *, counts: bool) -> Matrix:
    """Read one matrix, or one file of counts for each sample. The sheets tell samples from other columns."""
    if len(paths) > 1:
        return read_sample_files(paths, reading)
    if extension(paths[0]) == ".h5ad":
        return read_h5ad(paths[0], reading, counts=counts)
    expected = expected_names(sheets, reading)
    source = open_source(paths[0], reading, expected)
    if isinstance(source, Text):
        first_line = next(source.lines(), "")
        for recognises, read in _FORMATS:
            if recognises(first_line):
                return read(source, reading)
    table = as_table(source, reading, expected)
    refuse_non_matrix(table)
    return read_plain(table, sheets)
