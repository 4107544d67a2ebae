"""The columns that users see, in files, in Python and over HTTP.

Those whose names start with "genome" or "protein" hold ids until `named` replaces them.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.store.release import Release

Columns = dict[str, NDArray[Any]]


class Labels(NamedTuple):
    """Lines of UTF-8. Label `k`, with its newline, is `text[offsets[k]:offsets[k + 1]]`."""

    text: NDArray[np.uint8]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, strings: Iterable[str]) -> Labels:
        return cls.of_lines(np.frombuffer("\n".join([*strings, ""]).encode(), np.uint8))

    @classmethod
    def of_lines(cls, text: NDArray[np.uint8]) -> Labels:
        return cls(text, np.concatenate(([0], np.flatnonzero(text == ord("\n")) + 1)))

    def strings(self) -> list[str]:
        return str(self.text.data, "utf-8").split("\n")[:-1]

    def take(self, codes: ArrayLike) -> NDArray[np.object_]:
        """Equal codes share their string."""
        distinct, places = np.unique(np.asarray(codes, np.int64), return_inverse=True)
        spans = map(slice, self.offsets[distinct].tolist(), self.offsets[distinct + 1].tolist())
        lines = b"".join(map(self.text.data.__getitem__, spans)).decode().split("\n")
        return np.array(lines[:-1], object)[places]


class Coded(NamedTuple):
    """A column of text: row `k` holds label `codes[k]`."""

    labels: Labels
    codes: NDArray[np.integer]


CodedColumns = dict[str, Coded | NDArray[Any]]


def decoded(columns: CodedColumns) -> Columns:
    return {
        name: column.labels.take(column.codes) if isinstance(column, Coded) else column
        for name, column in columns.items()
    }


def records(columns: Columns) -> list[dict[str, Any]]:
    """The rows, as JSON would have them."""
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def qualified_name(release: Release, protein: int) -> str:
    return f"{release.genome_of(protein).name}|{release.protein_names([protein])[0]}"


def genome_labels(release: Release) -> Labels:
    """By genome id."""
    return Labels.of(genome.name for genome in release.all_genomes)


def protein_labels(release: Release) -> Labels:
    """By protein id."""
    return Labels(np.frombuffer(release.name_bytes, np.uint8), release.name_offsets)


def protein_columns(release: Release, proteins: NDArray, suffix: str = "") -> Columns:
    return _protein_columns(release.protein_table["genome"], proteins, suffix)


def _protein_columns(genome_of: NDArray, proteins: NDArray, suffix: str) -> Columns:
    return {f"genome{suffix}": genome_of[proteins], f"protein{suffix}": proteins}


def pair_columns(release: Release, pairs: NDArray[np.void]) -> Columns:
    return pair_columns_given(release.protein_table["genome"], pairs)


def pair_columns_given(genome_of: NDArray, pairs: NDArray[np.void]) -> Columns:
    """For a worker, which has each protein's genome and no release."""
    return {
        **_protein_columns(genome_of, pairs["first"], "1"),
        **_protein_columns(genome_of, pairs["second"], "2"),
        **_alignment_columns(pairs),
    }


def hit_columns(release: Release, pairs: NDArray[np.void]) -> Columns:
    """Without the first protein."""
    return protein_columns(release, pairs["second"], "2") | _alignment_columns(pairs)


def _alignment_columns(pairs: NDArray[np.void]) -> Columns:
    return {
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


def labels_of(release: Release, name: str) -> Labels | None:
    """What the ids in the column of this name stand for."""
    if name.startswith("genome"):
        return genome_labels(release)
    return protein_labels(release) if name.startswith("protein") else None


def coded(release: Release, columns: Columns) -> CodedColumns:
    return {
        name: Coded(labels, values) if (labels := labels_of(release, name)) else values.copy()
        for name, values in columns.items()
    }


def named(release: Release, columns: Columns) -> Columns:
    """With arrays of strings in place of ids."""
    return decoded(coded(release, columns))
