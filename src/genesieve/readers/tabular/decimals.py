"""Compiled parsing of rows of plain decimals, three times faster than Arrow on a large matrix."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from genesieve.arrays import Floats, Ints
from genesieve.compiled import kernel
from genesieve.genotypes.packing import Bytes

_NEWLINE, _RETURN, _QUOTE, _MINUS, _PLUS, _ZERO, _E, _N, _A = b'\n\r"-+0eNA'
_TEXT, _UNUSED = -1, -2
# A whole number up to 2**53 and a power of ten up to 1e22 are exact, so their quotient is correctly rounded.
_POWERS = np.array([float(f"1e{power}") for power in range(23)])
_LARGEST_EXACT = 2**53
_ONE = np.uint64(1)  # unsigned places spare every index a test for wrapping around


@kernel(inline="always")
def _digits(data: Bytes, at: np.uint64, value: np.uint64) -> tuple[np.uint64, np.uint64]:
    while np.uint64(data[at]) - np.uint64(_ZERO) < np.uint64(10):
        value = value * np.uint64(10) + np.uint64(data[at]) - np.uint64(_ZERO)
        at += _ONE
    return value, at


@kernel(inline="always")
def _number(data: Bytes, start: np.uint64, mark: int) -> tuple[float, np.uint64]:
    """The number at `start` and the place after it: NaN if empty or NA, infinite if it would be inexact."""
    negative = data[start] == _MINUS
    first = start + np.uint64(negative)
    mantissa, at = _digits(data, first, np.uint64(0))
    n_digits, power = np.int64(at - first), np.int64(0)
    if data[at] == mark:
        mantissa, after = _digits(data, at + _ONE, mantissa)
        power, at = np.int64(at + _ONE - after), after
    if n_digits == power:
        return np.nan, start + np.uint64(2 * (data[start] == _N and data[start + _ONE] == _A))
    exact = n_digits - power <= 19 and mantissa <= np.uint64(_LARGEST_EXACT)
    if data[at] | 32 == _E:
        sign = data[at + _ONE]
        first = at + _ONE + np.uint64((sign == _MINUS) | (sign == _PLUS))
        exponent, at = _digits(data, first, np.uint64(0))
        exact &= first < at < first + np.uint64(4)
        power += -np.int64(exponent) if sign == _MINUS else np.int64(exponent)
    if not exact or abs(power) >= len(_POWERS):
        return np.inf, at
    value = np.int64(mantissa) / _POWERS[-power] if power <= 0 else np.int64(mantissa) * _POWERS[power]
    return (-value if negative else value), at


@kernel(_nrt=False)  # counting references to the arrays would double its time
def _parse(data: Bytes, separator: int, mark: int, slots: Ints, numbers: Floats, edges: Ints) -> bool:
    """Fill `numbers` (slots x rows) and `edges` (text columns x 2 x rows). False at anything irregular."""
    at = np.uint64(0)
    for row in range(numbers.shape[1]):
        n_text = 0
        for column in range(len(slots)):
            slot = slots[column]
            if slot >= 0:
                value, at = _number(data, at, mark)
                if value == np.inf:
                    return False
                numbers[np.uint64(slot), row] = value
            else:
                quoted = data[at] == _QUOTE
                start = at = at + np.uint64(quoted)
                while data[at] not in (_NEWLINE, _RETURN, _QUOTE) and (quoted or data[at] != separator):
                    at += _ONE
                if quoted != (data[at] == _QUOTE) or (slot == _UNUSED and at > start):
                    return False
                if slot == _TEXT:
                    edges[n_text, 0, row], edges[n_text, 1, row] = start, at
                    n_text += 1
                at += np.uint64(quoted)
            if data[at] != (separator if column < len(slots) - 1 else _NEWLINE):
                return False
            at += _ONE
    return True


@kernel
def _gather(data: Bytes, starts: Ints, stops: Ints) -> tuple[NDArray[np.int32], Bytes]:
    offsets = np.zeros(len(starts) + 1, np.int32)
    for row in range(len(starts)):
        offsets[row + 1] = offsets[row] + stops[row] - starts[row]
    text = np.empty(offsets[-1], np.uint8)
    for row in range(len(starts)):
        for step in range(stops[row] - starts[row]):
            text[offsets[row] + step] = data[starts[row] + step]
    return offsets, text


def strings(data: Bytes, starts: Ints, stops: Ints) -> pa.Array:
    """Pieces of `data` as text. Raises `pyarrow.ArrowInvalid` unless they are UTF-8."""
    pieces = _gather(data, np.ascontiguousarray(starts), np.ascontiguousarray(stops))
    array = pa.StringArray.from_buffers(len(starts), *map(pa.py_buffer, pieces))
    array.validate(full=True)
    return array


def parse_decimals(
    block: bytes,
    shape: tuple[int, int],
    n_named: int,
    marks: str,
    text: Sequence[int],
    numbers: Sequence[int],
) -> tuple[list[pa.Array], Floats] | None:
    """The `text` and `numbers` columns of whole lines, or None unless all is plain and regular.

    `shape` is the lines and the fields in each, of which those after `n_named` must be empty. `marks` is the
    separator followed by the decimal mark.
    """
    slots = np.where(np.arange(shape[1]) < n_named, _TEXT, _UNUSED)
    slots[numbers] = np.arange(len(numbers))
    labels = np.flatnonzero(slots == _TEXT).tolist()
    data = np.frombuffer(block, np.uint8)
    values, edges = np.empty((len(numbers), shape[0])), np.empty((len(labels), 2, shape[0]), np.int64)
    if not _parse(data, ord(marks[0]), ord(marks[1]), slots, values, edges):
        return None
    return [strings(data, *edges[labels.index(column)]) for column in text], values.T
