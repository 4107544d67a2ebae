"""The seed search beside a plain one."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import SCORING, SEQUENCES, aligner, mutate, pack, random_protein, related_pairs, seeded

from allkin.align import seed_index, seeds
from allkin.align.sequences import ALPHABET, Sequences
from allkin.core.thread_pool import ThreadPool


def seed_filter(corrected=False):
    return seeds.SeedFilter(SCORING, seeds.WINDOW_SCORE, corrected, ThreadPool(1))


def marked(marks):
    return sorted(zip(*marks.positions().tolist(), strict=True))


def seeds_mark(table, a, b):
    """Whether some shared seed's window holds a run, cut at even columns, that scores enough."""
    groups = {x: k for k, group in enumerate(seed_index.SEED_GROUPS.split()) for x in group}
    codes = {x: seed_index.GROUPS[k] for k, x in enumerate(ALPHABET.decode()) if x != "X"}
    handicap = sum(int((len(text) > seed_index._HANDICAP_LENGTHS).sum()) for text in (a, b))

    def keys(text, shape):
        for at in range(len(text) - shape[-1]):
            if None not in (key := [groups.get(text[at + step]) for step in shape]):
                yield at, key

    def gain(i, j):
        inside = 0 <= i < len(a) and 0 <= j < len(b) and "X" not in (a[i], b[j])
        return int(table[codes[a[i]], codes[b[j]]]) if inside else 0

    for shape in seed_index.SHAPES:
        lead = (seed_index.WINDOW - shape[-1]) // 2
        for (i, left), (j, right) in itertools.product(keys(a, shape), keys(b, shape)):
            run = 0
            for column in range(seed_index.WINDOW if left == right else 0):
                run = min(max(run + gain(i - lead + column, j - lead + column), 0), 255)
                if column % 2 and run >= round(seeds.WINDOW_SCORE * seed_index.SCALE) + handicap:
                    return True
    return False


@seeded(20)
@given(st.lists(related_pairs(), min_size=1, max_size=3), st.lists(SEQUENCES, max_size=2))
def test_seeds_mark_what_a_plain_search_does(pairs, others):
    texts, search = [*itertools.chain(*pairs), *others], seed_filter()
    everything = itertools.product(range(len(texts)), repeat=2)
    expected = [(i, j) for i, j in everything if seeds_mark(search._table, texts[i], texts[j])]
    assert marked(search.mark(pack(texts), pack(texts))) == expected
    assert marked(search.mark(pack(texts), None)) == [(i, j) for i, j in expected if i > j]


def test_seeds_fill_several_vectors_in_one_bucket():
    random = np.random.default_rng(1)
    ancestor = random_protein(random, 60)
    family = pack(mutate(random, ancestor, 0.03, gap_rate=0) for _ in range(150))
    pairs = sorted((j, i) for i, j in marked(seed_filter().mark(family, None)))
    assert pairs == list(itertools.combinations(range(150), 2))


def simple_proteins(count):
    random = np.random.default_rng(2)
    letters = list("NNNNNNNKKKKDDIIYESLTFQ")
    return ["".join(random.choice(letters, random.integers(90, 400))) for _ in range(count)]


def test_correction_spares_most_simple_pairs_whatever_their_order_and_company():
    sequences = pack(simple_proteins(90))
    few, many, search = sequences.slice(0, 20), sequences.slice(20, 90), seed_filter(True)
    together = marked(search.mark(sequences, None))
    assert 0 < len(together) < seed_filter().mark(sequences, None).total / 10
    across = [(i - 20, j) for i, j in together if j < 20 <= i]
    assert marked(search.mark(many, few)) == across
    assert sorted((i, j) for j, i in marked(search.mark(few, many))) == across


@pytest.mark.parametrize("exact", [True, False])
def test_a_kept_index_changes_no_pair(exact):
    random = np.random.default_rng(3)
    ancestor = random_protein(random, 120)
    queries, targets = (pack(mutate(random, ancestor, 0.3) for _ in range(n)) for n in (3, 9))
    own, other = aligner(exact), aligner(False, keep_biased=False)
    expected = own.search(queries, targets).pairs
    assert len(expected) > 10
    for sides in ((own.index(queries), targets), (other.index(queries), own.index(targets))):
        assert own.search(*sides).pairs.tobytes() == expected.tobytes()


def test_one_query_against_more_targets_than_the_allocator_keeps_on_its_heap():
    random = np.random.default_rng(4)
    offsets = np.arange(0, 36_000_001, 3000)
    residues = random.integers(0, 20, offsets[-1], np.uint8)
    targets = Sequences(np.arange(len(offsets) - 1, dtype=np.int32), offsets, residues)
    pairs = aligner(False).search(targets.slice(700, 701), targets).pairs
    assert pairs[["first", "second", "identities"]].tolist() == [(700, 700, 3000)]
