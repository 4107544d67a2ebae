"""Arrays too large for memory."""

from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

IN_MEMORY_ENTRIES = 1 << 24

_WRITE_BYTES = 1 << 20


def large_array(size: int, dtype: DTypeLike, folder: Path) -> NDArray[Any]:
    """In memory, or in a temporary file if it has many entries. They are not set."""
    return np.empty(size, dtype) if size <= IN_MEMORY_ENTRIES else mapped_array(size, dtype, folder)


def mapped_array(size: int, dtype: DTypeLike, folder: Path | None) -> NDArray[Any]:
    """Zeros in a temporary file, which lasts as long as the array. `size` is at least 1."""
    with TemporaryFile(dir=folder) as file:
        # Written out now, because a full disk under a mapped file kills the process.
        for _ in range(0, size * np.dtype(dtype).itemsize, _WRITE_BYTES):
            file.write(bytes(_WRITE_BYTES))
        file.flush()
        return np.asarray(np.memmap(file, dtype))[:size]
