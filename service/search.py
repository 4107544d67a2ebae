"""The homologs of a sequence that need not be in the project."""

import numpy as np
from numpy.typing import NDArray

from allkin.align.aligner import Aligner
from allkin.align.pairs import PAIR
from allkin.align.sequences import Sequences
from allkin.core.arrays import concatenate, offsets_of, runs_up_to
from allkin.store.protein_pairs import hits_on_proteins
from allkin.store.release import Release, turn

CHUNK_RESIDUES = 1 << 22


def search(release: Release, aligner: Aligner, letters: bytes) -> NDArray[np.void]:
    """Its kept pairs with every live protein, which is `second`. The best score comes first."""
    query_id = len(release.lengths)
    query = Sequences.encode([letters], [query_id])
    offsets = offsets_of(release.lengths)
    found = []
    for run in runs_up_to(release.lengths, CHUNK_RESIDUES):
        targets = Sequences(
            np.arange(run.start, run.stop, dtype=np.int32),
            offsets_of(release.lengths[run]),
            release.tables.read("residues", offsets[run.start], offsets[run.stop]),
        )
        found.append(aligner.search(query, targets).pairs)
    pairs = concatenate(found, PAIR)
    turn(pairs, pairs["first"] != query_id)
    return hits_on_proteins(release, pairs)
