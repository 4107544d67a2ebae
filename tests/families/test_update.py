"""Families whose graph does not fit in memory, or is spread over workers."""

from unittest import mock

import numpy as np
import pytest
from family_samples import partition, planted_project
from toy import toy_workers

from allkin.align.pairs import PAIR
from allkin.families.settings import FamilySettings
from allkin.families.update import update_families
from allkin.families.weights import _weigh_stored
from allkin.store.proteomes import LIVE_PROTEIN


def update(proteins, lengths, pairs, settings, **resources):
    resources = {"threads": 1, "memory": 1 << 30} | resources
    chunks = np.array_split(pairs, 7)
    return update_families(proteins, lengths, lambda _: iter(chunks), settings, None, **resources)


@pytest.mark.parametrize("weight", ["relative", "bit-ratio", "bits"])
def test_a_component_larger_than_memory_and_workers_change_nothing(weight, tmp_path, monkeypatch):
    proteins, lengths, pairs = planted_project(7)
    settings = FamilySettings(weight, normalise=weight == "bits")
    expected = update(proteins, lengths, pairs, settings)
    monkeypatch.setattr("allkin.families.resources._LEAST_REMOTE_ROOM", 1)
    with toy_workers(tmp_path, threads=2) as workers:
        resources = {"memory": 30_000, "scratch": tmp_path, "workers": workers}
        with mock.patch("allkin.families.weights._weigh_stored", wraps=_weigh_stored) as stored:
            found = update(proteins, lengths, pairs, settings, **resources)
    assert stored.called
    assert found.family.tolist() == expected.family.tolist()
    assert found.digests.tolist() == expected.digests.tolist()


def test_copies_with_no_pair_share_a_family_unless_they_are_mostly_x():
    proteins, lengths, pairs = planted_project(2)
    blank = proteins["sequence"][-1]
    self_scores = np.where(np.arange(len(lengths)) == blank, 30.0, 12.0 * lengths)
    found = update(proteins, lengths, pairs[:0], FamilySettings(), self_scores=self_scores)
    expected = np.where(proteins["sequence"] == blank, -proteins["id"] - 1, proteins["sequence"])
    assert partition(proteins["id"], found.family) == partition(proteins["id"], expected)


@pytest.mark.parametrize("memory", [1 << 30, 1000])
def test_a_fused_gene_does_not_unite_two_families(memory, tmp_path):
    """Three genomes have x and y, and the fourth one gene of both."""
    proteins = np.array([(k, k // 2, k) for k in range(7)], LIVE_PROTEIN)
    ends = [(a, b) for b in range(7) for a in range(b) if b == 6 or a % 2 == b % 2]
    pairs = np.zeros(len(ends), PAIR)
    (pairs["first"], pairs["second"]), pairs["score"] = np.transpose(ends), 900
    lengths, settings = np.array([300, 200] * 3 + [500]), FamilySettings(inflation=1.2)
    found = update(proteins, lengths, pairs, settings, memory=memory, scratch=tmp_path)
    assert found.family.tolist() == [1, 2, 1, 2, 1, 2, 1]
