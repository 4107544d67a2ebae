"""Each kernel beside a scalar recurrence."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import (
    PAIRS,
    SCORING,
    SEQUENCES,
    aligner,
    mutate,
    pack,
    random_protein,
    related_pairs,
    seeded,
    smith_waterman,
)

from allkin.align import coarse_pass, prefilter, seeds
from allkin.align.first_pass import IntegerScoring
from allkin.align.scoring import FIRST_PASS_POINT, GAP_EXTENSION, GRID, nearest_grid_point
from allkin.align.sequences import ALPHABET, UNKNOWN
from allkin.align.strips import FORWARD, TILE, fill_profile
from allkin.core.jit import kernel
from allkin.core.thread_pool import ThreadPool


def best_score(a, b, point=FIRST_PASS_POINT):
    opening = SCORING.gap_openings[point]
    return smith_waterman(a, b, SCORING.matrices[point], opening, GAP_EXTENSION).max()


def test_matrices_have_gonnets_values():
    matrix = SCORING.matrices[FIRST_PASS_POINT]
    assert GRID[[310, 1265]].round(6).tolist() == [45, 1000]
    assert matrix[0, :2] == pytest.approx([2.884915674, -0.831436345])
    assert matrix.max() == pytest.approx(14.626311332)
    assert SCORING.gap_openings[FIRST_PASS_POINT] == pytest.approx(-20.168256231584)
    assert not SCORING.matrices[:, UNKNOWN].any()


@pytest.mark.parametrize("dtype", [np.int8, np.int16])
@seeded(25)
@given(pairs=st.lists(PAIRS, min_size=1, max_size=3), filler=st.integers(0, 70))
def test_first_pass_scores_or_saturates(dtype, pairs, filler):
    table = IntegerScoring.tightest(SCORING, dtype, 135.75)
    queries = pack(a for a, _ in pairs)
    targets = pack([b for _, b in pairs] + ["ACD"[: k % 4] for k in range(filler)])
    for lanes in table.pack(targets.lengths):
        scores = table.score(queries, targets, lanes)
        for query, lane in itertools.product(range(len(queries)), np.flatnonzero(lanes >= 0)):
            a, b = queries[query], targets[lanes[lane]]
            expected = smith_waterman(a, b, table.matrix, -table.opening, -table.extension).max()
            assert scores[query, lane] == min(expected, table.ceiling)
            assert expected >= best_score(a, b) * table.scale


def path_score(a, b, positions, point):
    score, gap_side = 0.0, None
    for x, y in positions.T:
        side = 0 if x < 0 else 1 if y < 0 else None
        if side is None:
            score += SCORING.matrices[point, a[x], b[y]]
        else:
            score += GAP_EXTENSION if side == gap_side else SCORING.gap_openings[point]
        gap_side = side
    return score


@pytest.mark.parametrize("exact", [True, False])
@seeded(80)
@given(pair=PAIRS)
def test_refinement_reports_its_path(exact, pair):
    a, b = pack(pair)[0], pack(pair)[1]
    alignment = aligner(exact).explain(a, b)
    record, positions = alignment.pair, alignment.positions
    point = nearest_grid_point(record["distance"])
    assert record["score"] == pytest.approx(path_score(a, b, positions, point))
    assert record["columns"] == positions.shape[1]
    matched = positions[:, (positions >= 0).all(axis=0)]
    assert record["identities"] == (a[matched[0]] == b[matched[1]]).sum()
    assert alignment.first_pass_score <= best_score(a, b) + 0.02
    if matched.size:
        ranges = (matched[[record["first"], record["second"]]][:, [0, -1]] + 1).ravel()
        assert ranges.tolist() == [record[end] for end in ("start1", "end1", "start2", "end2")]
    if exact:
        assert alignment.first_pass_score == pytest.approx(best_score(a, b), abs=0.02)
        if matched.size:
            assert record["score"] == pytest.approx(best_score(a, b, point), abs=0.02)


@pytest.mark.parametrize("exact", [True, False])
@seeded(40)
@given(pair=related_pairs(longest=300))
def test_checkpoints_change_nothing(exact, pair):
    a, b = pack(pair)[0], pack(pair)[1]
    whole = aligner(exact).explain(a, b)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("allkin.align.workspaces.STORED_VECTORS", 1)
        in_blocks = aligner(exact).explain(a, b)
    assert in_blocks.pair == whole.pair
    assert np.array_equal(in_blocks.positions, whole.positions)


@kernel
def sweep_forward(memory, a, b):
    coarse_pass.set_columns(memory, FORWARD, b)
    return coarse_pass.sweep(memory, FORWARD, a, len(b))


@seeded(40)
@given(pair=st.one_of(PAIRS, related_pairs(longest=280)).filter(lambda pair: pair[0]))
def test_coarse_pass_is_smith_waterman_with_gaps_on_borders(pair):
    a, b = pack(pair)[0], pack(pair)[1]
    memory = coarse_pass.CoarsePass.allocate(SCORING, 3.0, len(a), len(b))
    table = smith_waterman(
        [*a, *[UNKNOWN] * (-len(a) % TILE)],
        [UNKNOWN, *b, *[UNKNOWN] * TILE],
        memory.matrix - memory.extension,
        -memory.gap - memory.extension,
        -memory.extension,
        may_close=lambda row: row % TILE == 0,
    )
    assert sweep_forward(memory, a, b) == table[::TILE].max()


@kernel
def prefilter_reaches(memory, a, b, points):
    fill_profile(memory.profile, memory.matrix, FORWARD, b)
    return prefilter.reaches(memory, a, len(b), points)


def plain_prefilter(matrix, a, b):
    columns = [UNKNOWN, *b, *[UNKNOWN] * (2 * TILE - 1 - len(b) % TILE)]
    scores, falling, top = np.zeros(len(columns), int), 0, 0
    for row, letter in enumerate([*a, *[UNKNOWN] * (-len(a) % TILE)], 1):
        scores = np.clip(np.append(0, scores[:-1]) + matrix[letter, columns], 0, prefilter.HIGHEST)
        if row % TILE == 0:
            best = scores.reshape(-1, TILE).max(axis=1)
            jumps = [
                np.pad(best, (k, 0))[: len(best)] - cost for k, cost in enumerate(prefilter.JUMPS)
            ]
            scores = np.maximum(scores, np.maximum(np.max(jumps, axis=0), falling).repeat(TILE))
            falling = np.maximum(falling - prefilter.FURTHER_FALL, best - prefilter.FALL)
            top = max(top, best.max())
    return top


@seeded(60)
@given(pair=st.one_of(PAIRS, related_pairs(longest=60)), flank=st.sampled_from([0, 220, 470, 990]))
def test_prefilter_jumps_by_tiles(pair, flank):
    sequences = pack([pair[0], random_protein(np.random.default_rng(flank), flank) + pair[1]])
    a, b = sequences[0], sequences[1]
    memory = prefilter.Prefilter.allocate(SCORING, len(a), len(b))
    score = plain_prefilter(memory.matrix, a, b)
    assert prefilter_reaches(memory, a, b, (score + 0.5) / prefilter.SCALE) == (score > 0)
    assert prefilter_reaches(memory, a, b, (score + 1.5) / prefilter.SCALE) == (
        score == prefilter.HIGHEST
    )


def seeds_mark(seed_filter, a, b):
    """Whether some shared seed's window holds a run, cut at even columns, that scores enough."""
    groups = {x: k for k, group in enumerate(seeds.SEED_GROUPS.split()) for x in group}
    codes = {x: seed_filter._groups[k] for k, x in enumerate(ALPHABET.decode()) if x != "X"}
    handicap = sum(int((len(text) > seeds._HANDICAP_LENGTHS).sum()) for text in (a, b))

    def keys(text, shape):
        for at in range(len(text) - shape[-1]):
            if None not in (key := [groups.get(text[at + step]) for step in shape]):
                yield at, key

    def gain(i, j):
        inside = 0 <= i < len(a) and 0 <= j < len(b) and "X" not in (a[i], b[j])
        return int(seed_filter._table[codes[a[i]], codes[b[j]]]) if inside else 0

    for shape in seeds.SHAPES:
        lead = (seeds.WINDOW - shape[-1]) // 2
        for (i, left), (j, right) in itertools.product(keys(a, shape), keys(b, shape)):
            run = 0
            for column in range(seeds.WINDOW if left == right else 0):
                run = min(max(run + gain(i - lead + column, j - lead + column), 0), 255)
                if column % 2 and run >= round(seeds.WINDOW_SCORE * seeds.SCALE) + handicap:
                    return True
    return False


