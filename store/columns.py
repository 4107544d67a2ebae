"""The columns that users see, in files, in Python and over HTTP.

Those whose names start with "genome" or "protein" hold ids until `named` replaces them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.store.release import Release

Columns = dict[str, NDArray[Any]]


def protein_columns(release: Release, proteins: NDArray, suffix: str = "") -> Columns:
    return {
        f"genome{suffix}": release.protein_table["genome"][proteins],
        f"protein{suffix}": proteins,
    }


def pair_columns(release: Release, pairs: NDArray[np.void]) -> Columns:
    return {
        **protein_columns(release, pairs["first"], "1"),
        **hit_columns(release, pairs),
    }


def hit_columns(release: Release, pairs: NDArray[np.void]) -> Columns:
    """Without the first protein."""
    return {
        **protein_columns(release, pairs["second"], "2"),
        **{name: pairs[name] for name in ("score", "distance", "variance")},
        "identity": pairs["identities"] / pairs["columns"],
        **{name: pairs[name] for name in ("start1", "end1", "start2", "end2", "biased")},
    }


def cluster_columns(release: Release, rows: NDArray[np.void]) -> Columns:
    return {
        "cluster": rows["cluster"],
        **protein_columns(release, rows["protein"]),
        "representative": rows["representative"],
    }


def named(release: Release, columns: Columns) -> Columns:
    """With arrays of strings in place of ids. Rows share their strings."""

    def column(name: str, values: NDArray) -> NDArray:
        if not name.startswith(("genome", "protein")):
            return values.copy()
        ids, places = np.unique(values, return_inverse=True)
        if name.startswith("genome"):
            return np.array([release.all_genomes[k].name for k in ids.tolist()], object)[places]
        return np.array(release.protein_names(ids), object)[places]

    return {name: column(name, values) for name, values in columns.items()}
