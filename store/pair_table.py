"""The tables of pairs and of clusters, as text."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.protocol.runner import Runner
from allkin.store.columns import Columns, cluster_columns, labels_of, pair_columns
from allkin.store.memberships import CLUSTER_ROW, all_cluster_rows
from allkin.store.release import Release
from allkin.store.text_rows import SIGNIFICANT
from allkin.store.text_tables import write_table

DECIMALS = {"score": 2, "distance": SIGNIFICANT, "variance": SIGNIFICANT, "identity": 4}


def write_pairs(
    release: Release, chunks: Iterable[NDArray[np.void]], path: Path, runner: Runner | None = None
) -> None:
    """Write the rows that `protein_pairs` yields."""
    _write(release, pair_columns, PAIR, chunks, path, runner)


def write_clusters(release: Release, path: Path, memory: int, runner: Runner | None = None) -> None:
    _write(release, cluster_columns, CLUSTER_ROW, all_cluster_rows(release, memory), path, runner)


def _write(
    release: Release,
    columns_of: Callable[[Release, NDArray[np.void]], Columns],
    dtype: np.dtype,
    chunks: Iterable[NDArray[np.void]],
    path: Path,
    runner: Runner | None,
) -> None:
    header = columns_of(release, np.empty(0, dtype))
    columns = [(name, labels_of(release, name) or DECIMALS.get(name, 0)) for name in header]
    write_table(path, columns, ([*columns_of(release, rows).values()] for rows in chunks), runner)
