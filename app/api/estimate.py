"""What a `fast` run of some proteins will need, predicted without aligning them.

The constants are fitted to the runs that benchmarks/estimate.py makes, on one core of an AMD EPYC
(Zen 5).
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import UNKNOWN, Sequences
from allkin.align.words import least_words, words_of
from allkin.core.allocation import PROGRAM_BYTES, working_memory
from allkin.core.wording import counted, duration
from allkin.reporting.summary import MOST_PAIR_ROWS

# The share of all pairs that are homologous, among genomes that are not close.
_DISTANT_SHARE = 7e-4
_RUN_MASK = (1 << 40) - 1  # five residues, each equal to the next
_BATCH = 4096


@dataclass(frozen=True)
class Workload:
    residues: float  # of the distinct sequences
    simple_residues: float  # of those with a stretch of low complexity
    proteins: float
    sequence_pairs: float
    pair_residues: float  # over those pairs, the sum of their mean lengths
    protein_pairs: float


@dataclass(frozen=True)
class Estimate:
    cpu_seconds: float
    wall_seconds: float
    threads: int
    memory_bytes: int
    disk_bytes: int

    def __str__(self) -> str:
        return (
            "A default run would need roughly:\n"
            f"  time    {duration(self.wall_seconds)} with {counted(self.threads, 'thread')} "
            f"({duration(self.cpu_seconds)} of CPU)\n"
            f"  memory  {_size(self.memory_bytes)}\n"
            f"  disk    {_size(self.disk_bytes)}"
        )


def _size(count: int) -> str:
    return f"{count / 2**30:,.1f} GiB" if count >= 2**30 else f"{count / 2**20:.0f} MiB"


def measure_workload(copies: Counter[bytes]) -> Workload:
    """Distant pairs are a steady share of all. Close ones are told by a word that they share."""
    letters = list(copies)
    counts = np.fromiter(copies.values(), np.float64)
    lengths = np.fromiter(map(len, letters), np.float64)
    batches = (letters[start : start + _BATCH] for start in range(0, len(letters), _BATCH))
    words, simple = map(np.concatenate, zip(*map(_scan, batches), strict=True))
    groups = np.unique(words, return_inverse=True)[1]
    sizes, proteins = np.bincount(groups), np.bincount(groups, counts)
    distant = _DISTANT_SHARE * len(letters) ** 2 / 2
    return Workload(
        lengths.sum(),
        lengths[simple].sum(),
        counts.sum(),
        distant + float(sizes @ (sizes - 1)) / 2,
        distant * lengths.mean() + np.bincount(groups, lengths) @ (sizes - 1) / 2,
        _DISTANT_SHARE * counts.sum() ** 2 / 2 + proteins @ (proteins - 1) / 2,
    )


def _scan(letters: list[bytes]) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """Each sequence's least word, and whether it has a run of one residue."""
    packed = Sequences.encode(letters)
    words = words_of(packed)
    runs = ((words ^ words >> 8) & _RUN_MASK == 0) & (packed.residues != UNKNOWN)
    return least_words(packed), np.logical_or.reduceat(runs, packed.offsets[:-1])


def estimate_run(copies: Counter[bytes], threads: int, keep_biased: bool = False) -> Estimate:
    """`copies` counts the proteins that have each sequence."""
    work = measure_workload(copies)
    rows = work.protein_pairs if work.protein_pairs <= MOST_PAIR_ROWS else 0
    serial = 1.0 + 2e-5 * work.proteins + 5e-7 * rows
    # The seed search, which grows with the square of the residues, and the alignments.
    parallel = 3e-7 * work.residues + 7e-14 * work.residues**2 + 5e-8 * work.pair_residues
    # Stretches of low complexity, which eukaryotes abound in, draw their sequences together.
    parallel += (1e-11 if keep_biased else 2e-12) * work.simple_residues**2
    held = PROGRAM_BYTES + 10 * work.residues + 400 * work.proteins
    pair_memory = min(150 * work.sequence_pairs, working_memory())
    store = 3.4e6 + 0.7 * work.residues + 350 * work.proteins + 25 * work.sequence_pairs
    return Estimate(
        round(serial + parallel, 1),
        round(serial + parallel / threads, 1),
        threads,
        round(held + pair_memory + 30e6 * threads),
        round(store + 16 * rows),
    )
