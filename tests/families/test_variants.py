"""One exemplar stands for nearly identical sequences, whatever the project's history."""

from unittest.mock import patch

import numpy as np
import pytest
from genome_samples import ancestor, write_genomes
from store_samples import as_set
from strain_samples import diverged

import allkin
from allkin.families import update, variants
from allkin.families.variants import Variants
from allkin.protocol.runner import ThreadRunner
from allkin.store.pair_tally import PairTally
from allkin.store.release import Release

STRAINS = 9


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Genes 0 to 3 differ by one residue from the root's. Gene 4 is a distant copy of gene 0."""
    root, genomes = {gene: ancestor(gene) for gene in range(4)}, {}
    root[4] = diverged(root, 0, 0.5)[0]
    for strain in range(STRAINS):
        genes = {f"g{gene}": list(letters) for gene, letters in root.items()}
        for letters in genes.values():
            letters[10 + strain] = "S" if letters[10 + strain] == "A" else "A"
        if strain == 0:
            del genes["g1"][-1]
        genomes[f"s{strain}"] = {name: "".join(letters) for name, letters in genes.items()}
    return write_genomes(tmp_path_factory.mktemp("in"), **genomes)


def exemplar_letters(release):
    chosen = Variants.of(release).exemplars[release.proteins()["sequence"]]
    return {release.sequences_of([each]).residues.tobytes() for each in chosen}


def check_against_a_redo(release):
    with ThreadRunner(1) as runner, patch.object(Release, "earlier", return_value=None):
        resources = {"runner": runner, "memory": 1 << 28, "scratch": None}
        redone = variants.derive(release, {}, **resources)
        family = update.derive(release, {}, **resources).read("family")
    stored = release.derived(variants.NAME)
    for name in ("groups", "exemplars"):
        np.testing.assert_array_equal(stored.read(name), redone.read(name))
    live = np.unique(stored.read("exemplars")[release.proteins()["sequence"]])
    held = list(Variants.of(release).pairs.select(live, live))
    assert as_set(held) == as_set(release.select_pairs(live, live))
    assert sum(map(len, held)) == len(as_set(held))
    matched = set(zip(family, release.family, strict=True))
    assert len(matched) == len(set(family)) == len(set(release.family))
    pairs, tally = allkin.Results(release.folder).pairs(), PairTally.of(release)
    assert tally.counts["pairs"] == len(pairs["score"])
    edges = [*tally.score_edges, np.inf]
    assert tally.scores.tolist() == np.histogram(pairs["score"], edges)[0].tolist()


def test_a_sequence_of_another_length_or_far_away_stands_for_itself(files, tmp_path):
    release = allkin.run(files, tmp_path, threads=1, skip="orthologs").release
    found = Variants.of(release)
    exemplars, sizes = np.unique(found.exemplars, return_counts=True)
    assert sorted(sizes) == [1, STRAINS - 1, *[STRAINS] * 4]
    assert as_set(found.pairs.scan()) == as_set(release.select_pairs(exemplars, exemplars))
    family = release.family[release.find_protein("s0", "g1")]
    assert np.count_nonzero(release.family == family) == STRAINS


def test_changes_give_what_a_redo_does(files, tmp_path):
    options = {"threads": 1, "skip": "orthologs"}
    whole = allkin.run(files, tmp_path / "whole", **options).release
    for some in (files[6:], files[4:6], files[2:4], files[:2]):
        check_against_a_redo(release := allkin.run(some, tmp_path / "fed", **options).release)
    assert exemplar_letters(release) == exemplar_letters(whole)
    while len(release.genomes) > 4:
        exemplar = Variants.of(release).exemplars[release.proteins()["sequence"][0]]
        owner = release.genome_of(release.copies(exemplar)[0]).name
        check_against_a_redo(release := allkin.remove(release.folder, owner, **options).release)


def test_a_search_finds_every_variant(files, tmp_path):
    release = allkin.run(files, tmp_path, threads=1, skip="orthologs").release
    query = {"q": release.protein_letters(release.find_protein("s3", "g2")).decode()}
    with patch("allkin.query.search.BRIDGES", 0):
        found = allkin.search(tmp_path, query, threads=1).homologs()
    assert found["protein2"].tolist() == ["g2"] * STRAINS
