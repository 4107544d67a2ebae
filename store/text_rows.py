"""A kernel that turns columns of numbers into lines of tab-separated text."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel

# A column's format is its number of decimals, or one of these.
LABEL = -1  # the value is an index into the labels
SIGNIFICANT = -2  # two decimals, or as many as show four digits

_LARGEST = 1e12
_NUMBER_BYTES = 20  # sign, digits, point and separator
_TAB, _NEWLINE, _MINUS, _POINT, _ZERO, _N, _A = b"\t\n-.0NA"
_TEN = np.uint64(10)
_POWERS = 10.0 ** np.arange(16)


@helper
def _put_number(text: NDArray[np.uint8], end: int, value: float, decimals: int) -> int:
    if not abs(value) < _LARGEST:
        text[end], text[end + 1] = _N, _A
        return end + 2
    if value < 0:
        text[end] = _MINUS
        end, value = end + 1, -value
    if decimals == SIGNIFICANT:
        decimals = 2
        while decimals < 12 and 0 < value * _POWERS[decimals] < 1000:
            decimals += 1
    scaled = np.floor(value * _POWERS[decimals] + 0.5)
    digits = decimals + 1
    while digits < len(_POWERS) and scaled >= _POWERS[digits]:
        digits += 1
    end += digits + (decimals > 0)
    place, rest = end, np.uint64(scaled)
    for digit in range(digits):
        if digit == decimals and digit:
            place -= 1
            text[place] = _POINT
        place -= 1
        text[place] = _ZERO + np.uint8(rest % _TEN)
        rest //= _TEN
    return end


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
    size = columns.size * _NUMBER_BYTES
    for column in range(len(formats)):
        if formats[column] == LABEL:
            for value in columns[column]:
                size += label_offsets[int(value) + 1] - label_offsets[int(value)]
    text = np.empty(size, np.uint8)
    end = 0
    for row in range(columns.shape[1]):
        for column in range(len(formats)):
            value = columns[column, row]
            if formats[column] == LABEL:
                for place in range(label_offsets[int(value)], label_offsets[int(value) + 1] - 1):
                    text[np.uint64(end)] = labels[np.uint64(place)]
                    end += 1
            else:
                end = _put_number(text, end, value, formats[column])
            text[end] = _TAB
            end += 1
        text[end - 1] = _NEWLINE
    return text[:end]
