"""Seeded graphs and hits, and plain transcriptions of what allkin computes from them."""

import csv
from collections import defaultdict

import numpy as np

from allkin.align.pairs import PAIR
from allkin.families.graph import EDGE
from allkin.families.resources import Resources
from allkin.store.proteomes import LIVE_PROTEIN

ROOMY = Resources(threads=1, memory=1 << 30)


def planted_edges(seed, nodes=300, groups=25, strays=150):
    """Dense groups, joined by a few weaker edges."""
    random = np.random.default_rng(seed)
    group = random.integers(groups, size=nodes)
    chance = np.where(group[:, None] == group, 0.6, 2 * strays / nodes**2)
    first, second = np.nonzero(np.triu(random.random((nodes, nodes)) < chance, 1))
    weights = random.uniform(40, np.where(group[first] == group[second], 400, 200))
    return np.rec.fromarrays([first, second, weights], dtype=EDGE).view(np.ndarray).astype(EDGE)


def planted_project(seed, sequences=300, genomes=5, copies=60):
    """Proteins, lengths and PAIR rows, self alignments included. Some sequences have copies."""
    random = np.random.default_rng(seed)
    proteins = np.zeros(sequences + copies, LIVE_PROTEIN)
    proteins["id"] = np.arange(len(proteins))
    proteins["genome"] = random.integers(genomes, size=len(proteins))
    proteins["sequence"] = [*range(sequences), *random.integers(sequences, size=copies)]
    edges = planted_edges(seed, sequences, groups=sequences // 10, strays=sequences // 20)
    pairs = np.zeros(len(edges) + sequences, PAIR)
    for side in ("first", "second"):
        pairs[side] = [*edges[side], *range(sequences)]
    pairs["score"] = [*(100 + 2 * edges["weight"]), *random.uniform(1000, 2000, sequences)]
    return proteins, np.full(sequences, 300), pairs


def partition(members, labels):
    groups = defaultdict(set)
    for member, label in zip(members, labels, strict=True):
        groups[label].add(member)
    return {frozenset(group) for group in groups.values()}


def dense_mcl(weights, inflation):
    """MCL as in the textbook, without pruning. Returns each node's attractors."""
    flow = weights + np.diag(np.where(weights.any(axis=0), weights.max(axis=0), 1))
    for _ in range(80):
        flow /= flow.sum(axis=0)
        flow = np.einsum("ij,jk", flow, flow) ** inflation
    return [tuple(np.flatnonzero(column > column.max() / 2)) for column in flow.T]


def read_table(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def read_abc(path):
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    edges = {frozenset(row[:2]): float(row[2]) for row in rows}
    assert len(edges) == len(rows)
    return edges


def hit(query, subject, bits, e_value=1e-30, ranges=(1, 100, 1, 100), columns=100, extra=()):
    cells = (query, subject, 50.0, columns, 50, 0, *ranges, e_value, bits, *extra)
    return "\t".join(map(str, cells)) + "\n"