@seeded(25)
@given(st.lists(related_pairs(), min_size=1, max_size=3), st.lists(SEQUENCES, max_size=2))
def test_seeds_mark_what_a_plain_search_does(pairs, others):
    texts = [*itertools.chain(*pairs), *others]
    seed_filter = seeds.SeedFilter(SCORING, seeds.WINDOW_SCORE, ThreadPool(1))
    everything = itertools.product(range(len(texts)), repeat=2)
    expected = {(i, j) for i, j in everything if seeds_mark(seed_filter, texts[i], texts[j])}
    across = seed_filter.mark(pack(texts), pack(texts)).positions()
    within = seed_filter.mark(pack(texts), None).positions()
    assert set(zip(*across, strict=True)) == expected
    assert sorted(zip(*within, strict=True)) == sorted((i, j) for i, j in expected if i > j)


def test_seeds_fill_several_vectors_in_one_bucket():
    random = np.random.default_rng(1)
    ancestor = random_protein(random, 60)
    family = pack(mutate(random, ancestor, 0.03, gap_rate=0) for _ in range(150))
    first, second = (
        seeds.SeedFilter(SCORING, seeds.WINDOW_SCORE, ThreadPool(1)).mark(family, None).positions()
    )
    assert sorted(zip(second, first, strict=True)) == list(itertools.combinations(range(150), 2))
