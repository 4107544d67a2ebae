"""A release in DuckDB, for joins and sorts within a memory limit."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import duckdb
import numpy as np
from numpy.typing import NDArray

from allkin.store.release import Release


@contextmanager
def open_database(
    release: Release, *, memory: int, threads: int
) -> Iterator[duckdb.DuckDBPyConnection]:
    """With the live `genomes` and `proteins` as tables. `load` adds others."""
    # The system's temporary folder is often small, or held in memory.
    parent = release.layout.store if os.access(release.layout.store, os.W_OK) else None
    with (
        tempfile.TemporaryDirectory(prefix="spill-", dir=parent) as spill,
        duckdb.connect(
            config={"memory_limit": f"{memory}B", "threads": threads, "temp_directory": spill}
        ) as connection,
    ):
        connection.execute("CREATE TABLE genomes (id INTEGER, name VARCHAR)")
        connection.execute(
            "CREATE TABLE proteins (id INTEGER, genome INTEGER, name VARCHAR, sequence INTEGER,"
            " length INTEGER, position INTEGER, family INTEGER)"
        )
        genomes = {
            "id": np.array([genome.id for genome in release.genomes], np.int32),
            "name": np.array([genome.name for genome in release.genomes], object),
        }
        load(connection, "genomes", [genomes])
        load(connection, "proteins", _proteins(release))
        yield connection


def _proteins(release: Release, rows: int = 1 << 18) -> Iterator[dict[str, NDArray]]:
    proteins = release.proteins()
    firsts = np.array([genome.first_protein for genome in release.all_genomes])
    for start in range(0, len(proteins), rows):
        chunk = proteins[start : start + rows]
        yield {
            "id": chunk["id"],
            "genome": chunk["genome"],
            "name": np.array(release.protein_names(chunk["id"]), object),
            "sequence": chunk["sequence"],
            "length": release.lengths[chunk["sequence"]],
            "position": chunk["id"] - firsts[chunk["genome"]],
            "family": release.family[chunk["id"]],
        }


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
