"""Families from pairs, and from one release to the next."""

from dataclasses import replace

import numpy as np
import pytest
from family_samples import partition, planted_project

from allkin.families.lineage import number_families
from allkin.families.record import Previous
from allkin.families.settings import FamilySettings
from allkin.families.update import update_families

DEFAULTS = FamilySettings()


def update(proteins, lengths, pairs, settings=DEFAULTS, previous=None, **resources):
    def scan(columns):
        return (chunk[list(columns)] for chunk in np.array_split(pairs, 7))

    resources = {"threads": 1, "memory": 1 << 30, "scratch": None} | resources
    return update_families(proteins, lengths, scan, settings, previous, **resources)


def previous_of(family, sequences, digests=(), last_number=None):
    sequence_family = np.zeros(max(sequences) + 1, np.int32)
    sequence_family[sequences] = family
    last_number = last_number or max(family)
    digests = np.array(digests, np.int64)
    return Previous(sequence_family, np.bincount(family), last_number, DEFAULTS.inflation, digests)


@pytest.mark.parametrize("settings", [DEFAULTS, FamilySettings("bit-ratio", normalise=True)])
def test_order_of_pairs_and_memory_change_nothing(settings, tmp_path):
    proteins, lengths, pairs = planted_project(1)
    expected = update(proteins, lengths, pairs, settings)
    turned = np.random.default_rng(1).permutation(pairs)
    turned["first"], turned["second"] = turned["second"].copy(), turned["first"].copy()
    found = update(proteins, lengths, turned, settings, memory=20_000, scratch=tmp_path, threads=2)
    assert expected.components_clustered > 5
    assert found.family.tolist() == expected.family.tolist()
    assert found.digests.tolist() == expected.digests.tolist()
    assert not list(tmp_path.iterdir())


def test_without_pairs_only_identical_sequences_share_a_family():
    proteins, lengths, pairs = planted_project(2)
    found = update(proteins, lengths, pairs[:0], FamilySettings(normalise=True))
    assert partition(proteins["id"], found.family) == partition(
        proteins["id"], proteins["sequence"]
    )
    assert (np.diff(np.bincount(found.family)[1:]) <= 0).all()


def test_biased_pairs_join_families_only_on_request():
    proteins, lengths, pairs = planted_project(3, copies=0)
    plain = update(proteins, lengths, pairs).family
    pairs["biased"] = True
    assert update(proteins, lengths, pairs).counts()["singletons"] == len(proteins)
    assert (update(proteins, lengths, pairs, FamilySettings(biased=True)).family == plain).all()


def test_pairs_of_removed_proteins_link_nothing():
    proteins, lengths, pairs = planted_project(4, copies=0)
    pairs = pairs[:2]
    pairs["first"], pairs["second"] = [0, 0], [1, 2]
    assert update(proteins[:3], lengths, pairs).family.tolist() == [1, 1, 1]
    assert update(proteins[1:3], lengths, pairs).family.tolist() == [1, 2]


@pytest.mark.parametrize("change", ["score", "pair", "copy", "removal"])
def test_only_the_changed_component_is_clustered_again(change):
    proteins, lengths, pairs = planted_project(5, copies=0)
    before = update(proteins, lengths, pairs)
    previous = previous_of(before.family, proteins["sequence"], before.digests)
    again = update(proteins, lengths, pairs, previous=previous)
    assert (again.components_clustered, len(again.changes)) == (0, 0)
    assert (again.family == before.family).all()

    if change == "score":
        pairs["score"][0] = 140
    elif change == "pair":
        pairs = pairs[1:]
    elif change == "copy":
        proteins = np.concatenate((proteins, proteins[pairs["first"][:1]]))
    else:
        proteins = np.delete(proteins, pairs["first"][0])
    after, afresh = (update(proteins, lengths, pairs, previous=p) for p in (previous, None))
    assert after.components_clustered == (2 if change == "removal" else 1)  # it was a bridge
    assert after.components_reused == before.components_clustered - 1
    rows = range(len(proteins))
    assert partition(rows, after.family) == partition(rows, afresh.family)


def test_another_inflation_reuses_nothing():
    proteins, lengths, pairs = planted_project(6)
    before = update(proteins, lengths, pairs)
    previous = previous_of(before.family, proteins["sequence"], before.digests)
    after = update(proteins, lengths, pairs, replace(DEFAULTS, inflation=1.2), previous)
    assert after.components_reused == 0
    assert after.counts()["families"] < before.counts()["families"]


def test_numbers_follow_the_larger_part_and_are_never_used_again():
    previous = previous_of([1, 1, 1, 2, 3, 3, 4, 5, 5], range(9), last_number=8)
    sequences = np.array([0, 1, 2, 3, 4, 5, 7, 8, 9, 10])
    labels = np.array([70, 60, 60, 50, 50, 50, 40, 40, 40, 30])
    family, changes = number_families(labels, sequences, previous)
    assert family.tolist() == [9, 1, 1, 3, 3, 3, 5, 5, 5, 10]
    assert changes.tolist() == [
        (b"merge", 2, 3, 1),
        (b"merge", 3, 3, 2),
        (b"removed", 4, 0, 1),
        (b"split", 1, 1, 2),
        (b"split", 1, 9, 1),
    ]


def test_a_family_whose_larger_part_is_absorbed_keeps_its_number_in_the_rest():
    previous = previous_of([1, 1, 1, 2, 2, 2], range(6))
    family, changes = number_families(np.array([0, 0, 0, 0, 0, 1]), np.arange(6), previous)
    assert family.tolist() == [1, 1, 1, 1, 1, 2]
    assert {(b"merge", 2, 1, 2), (b"split", 2, 1, 2)} < set(changes.tolist())
