"""Matches of composition or period alone are left out, and homologs that are simple are not."""

import numpy as np
import pytest
from oracles import aligner, mutate, pack, random_protein


def drawn(random, letters, length):
    return "".join(random.choice(list(letters), length))


def collagen(random, length=600):
    x, y = (drawn(random, letters, length // 3) for letters in ("PPPPAELFSKDQ", "PPPPPAKRQSTD"))
    return "".join(f"G{one}{other}" for one, other in zip(x, y, strict=True))


def redrawn(random, text, other, rate):
    """`text`, with a share of its letters taken from another of the same kind."""
    return "".join(y if random.random() < rate else x for x, y in zip(text, other, strict=True))


KINDS = {
    "runs": lambda random: drawn(random, "NNNKKQ", 400),
    "asparagine": lambda random: drawn(random, "N" * 18 + "KDSIYT", 400),
    "mucin": lambda random: drawn(random, "TTTTTTSSSPPAVE", 500),
    "collagen": collagen,
}


def pairs_of(texts, exact, keep_biased):
    return aligner(exact, keep_biased=keep_biased).search(pack(texts), None).pairs


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_unrelated_simple_proteins_are_flagged_or_left_out(kind, exact):
    random = np.random.default_rng(1)
    texts = [KINDS[kind](random) for _ in range(6)]
    flagged = pairs_of(texts, exact, keep_biased=True)
    assert flagged[["kept", "biased"]].tolist() == [(True, True)] * 15
    assert len(pairs_of(texts, exact, keep_biased=False)) == 0


@pytest.mark.parametrize("rate", [0.03, 0.25])
@pytest.mark.parametrize("kind", KINDS)
def test_simple_orthologs_are_found(kind, rate):
    random = np.random.default_rng(2)
    for _ in range(5):
        text = KINDS[kind](random)
        texts = text, redrawn(random, text, KINDS[kind](random), rate)
        assert pairs_of(texts, False, False)[["kept", "biased"]].tolist() == [(True, False)]


@pytest.mark.parametrize("run", ["N", "Q", "NNNKKQ", "SSSTTP"])
def test_a_domain_beside_a_long_run_is_found(run):
    random = np.random.default_rng(3)
    for _ in range(5):
        domain = random_protein(random, 90)
        texts = [
            drawn(random, run, before) + copy + drawn(random, run, after)
            for copy, before, after in ((domain, 300, 200), (mutate(random, domain, 0.4), 350, 170))
        ]
        assert pairs_of(texts, False, False)[["kept", "biased"]].tolist() == [(True, False)]


def test_a_simple_sequence_keeps_its_pair_with_itself():
    alone = np.zeros(1, np.int32)
    (pair,) = aligner(False, keep_biased=False).align(pack(["Q" * 200]), alone, alone).pairs
    assert pair[["kept", "biased"]].tolist() == (True, False)


def test_explain_aligns_a_pair_that_is_left_out():
    random = np.random.default_rng(4)
    sequences = pack(KINDS["runs"](random) for _ in range(2))
    pair = aligner(False, keep_biased=False).explain(sequences[0], sequences[1]).pair
    assert pair[["kept", "biased"]].tolist() == (True, True)


def test_a_weak_pair_that_a_slight_correction_makes_biased_is_stored_but_not_kept():
    random = np.random.default_rng(5)
    ancestors = [drawn(random, "ACDEFGHIKLMNPQRSTVYLLAVIG", 130) for _ in range(150)]
    others = [drawn(random, "ACDEFGHIKLMNPQRSTVYLLAVIG", 130) for _ in ancestors]
    copies = [redrawn(random, *texts, 0.72) for texts in zip(ancestors, others, strict=True)]
    first = np.arange(len(ancestors), dtype=np.int32)
    sequences = pack([*ancestors, *copies])
    pairs = aligner(False, keep_biased=False).align(sequences, first, first + len(first)).pairs
    biased = pairs[pairs["biased"]]
    assert len(biased) > 0
    assert not biased["kept"].any()
