"""Families whose graph does not fit in memory, or is spread over workers."""

from unittest import mock

import numpy as np
import pytest
from family_samples import partition, planted_project
from toy import toy_workers

from allkin.families.settings import FamilySettings
from allkin.families.update import update_families
from allkin.families.weights import _weigh_stored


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


def test_copies_share_a_family_only_if_their_sequence_matches_itself():
    proteins, lengths, pairs = planted_project(2)
    own = pairs[pairs["first"] == pairs["second"]]
    found = update(proteins, lengths, own, FamilySettings(normalise=True))
    assert partition(proteins["id"], found.family) == partition(
        proteins["id"], proteins["sequence"]
    )
    assert (np.diff(np.bincount(found.family)[1:]) <= 0).all()
    assert update(proteins, lengths, own[:0], FamilySettings()).counts()["singletons"] == len(
        proteins
    )
