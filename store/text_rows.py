"""A kernel that turns columns of numbers into lines of tab-separated text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, inlined, kernel
from allkin.core.simd import load, pointer, store

# A column's format is its number of decimals, or one of these.
LABEL = -1  # the value is an index into the labels
SIGNIFICANT = -2  # two decimals, or as many as show four digits

_LARGEST = 1e12
_NUMBER_BYTES = 20  # sign, digits, point and separator
_STRIDE = 32  # bytes of a label are copied at a time
_TAB, _NEWLINE, _MINUS, _POINT, _ZERO, _N, _A = b"\t\n-.0NA"
_POWERS = 10.0 ** np.arange(18)
_WHOLE_POWERS = _POWERS.astype(np.uint64)
# The four digits of each number under 10,000, and room to read past the last.
_DIGITS = (np.arange(10_001)[:, None] // [1000, 100, 10, 1] % 10).astype(np.uint8).ravel() + _ZERO


@inlined
def _put_digits(text: Any, end: int, number: Any, count: int) -> int:
    """With leading zeros. It spoils up to three bytes after them."""
    while count > 4:
        leading = (count - 1) % 4 + 1
        count -= leading
        head, number = divmod(number, _WHOLE_POWERS[np.uint64(count)])
        store(text, end, load(_DIGITS, 4 * np.int64(head) + 4 - leading, 4))
        end += leading
    store(text, end, load(_DIGITS, 4 * np.int64(number) + 4 - count, 4))
    return end + count


@inlined
def _put_whole(text: Any, end: int, number: Any) -> int:
    signed = np.int64(number)
    count: Any = 1 + (signed >= 10) + (signed >= 100) + (signed >= 1000)
    while number >= _WHOLE_POWERS[np.uint64(count)]:
        count += 1
    return _put_digits(text, end, number, count)


@inlined
def _put_number(text: Any, end: int, value: float, decimals: int) -> int:
    if not abs(value) < _LARGEST:
        text[end], text[end + 1] = _N, _A
        return end + 2
    if value < 0:
        text[end] = _MINUS
        end, value = end + 1, -value
    if not decimals:
        return _put_whole(text, end, np.uint64(np.int64(value + 0.5)))
    if decimals == SIGNIFICANT:
        decimals = 2
        while decimals < 12 and 0 < value * _POWERS[np.uint64(decimals)] < 1000:
            decimals += 1
    scaled = np.uint64(np.int64(value * _POWERS[np.uint64(decimals)] + 0.5))
    whole, fraction = divmod(scaled, _WHOLE_POWERS[np.uint64(decimals)])
    end = _put_whole(text, end, whole)
    text[np.uint64(end)] = _POINT
    return _put_digits(text, end + 1, fraction, decimals)


@inlined
def _put_label(text: Any, end: int, labels: Any, start: int, size: int) -> int:
    if start + size + _STRIDE <= len(labels):
        for place in range(0, size, _STRIDE):
            store(text, end + place, load(labels, start + place, _STRIDE))
    else:
        for place in range(size):
            text[end + place] = labels[start + place]
    return end + size


def format_rows(
    columns: NDArray[np.float64],
    formats: NDArray[np.int64],
    labels: NDArray[np.uint8],
    label_offsets: NDArray[np.int64],
) -> NDArray[np.uint8]:
    """`columns` is [column, row]. Label `k` starts at `label_offsets[k]` and ends in a newline."""
    # Numba would compile the kernel again for each mix of read-only and writable arrays.
    views = [array.view() for array in (formats, labels, label_offsets)]
    for view in views:
        view.flags.writeable = False
    return _format_rows(columns, *views)


@kernel
def _format_rows(columns: Any, formats: Any, labels: Any, label_offsets: Any) -> Any:
    size, offsets = columns.size * _NUMBER_BYTES + _STRIDE, pointer(label_offsets, 0)
    for column in range(len(formats)):
        if formats[column] == LABEL:
            for value in columns[column]:
                size += offsets[int(value) + 1] - offsets[int(value)]
    text = np.empty(size, np.uint8)
    return text[: _put_rows(text, columns, formats, labels, offsets)]


@helper
def _put_rows(text: Any, columns: Any, formats: Any, labels: Any, offsets: Any) -> int:
    end = 0
    for row in range(columns.shape[1]):
        for column in range(len(formats)):
            value = columns[column, row]
            if formats[column] == LABEL:
                start = offsets[int(value)]
                end = _put_label(text, end, labels, start, offsets[int(value) + 1] - 1 - start)
            else:
                end = _put_number(text, end, value, formats[column])
            text[np.uint64(end)] = _TAB
            end += 1
        text[end - 1] = _NEWLINE
    return end
