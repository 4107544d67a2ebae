"""NumPy arrays into DuckDB."""

from collections.abc import Iterable, Mapping

import duckdb
import numpy as np
from numpy.typing import NDArray


def load(
    connection: duckdb.DuckDBPyConnection,
    table: str,
    chunks: Iterable[NDArray[np.void] | Mapping[str, NDArray]],
) -> None:
    """Append records or columns to a table, which the first chunk creates if need be."""
    for chunk in chunks:
        names = chunk if isinstance(chunk, Mapping) else chunk.dtype.names or ()
        connection.register("chunk", {name: np.ascontiguousarray(chunk[name]) for name in names})
        connection.execute(f"CREATE TABLE IF NOT EXISTS {table} AS FROM chunk LIMIT 0")
        connection.execute(f"INSERT INTO {table} FROM chunk")
        connection.unregister("chunk")
