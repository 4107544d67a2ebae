"""Projects with made-up pairs, for tests of the store alone."""

import itertools
import random

import numpy as np

from allkin.align.pairs import PAIR
from allkin.store.genome import Genome
from allkin.store.protein_pairs import protein_pairs
from allkin.store.segments import build_segment

LETTERS = [b"MK" + bytes(three) for three in itertools.product(b"ACD", repeat=3)]


def genome(name, letters, ids=None):
    ids = ids or [f"p{k}" for k in range(len(letters))]
    return Genome(name, ids, list(letters), [f"about {each}" for each in ids])


def made_up_pair(one, other):
    """A function of two residue strings: score, range on `one`, range on `other`, kept."""
    draw = random.Random(min(one, other) + max(one, other))
    ranges = {each: (draw.randint(1, 9), draw.randint(10, 99)) for each in sorted({one, other})}
    return draw.randint(200, 900), ranges[one], ranges[other], draw.random() < 0.7


def change(project, add=(), remove=()):
    project.begin(add, remove)
    sequences, live = project.sequences(), set(project.proteins()["sequence"].tolist())
    texts = [bytes(b"ARNDCQEGHILKMFPSTWYVX"[r] for r in sequences[k]) for k in sequences.ids]
    rows = []
    for a, b in itertools.combinations_with_replacement(sorted(live), 2):
        if b >= project.first_new_sequence:
            score, on_a, on_b, kept = made_up_pair(texts[a], texts[b])
            rows.append((a, b, score, 50, 0.5, *on_a, *on_b, 8, 2, 0, kept, False))
    random.Random(0).shuffle(rows)
    project.add_segment(build_segment(np.array(rows, PAIR)))
    project.checkpoint({})
    return project.commit()


def expected_rows(genomes):
    """Every ordered pair of proteins, and each protein with itself."""
    every = sorted((g.name, *each) for g in genomes for each in zip(g.ids, g.letters, strict=True))
    for (*one, a), (*other, b) in itertools.product(every, repeat=2):
        score, on_a, on_b, kept = made_up_pair(a, b)
        if kept:
            yield tuple(one), tuple(other), score, on_a, on_b


def rows_of(release, chunks):
    def name(protein):
        return release.genome_of(protein).name, release.protein_names([protein])[0]

    return [
        (name(first), name(second), score, (start1, end1), (start2, end2))
        for chunk in chunks
        for first, second, score, _, _, start1, end1, start2, end2, *_ in chunk.tolist()
    ]


def all_rows(release):
    chunks = protein_pairs(release, memory=1 << 30, both_directions=True, self_hits=True)
    return rows_of(release, chunks)


def random_pairs(seed, count, sequences):
    """Distinct pairs whose other bytes are arbitrary."""
    draw = np.random.default_rng(seed)
    pairs = draw.integers(0, 256, count * PAIR.itemsize, np.uint8).view(PAIR)
    every = np.transpose(np.triu_indices(sequences))
    pairs["first"], pairs["second"] = draw.permuted(draw.choice(every, count, False), axis=1).T
    pairs["kept"], pairs["biased"] = draw.integers(0, 2, (2, count))
    return pairs


def as_set(chunks):
    """The rows' bytes, sorted."""
    return sorted(row.tobytes() for chunk in chunks for row in chunk)
