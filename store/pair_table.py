"""The tables of pairs and of clusters, as text. A path that ends in .gz is compressed."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from allkin.align.pairs import PAIR
from allkin.core.arrays import concatenate, offsets_of
from allkin.store.columns import cluster_columns, pair_columns
from allkin.store.memberships import CLUSTER_ROW, all_cluster_rows
from allkin.store.release import Release
from allkin.store.text_rows import LABEL, SIGNIFICANT, format_rows

# Each block of rows is compressed alone, so threads share the work and the bytes stay the same.
BLOCK_ROWS = 1 << 13

_DECIMALS = {"score": 2, "distance": SIGNIFICANT, "variance": SIGNIFICANT, "identity": 4}


def write_pairs(
    release: Release, chunks: Iterable[NDArray[np.void]], path: Path, threads: int = 1
) -> None:
    """Write the rows that `protein_pairs` yields."""
    _write(release, pair_columns, PAIR, chunks, path, threads)


def write_clusters(release: Release, path: Path, memory: int) -> None:
    _write(
        release, cluster_columns, CLUSTER_ROW, all_cluster_rows(release, memory), path, threads=1
    )


def _write(
    release: Release,
    columns_of: Callable[[Release, NDArray[np.void]], dict[str, NDArray]],
    dtype: np.dtype,
    chunks: Iterable[NDArray[np.void]],
    path: Path,
    threads: int,
) -> None:
    header = list(columns_of(release, np.empty(0, dtype)))
    is_genome = np.array([name.startswith("genome") for name in header])
    formats = np.array(
        [
            LABEL if name.startswith(("genome", "protein")) else _DECIMALS.get(name, 0)
            for name in header
        ]
    )
    # The labels are the proteins' names, then the genomes'.
    genomes = [f"{genome.name}\n".encode() for genome in release.all_genomes]
    labels = np.frombuffer(b"".join([release.tables.read("names").data, *genomes]), np.uint8)
    offsets = offsets_of([len(name) for name in genomes])[1:] + release.name_offsets[-1]
    offsets = np.concatenate((release.name_offsets, offsets))

    def packed(text: bytes | memoryview) -> bytes | memoryview:
        # ISA-L would be quicker, but its bytes depend on the CPU's instruction set.
        return gzip_ng.compress(text, 2, mtime=0) if path.suffix == ".gz" else text

    def block(rows: NDArray[np.void]) -> bytes | memoryview:
        columns = np.array(list(columns_of(release, rows).values()), np.float64)
        columns[is_genome] += len(release.protein_table)
        return packed(format_rows(columns, formats, labels, offsets).data)

    with path.open("wb") as file, ThreadPoolExecutor(threads) as pool:
        file.write(packed("\t".join(header).encode() + b"\n"))
        pending: deque[Future[bytes | memoryview]] = deque()
        for rows in _blocks(chunks, dtype):
            pending.append(pool.submit(block, rows))
            if len(pending) > 8 * threads:
                file.write(pending.popleft().result())
        for future in pending:
            file.write(future.result())


def _blocks(chunks: Iterable[NDArray[np.void]], dtype: np.dtype) -> Iterator[NDArray[np.void]]:
    rest = np.empty(0, dtype)
    for chunk in chunks:
        rest = concatenate((rest, chunk), dtype)
        while len(rest) >= BLOCK_ROWS:
            yield rest[:BLOCK_ROWS]
            rest = rest[BLOCK_ROWS:]
    if len(rest):
        yield rest
