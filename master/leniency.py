"""How far below its usual threshold the seed search of a change goes.

The stages after the search win back a missed pair through a shared homolog. Among few genomes, or
strains of one species, there is often none but near-copies, which the seeds miss alike. There are
also few representatives to search, so a lower threshold costs little.
"""

import math

from allkin.align.sequences import Sequences
from allkin.align.words import least_words
from allkin.core.arrays import runs_up_to

AMPLE_VARIETY = 19_000_000  # residues, with near-copies counted once: about 24 diverse bacteria
POINTS_PER_HALVING = 3
MOST_POINTS = 18

_CHUNK_RESIDUES = 1 << 20


def leniency(sequences: Sequences) -> int:
    """In points, for a project with these sequences."""
    lengths: dict[int, int] = {}  # of one sequence for each least word
    variety = 0
    for run in runs_up_to(sequences.lengths, _CHUNK_RESIDUES):
        chunk = sequences.slice(run.start, run.stop)
        for word, length in zip(least_words(chunk).tolist(), chunk.lengths.tolist(), strict=True):
            variety += length - lengths.get(word, 0)
            lengths[word] = length
        if variety >= AMPLE_VARIETY:
            return 0
    return min(round(POINTS_PER_HALVING * math.log2(AMPLE_VARIETY / max(variety, 1))), MOST_POINTS)
