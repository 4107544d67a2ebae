"""The whole pair rule, beside pyopa, and the same from every engine and CPU."""

import hashlib
import os
import platform
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import oracles
import pytest
from oracles import SCORING, mutate, pack, random_protein

from allkin.align.scoring import GRID, nearest_grid_point
from allkin.core.jit import CPU_FEATURES

aligner = partial(oracles.aligner, keep_biased=True)
x86_only = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")


def family_pairs(count, seed):
    random = np.random.default_rng(seed)
    for rate in np.linspace(0, 0.8, count):
        text = random_protein(random, random.integers(60, 300))
        flanks = [random_protein(random, random.integers(0, 60)) for _ in range(2)]
        yield text, flanks[0] + mutate(random, text, rate, gap_rate=rate / 25) + flanks[1]


def mixed_sequences():
    return pack(text for pair in family_pairs(60, 2) for text in pair)


def in_order(pairs):
    return np.sort(pairs, order=["first", "second"])


def omas_rule(pyopa, environments, a, b):
    """Score, distance, variance and ranges by Darwin's loop, on pyopa's alignments."""
    estimator = pyopa.MutipleAlEnv(environments["environments"], environments["log_pam1"])
    a, b = pyopa.Sequence(a), pyopa.Sequence(b)

    def align(point):
        environment = environments["environments"][point]
        _, end1, end2, start1, start2 = pyopa.align_double(a, b, environment, False, False, True)
        estimate = estimator.estimate_pam(*pyopa.align_strings(a, b, environment))
        return *estimate, (start1 + 1, end1 + 1, start2 + 1, end2 + 1), point

    starts = (35, 49, 71, 98, 115, 133, 152, 174, 200, 229, 262, 300)
    best = max((align(nearest_grid_point(start)) for start in starts), key=lambda each: each[0])
    while nearest_grid_point(best[1]) != best[4]:
        best = align(nearest_grid_point(best[1]))
    return best[:4]


def test_exact_rule_is_omas():
    pyopa = pytest.importorskip("pyopa", reason="pyopa has no wheel for this CPU or Python")
    environments, pairs = pyopa.load_default_environments(), list(family_pairs(40, 1))
    assert [each.pam for each in environments["environments"]] == pytest.approx(GRID)
    usual = threading.stack_size(1 << 28)  # pyopa keeps its matrices on the stack
    try:
        with ThreadPoolExecutor(1) as pool:
            expected = list(pool.map(lambda pair: omas_rule(pyopa, environments, *pair), pairs))
    finally:
        threading.stack_size(usual)
    for pair, (score, distance, variance, ranges) in zip(pairs, expected, strict=True):
        record = aligner(True).explain(pack(pair)[0], pack(pair)[1]).pair
        ours = [record[end] for end in ("start1", "end1", "start2", "end2")]
        assert (*ours[2 * record["first"] :], *ours[: 2 * record["first"]]) == ranges
        assert (record["score"], record["distance"]) == pytest.approx((score, distance), rel=1e-6)
        assert record["variance"] == pytest.approx(variance, rel=1e-3)
        span = min(ranges[1] - ranges[0], ranges[3] - ranges[2]) + 1
        assert record["kept"] == (score >= 181 and span >= max(30, 0.3 * min(map(len, pair))))


def test_quick_rule_agrees_with_the_exact_one():
    sequences = mixed_sequences()
    exact, quick = (aligner(mode).search(sequences, None).pairs for mode in (True, False))
    exact, quick = in_order(exact[exact["kept"]]), in_order(quick[quick["kept"]])
    assert len(exact) > 45
    assert quick[["first", "second"]].tolist() == exact[["first", "second"]].tolist()
    assert np.isclose(quick["score"], exact["score"], atol=0.1).mean() > 0.95


@pytest.mark.parametrize("exact", [True, False])
def test_a_pair_does_not_depend_on_its_company(exact):
    sequences = mixed_sequences()
    together = aligner(exact).search(sequences, None).pairs
    odd, even = (sequences.take(np.arange(len(sequences))[start::-2]) for start in (-1, -2))
    parts = [
        aligner(exact).search(*sides).pairs for sides in ((odd, even), (odd, None), (even, None))
    ]
    apart = np.concatenate(parts)
    for pairs in (together, apart):
        twins = pairs["identities"] == sequences.lengths[pairs["second"]]  # either may be first
        pairs[["first", "second"]][twins] = (0, 0)
    assert sorted(apart.tolist()) == sorted(together.tolist())


