"""Plain, slow forms of what the kernels and the master compute, and sequences to try them on."""

from functools import cache

import numpy as np
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences

AMINO_ACIDS = "ARNDCQEGHILKMFPSTWYV"
SCORING = Scoring.gonnet()


def seeded(examples):
    return settings(
        max_examples=examples,
        derandomize=True,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
    )


@cache
def aligner(exact, engine="numba", keep_biased=False):
    return Aligner(SCORING, PairRule(keep_biased=keep_biased), exact=exact, engine=engine)


def pack(texts):
    return Sequences.encode([text.encode() for text in texts])


def random_protein(random, length):
    return "".join(random.choice(list(AMINO_ACIDS), length))


def mutate(random, text, rate, gap_rate=0.02):
    pieces, at = [], 0
    while at < len(text):
        event = random.random()
        if event < gap_rate / 2:
            at += random.integers(1, 15)
        elif event < gap_rate:
            pieces.append(random_protein(random, random.integers(1, 15)))
        else:
            pieces.append(random_protein(random, 1) if random.random() < rate else text[at])
            at += 1
    return "".join(pieces)


# Empty, one residue, all X, saturating, and anything.
SEQUENCES = st.one_of(
    st.sampled_from(["", "W", "X" * 40, "W" * 70, "CW" * 45]),
    st.text(AMINO_ACIDS + "X", max_size=80),
)


@st.composite
def related_pairs(draw, longest=90):
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    text = random_protein(random, draw(st.integers(1, longest)))
    flank = random_protein(random, draw(st.integers(0, longest)))
    return text, flank + mutate(random, text, draw(st.floats(0, 0.7)), gap_rate=0.05)


PAIRS = st.one_of(st.tuples(SEQUENCES, SEQUENCES), related_pairs())


def smith_waterman(a, b, matrix, opening, extension, may_close=None):
    """The table of best scores. A gap of k residues scores `opening + (k - 1) * extension`.

    `may_close(row)` limits the rows in which a gap ends or a path starts.
    """
    matrix = np.asarray(matrix).tolist()
    scores = [[0] * (len(b) + 1)] + [[0] + [None] * len(b) for _ in a]
    down = [-np.inf] * (len(b) + 1)
    for row, x in enumerate(a, 1):
        across = -np.inf
        for column, y in enumerate(b, 1):
            across = max(across + extension, scores[row][column - 1] + opening)
            down[column] = max(down[column] + extension, scores[row - 1][column] + opening)
            score = scores[row - 1][column - 1] + matrix[x][y]
            if may_close is None or may_close(row):
                score = max(score, across, down[column], 0)
            scores[row][column] = score
    return np.array(scores, float)


def wittwer(lengths, hit, representatives, coverage, tolerance=20, covering_score=0):
    """The clusters of Wittwer et al.'s serial loop, as (representatives, members).

    `hit(protein, other)` is None below the threshold, and otherwise (score, start, end).
    """
    clusters = []
    for protein, length in enumerate(lengths):
        covered, joined = set(), False
        for seated, members in clusters:
            for representative in seated:
                if found := hit(protein, representative):
                    score, start, end = found
                    covered |= set(range(start, end + 1)) if score >= covering_score else set()
                    joined = True
                    members.append(protein)
                    if len(seated) < representatives:
                        seated.append(protein)
                    break
        if not joined or (coverage and length - len(covered) >= tolerance):
            clusters.append(([protein], [protein]))
    return clusters
