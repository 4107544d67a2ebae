"""What `fast` does not search or test, and that it finds the pairs all the same."""

import numpy as np
import pytest
from genome_samples import table, write_genomes
from oracles import mutate, pack, random_protein

import allkin
from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.master.followers import find_leaders
from allkin.protocol.alignment import Memberships
from allkin.worker.places import BLOCK, LEAST_OVERLAP, places_of


def named_pairs(folder):
    return sorted(row[:4] for row in table(folder))


@pytest.mark.parametrize("seed", range(5))
def test_places_meet_where_ranges_overlap(seed):
    random = np.random.default_rng(seed)
    clusters = random.integers(0, 30, 150).astype(np.int32)
    ranges = np.sort(random.integers(1, 700, (150, 2))).astype(np.uint16)
    ranges[:5] = 1, 2**16 - 1
    numbers, places = places_of(Memberships(clusters, np.arange(150), ranges, 0))
    own = places[numbers]
    together = (own["first"][:, None] <= numbers) & (numbers < own["stop"][:, None])
    assert np.array_equal(together, clusters[:, None] == clusters)
    meet = (own["low"][:, None] <= own["high"]) & (own["low"] <= own["high"][:, None])
    starts, ends = ranges.astype(int).T
    overlap = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts) + 1
    assert meet[together & (overlap > LEAST_OVERLAP)].all()
    assert not meet[together & (overlap < -BLOCK)].any()


def test_members_on_different_domains_are_not_tested(tmp_path):
    random = np.random.default_rng(1)
    left, middle, right = (random_protein(random, 150) for _ in range(3))
    parts = {
        f"{name}{k}": mutate(random, domain, 0.25, gap_rate=0)
        for name, domain in (("left", left), ("right", right))
        for k in range(4)
    }
    first, later = write_genomes(tmp_path, a={"fused": left + middle + right}, b=parts)
    allkin.run([first], tmp_path / "project")
    stages = allkin.run([later], tmp_path / "project").release.manifest.stages
    assert len(named_pairs(tmp_path / "project")) == 8 + 2 * 6
    assert stages["pair"].get("tested", 0) == 0


def test_a_leader_is_an_earlier_live_near_copy():
    random = np.random.default_rng(2)
    text = random_protein(random, 200).replace("W", "A")
    near, far = text[:50] + "W" * 8 + text[58:], text[:50] + "W" * 9 + text[59:]
    sequences = pack([text, near, text + "A", far, "W" + text[1:], "MKV", "MKV"])
    alive = np.ones(7, bool)
    assert find_leaders(sequences, alive).tolist()[:4] == [0, 0, 2, 3]
    assert find_leaders(sequences, alive).tolist()[5:] == [5, 6]
    alive[0] = False
    assert find_leaders(sequences, alive).tolist()[:4] == [0, 1, 2, 1]


def test_followers_get_their_leaders_pairs_in_any_history(tmp_path):
    random = np.random.default_rng(3)
    domains = [random_protein(random, 90) for _ in range(4)]

    def proteome():
        texts = ("".join(random.choice(domains, 1 + k % 2, replace=False)) for k in range(8))
        return {f"p{k}": mutate(random, text, 0.15) for k, text in enumerate(texts)}

    def strain(genome):
        return {name: mutate(random, text, 0.02, gap_rate=0) for name, text in genome.items()}

    one, other = proteome(), proteome()
    genomes = {"a": one, "b": strain(one), "c": other, "d": strain(one), "e": strain(other)}
    paths = write_genomes(tmp_path, **genomes)
    allkin.run(paths, tmp_path / "all", method="exhaustive")
    expected = named_pairs(tmp_path / "all")

    stages = allkin.run(paths, tmp_path / "once", batch_residues=600).release.manifest.stages
    assert named_pairs(tmp_path / "once") == expected
    assert stages["pair"]["pairs"] > 3 * stages["assign"]["pairs"]

    for path in paths:
        release = allkin.run([path], tmp_path / "stepwise").release
    assert named_pairs(tmp_path / "stepwise") == expected
    members = np.concatenate(list(release.scan_members()))[["cluster", "sequence"]].tolist()
    assert len(members) == len(set(members))

    allkin.run(paths[:2], tmp_path / "bereft")
    allkin.remove(tmp_path / "bereft", ["a"])
    allkin.run(paths[2:], tmp_path / "bereft")
    assert named_pairs(tmp_path / "bereft") == [row for row in expected if row[0] != "a"]


def test_a_rejected_pair_is_not_aligned_again():
    random = np.random.default_rng(4)
    simple = ["".join(random.choice(list("QQQNST"), 300)) for _ in range(2)]
    text = random_protein(random, 100)
    aligner = Aligner(Scoring.gonnet(), PairRule(first_pass_score=30.0), exact=False)
    sides = np.array([[0, 2], [1, 3]], np.int32)
    before = aligner.align(pack([*simple, text, mutate(random, text, 0.2)]), *sides)
    after = aligner.align(pack([text, mutate(random, text, 0.2), *simple]), *sides)
    assert (before.work["left_out_biased"], after.work["left_out_biased"]) == (1, 0)
    assert (before.pairs["second"].tolist(), after.work["refined"]) in (([2], 1), ([3], 1))
    assert len(after.pairs) == 1
