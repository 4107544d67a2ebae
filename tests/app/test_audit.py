import json
import random
import shutil
from itertools import compress

import numpy as np
import pytest
from scipy.stats import chi2

import allkin
from allkin.align.pairs import PAIR
from allkin.api.audit import sampling, search
from allkin.api.audit.sampling import draw_sample, estimate_recall
from allkin.store.audits import Audit
from allkin.store.release import Release


def test_an_exhaustive_project_misses_nothing(project, tmp_path):
    outcome = allkin.audit(shutil.copytree(project, tmp_path / "copy"))
    assert (outcome.recall_low, outcome.recall, outcome.recall_high) == (1, 1, 1)
    assert (outcome.missed, outcome.sampled_sequences) == ([], outcome.sequences)


def test_missed_pairs_count_with_their_copies(lossy_project, command):
    status, out, _ = command("audit", lossy_project, "--json")
    outcome = json.loads(out)
    (missed,) = outcome["missed"]
    assert status == 0
    assert {missed["protein1"], missed["protein2"], missed["protein_pairs"]} == {"ab", "b", 2}
    assert (outcome["recall"], outcome["checked_pairs"]) == (0.5, 3)
    (saved,) = (lossy_project / "audits").iterdir()
    assert json.loads(saved.read_text()) == outcome
    assert "h|b  g|ab" in command("audit", lossy_project)[1]


def test_the_largest_audit_lasts_while_the_pairs_are_the_same(lossy_project):
    whole = allkin.audit(lossy_project)
    assert allkin.audit(lossy_project, sample=1).sampled_sequences == 1
    (saved,) = (lossy_project / "audits").iterdir()
    allkin.find_families(lossy_project, inflation=3)
    assert Audit.load(Release.open(lossy_project)) == whole
    saved.rename(saved.with_stem("000001"))  # where format 1 has it
    assert Audit.load(Release.open(lossy_project)) == whole
    allkin.remove(lossy_project, "h")
    assert Audit.load(Release.open(lossy_project)) is None


@pytest.mark.parametrize(("keep_biased", "pairs"), [(False, 1), (True, 4)])
def test_biased_pairs_count_only_if_the_project_keeps_them(tmp_path, keep_biased, pairs):
    chance = random.Random(5)
    text = "".join(chance.choices("ACDEFGHIKLMNPQRSTVWY", k=100))
    proteins = [text, text[5:], *("".join(chance.choices("NNNKKQ", k=200)) for _ in range(3))]
    (tmp_path / "g.faa").write_text("".join(f">{k}\n{p}\n" for k, p in enumerate(proteins)))
    project = allkin.run(tmp_path / "g.faa", tmp_path / "project", keep_biased=keep_biased)
    outcome = allkin.audit(tmp_path / "project")
    assert (len(project.pairs()["score"]), outcome.checked_pairs) == (pairs, pairs)
    assert outcome.recall == 1


def test_removed_genomes_are_not_audited(lossy_project):
    allkin.remove(lossy_project, "h")
    assert allkin.audit(lossy_project).recall == 1
    assert allkin.audit(lossy_project, release=1).recall == 0.5
    allkin.remove(lossy_project, "g")
    with pytest.raises(allkin.AllkinError, match="has no genomes to audit"):
        allkin.audit(lossy_project)


def test_a_samples_misses_are_what_exhaustive_has_beyond_the_project(tmp_path, monkeypatch):
    monkeypatch.setattr(search, "_TILE_SIDE", 2000)
    chance = random.Random(3)
    domains = ["".join(chance.choices("ACDEFGHIKLMNPQRSTVWY", k=70)) for _ in range(25)]
    proteins = sorted({"".join(chance.sample(domains, 2)) for _ in range(70)})
    (tmp_path / "g.faa").write_text("".join(f">{k}\n{p}\n" for k, p in enumerate(proteins)))

    def pairs(folder, **options):
        table = allkin.run(tmp_path / "g.faa", tmp_path / folder, **options).pairs()
        return set(map(frozenset, zip(table["protein1"], table["protein2"], strict=True)))

    every, found = pairs("all", method="exhaustive"), pairs("some", method="paper", coverage=False)
    release = allkin.Results(tmp_path / "some").release
    drawn = draw_sample(release.lengths, release.copy_counts, 5, 20).sequences
    sampled = {release.protein_names(release.copies(sequence))[0] for sequence in drawn}
    outcome = allkin.audit(tmp_path / "some", sample=20, seed=5, threads=2)
    missed = [frozenset((pair.protein1, pair.protein2)) for pair in outcome.missed]
    assert len(missed) == len(set(missed)) > 0
    assert set(missed) == {pair for pair in every - found if pair & sampled}
    assert outcome.checked_pairs == sum(bool(pair & sampled) for pair in every)
    census = allkin.audit(tmp_path / "some", sample=len(proteins))
    assert census.recall_low == census.recall_high == pytest.approx(len(found) / len(every))


COUNT, FOUND, SIZE = 10_000, 200_000, 300


def audits(first, second, copies, seeds):
    """Rows of recall, low and high, where the pairs of `first` and `second` are the missed ones."""
    missed = np.zeros(len(first), PAIR)
    missed["first"], missed["second"] = first, second

    def missed_by(ids):
        return missed[np.isin(first, ids) | np.isin(second, ids)]

    samples = (draw_sample(np.full(COUNT, 300), copies, seed, SIZE) for seed in range(seeds))
    return np.array([estimate_recall(s, FOUND, missed_by(s.sequences), missed_by) for s in samples])


@pytest.mark.parametrize("copied", [False, True])
@pytest.mark.parametrize(("pairs", "hubs"), [(8, COUNT), (150, COUNT), (3000, COUNT), (150, 10)])
def test_the_estimate_is_centred_and_its_interval_holds_the_truth(pairs, hubs, copied):
    chance = np.random.default_rng(pairs)
    copies = chance.choice([1, 1, 2, 20], COUNT) if copied else np.ones(COUNT, int)
    first, second = chance.integers(hubs, size=pairs), chance.permutation(COUNT)[:pairs]
    first, second = (list(compress(end, first != second)) for end in (first, second))
    missed = (copies[first] * copies[second]).sum()
    recall, low, high = audits(first, second, copies, 200).T
    truth = FOUND / (FOUND + missed)
    assert ((low <= truth) & (truth <= high)).mean() >= 0.93
    estimates = FOUND / recall - FOUND
    assert estimates.mean() == pytest.approx(missed, abs=4 * estimates.std() / 200**0.5)


def test_following_up_steadies_the_estimate_of_clumped_misses(monkeypatch):
    clumps = np.arange(200) % 10, 100 + np.arange(200), np.ones(COUNT, int), 100
    steadied = audits(*clumps)[:, 0].std()
    monkeypatch.setattr(sampling, "FOLLOW_UP", 0)
    assert steadied < 0.6 * audits(*clumps)[:, 0].std()


def test_with_no_miss_in_sight_the_bound_is_poissons():
    ((recall, low, high),) = audits([], [], np.ones(COUNT, int), 1)
    most = chi2.ppf(0.975, 2) / 2 / (SIZE / COUNT)
    assert (recall, high) == (1, 1)
    assert FOUND / low - FOUND == pytest.approx(most, rel=0.15)
