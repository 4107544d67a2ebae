"""Each kernel beside a scalar recurrence."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import (
    PAIRS,
    SCORING,
    aligner,
    pack,
    random_protein,
    related_pairs,
    seeded,
    smith_waterman,
)

from allkin.align import coarse_pass, outline, prefilter
from allkin.align.first_pass import IntegerScoring
from allkin.align.region import RUN
from allkin.align.scoring import FIRST_PASS_POINT, GAP_EXTENSION, GRID, nearest_grid_point
from allkin.align.sequences import UNKNOWN
from allkin.align.strips import TILE, byte_matrices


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
    assert alignment.first_pass_score <= best_score(a, b) * 1.01 + 0.5  # rounded in 16 bits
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
        patch.setattr("allkin.align.cascade.STORED_VECTORS", 1)
        in_blocks = aligner(exact).explain(a, b)
    assert in_blocks.pair == whole.pair
    assert np.array_equal(in_blocks.positions, whole.positions)


def plain_coarse_pass(matrix, a, b):
    """The best score, and that of the paths that arrive at each border and column."""
    inside, left, right, down = (
        coarse_pass.INSIDE,
        coarse_pass.LEFT,
        coarse_pass.RIGHT,
        coarse_pass.DOWN,
    )
    further, tiles = coarse_pass.FURTHER, -(-len(b) // TILE) + 1
    columns = np.array([UNKNOWN, *b, *[UNKNOWN] * (tiles * TILE - 1 - len(b))])
    apart = np.subtract.outer(np.arange(tiles), np.arange(tiles))  # [to, from]
    costs = np.select(
        [apart > 0, apart == 0, apart == -1], [right + (apart - 1) * further, inside, left], 9999
    )
    scores, falling, arrivals, gains = np.zeros(len(columns), int), np.full(tiles, -9999), [], []
    for letters in np.reshape([*a, *[UNKNOWN] * (-len(a) % TILE)], (-1, TILE)):
        gain = np.zeros_like(scores)
        for letter in letters:
            gain = np.append(0, gain[:-1]) + matrix[letter, columns]
        scores = np.pad(scores, (TILE, 0))[:-TILE] + gain
        arrivals.append(scores)
        gains.append(gain)
        best = scores.reshape(-1, TILE).max(axis=1)
        levels = np.maximum((best - costs).max(axis=1), np.maximum(falling, 0))
        scores, falling = (
            np.maximum(scores, levels.repeat(TILE)),
            np.maximum(falling - further, best - down),
        )
    top, through = np.max(arrivals), []
    leaving, falling = np.zeros(len(columns), int), np.full(tiles, -9999)
    for arriving, gain in zip(arrivals[::-1], gains[::-1], strict=True):
        entering = leaving.reshape(-1, TILE).max(axis=1)
        jumps = np.maximum((entering - costs.T).max(axis=1), np.maximum(falling, 0))
        rest, falling = (
            np.maximum(leaving, jumps.repeat(TILE)),
            np.maximum(falling - further, entering - down),
        )
        through.append(arriving + rest)
        leaving = np.pad(rest + gain, (0, TILE))[TILE:]
    return top, through[::-1]


def outlined(sequences, margin):
    """The coarse score of two sequences, and their outline as a set of (strip, diagonal)."""
    matrices = byte_matrices(SCORING.matrices[[FIRST_PASS_POINT] * 2] * coarse_pass.SCALE)
    runs, work = (
        np.empty(4 * len(sequences[0]) + 32, RUN),
        outline.Outliner.allocate(*sequences.lengths),
    )
    starts, scores = outline.outline_pairs(
        work, (sequences.residues, sequences.offsets), np.array([[0, 1]], np.int32), matrices,
        np.ones(1, np.int64), outline.Margins(0.0, 0.0, margin, 0.0, 0.0, 0.0), runs,
    )  # fmt: skip
    cells = {
        (strip, k) for strip, low, high in runs[: starts[1]].tolist() for k in range(low, high + 1)
    }
    return scores[0] * coarse_pass.SCALE, cells, matrices[0].astype(int)


@seeded(40)
@given(pair=related_pairs(longest=280).filter(all), flank=st.sampled_from([0, 220, 470, 1100]))
def test_outline_holds_the_good_paths_of_the_coarse_pass(pair, flank):
    sequences = pack([pair[0], random_protein(np.random.default_rng(flank), flank) + pair[1]])
    score, cells, matrix = outlined(sequences, 20.0)
    top, through = plain_coarse_pass(matrix, sequences[0], sequences[1])
    assert score == top
    good = {
        (strip, int(column) - TILE)
        for strip, scores in enumerate(through)
        for column in np.flatnonzero(scores >= max(top - 20 * coarse_pass.SCALE, 1))
    }
    assert good <= cells
    near = {
        (strip + k, at + k * TILE + side)
        for strip, at in good
        for k in (-1, 0, 1)
        for side in range(-7, 8)
    }
    assert cells <= near


def test_paths_and_gaps_cross_from_panel_to_panel():
    random = np.random.default_rng(5)
    text, insert, flank = (random_protein(random, length) for length in (1300, 90, 300))
    sequences = pack([text, flank + text[:680] + insert + text[680:] + flank * 2])
    score, cells, matrix = outlined(sequences, 20.0)
    assert score == plain_coarse_pass(matrix, sequences[0], sequences[1])[0]
    assert {(k, k * TILE + 300 + 90 * (k >= 680 // TILE)) for k in range(162)} <= cells


def test_outline_of_a_matrix_that_is_stored_in_blocks_and_outgrows_16_bits():
    random = np.random.default_rng(7)
    text, insert = random_protein(random, 12_000), random_protein(random, 500)
    score, cells, matrix = outlined(pack([text, text[:9000] + insert + text[9000:]]), 20.0)
    residues = pack([text])[0]
    gap = coarse_pass.RIGHT + coarse_pass.FURTHER * (len(insert) // TILE)
    assert score == pytest.approx(matrix[residues, residues].sum() - gap, rel=0.002)
    assert {(strip, strip * TILE + 500 * (strip >= 9000 // TILE)) for strip in range(1500)} <= cells
    assert len(cells) < 1600


def plain_prefilter(matrix, limits, a, b):
    columns = [UNKNOWN, *b, *[UNKNOWN] * (2 * TILE - 1 - len(b) % TILE)]
    profile = matrix[:, columns].astype(int)
    for letter, limit in enumerate(limits):
        sums = np.convolve(profile[letter].reshape(-1, TILE).sum(axis=1), np.ones(8, int))[3:-4]
        profile[letter] -= (
            np.clip((sums - limit) // 8, 0, 127)[:, None] + np.arange(TILE)
        ).ravel() // 8
    scores, falling, top = np.zeros(len(columns), int), 0, 0
    for row, letter in enumerate([*a, *[UNKNOWN] * (-len(a) % TILE)], 1):
        scores = np.clip(np.append(0, scores[:-1]) + profile[letter], 0, prefilter.HIGHEST)
        if row % TILE == 0:
            best = scores.reshape(-1, TILE).max(axis=1)
            jumps = [
                np.pad(best, (k, 0))[: len(best)] - cost for k, cost in enumerate(prefilter.JUMPS)
            ]
            scores = np.maximum(scores, np.maximum(np.max(jumps, axis=0), falling).repeat(TILE))
            falling = np.maximum(falling - prefilter.FURTHER_FALL, best - prefilter.FALL)
            top = max(top, best.max())
    return top


@pytest.mark.parametrize("corrected", [False, True])
@seeded(40)
@given(pair=st.one_of(PAIRS, related_pairs(longest=60)), flank=st.sampled_from([0, 220, 470, 990]))
def test_prefilter_jumps_by_tiles(corrected, pair, flank):
    sequences = pack([pair[0], random_protein(np.random.default_rng(flank), flank) + pair[1]])
    memory = prefilter.Prefilter.allocate(SCORING, corrected, *sequences.lengths)
    score = plain_prefilter(memory.matrix, memory.limits, sequences[0], sequences[1])

    def reaches(units):
        packed, listed = (sequences.residues, sequences.offsets), np.array([[0, 1]], np.int32)
        return prefilter.prefilter_pairs(memory, packed, listed, units / prefilter.SCALE)[0]

    assert reaches(score + 0.5) == (score > 0)
    assert reaches(score + 1.5) == (score == prefilter.HIGHEST)