@x86_only
@pytest.mark.parametrize("exact", [True, False])
def test_parasail_gives_the_same_pairs(exact):
    sequences = mixed_sequences().followed_by(pack(["W" * 400, "W" * 300]))
    numba, parasail = (
        aligner(exact, name).search(sequences, None) for name in ("numba", "parasail")
    )
    assert parasail.work["first_pass_cells"]
    assert np.array_equal(in_order(parasail.pairs), in_order(numba.pairs))


@pytest.mark.parametrize(("exact", "length"), [(True, 7000), (False, 7000), (False, 30_000)])
def test_scores_past_the_integer_range_are_whole(exact, length):
    text = "W" * length if exact else random_protein(np.random.default_rng(3), length)
    sequences = pack([text])
    (pair,) = aligner(exact).align(sequences, np.array([0]), np.array([0])).pairs
    assert pair["score"] == pytest.approx(SCORING.self_scores(sequences)[0])
    assert (pair["start1"], pair["end1"], pair["identities"]) == (1, length, length)


@pytest.mark.parametrize("length", [1000, 6000, 17_000])
def test_long_simple_proteins_pair_with_themselves(length):
    text = "".join(np.random.default_rng(3).choice(list("SSSTTA"), length))
    sequences = pack([text])
    (pair,) = aligner(False).align(sequences, np.array([0]), np.array([0])).pairs
    assert pair["score"] == pytest.approx(SCORING.self_scores(sequences)[0])


@pytest.mark.parametrize("exact", [True, False])
def test_one_gap_may_follow_another(exact):
    random = np.random.default_rng(4)
    head, tail = random_protein(random, 80), random_protein(random, 80)
    sequences = pack([head + "W" * 20 + tail, head + "P" * 24 + tail])
    (pair,) = aligner(exact).search(sequences, None).pairs
    assert (pair["gap_openings"], pair["identities"], pair["columns"]) == (2, 160, 204)


def test_quick_rule_chains_runs_as_the_exact_one_does():
    """At a short distance it pays to join runs by long gaps, and the longer span is kept."""
    random = np.random.default_rng(6)

    def run():
        return "".join(random.choice(list("N" * 24 + "KDSIY"), random.integers(30, 70)))

    def protein():
        return "".join(random_protein(random, random.integers(60, 140)) + run() for _ in range(3))

    sequences = pack(protein() for _ in range(50))
    exact, quick = (
        in_order(aligner(mode).align(sequences, *np.triu_indices(50, 1)).pairs)
        for mode in (True, False)
    )
    assert exact["kept"].sum() > 1000
    assert quick["kept"][exact["kept"]].mean() > 0.995
    assert np.isclose(quick["score"], exact["score"], atol=0.1).mean() > 0.7


def digest():
    sequences = mixed_sequences()
    found = [in_order(aligner(exact).search(sequences, None).pairs) for exact in (True, False)]
    return hashlib.sha256(np.concatenate(found).tobytes()).hexdigest()


@x86_only
def test_cpus_with_narrower_vectors_give_the_same_bytes():
    features = {"x86-64": "+sse2"}
    if "+avx2" in CPU_FEATURES:
        features["x86-64-v3"] = "+sse2,+ssse3,+avx,+avx2"
    paths = os.pathsep.join(map(str, Path(__file__).parents[:2]))
    processes = [
        subprocess.Popen(
            [sys.executable, "-c", "import test_rule; print(test_rule.digest())"],
            env=os.environ
            | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": flags, "PYTHONPATH": paths},
            stdout=subprocess.PIPE,
            text=True,
        )
        for name, flags in features.items()
    ]
    assert {process.communicate()[0].strip() for process in processes} == {digest()}


def test_rounding_does_not_swap_the_rival_paths_of_strong_pairs(monkeypatch):
    random = np.random.default_rng(11)
    texts = [random_protein(random, 800) for _ in range(12)]
    sequences = pack([*texts, *(mutate(random, text, 0.25, gap_rate=0.03) for text in texts)])
    sides = np.arange(24, dtype=np.int32).reshape(2, -1)
    scores = aligner(False).align(sequences, *sides).pairs["score"]
    monkeypatch.setattr("allkin.align.cascade._NARROW_ROWS", 0)  # all in 32 bits
    assert scores.min() > 3000
    assert scores.tolist() == aligner(False).align(sequences, *sides).pairs["score"].tolist()
