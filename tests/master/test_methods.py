"""The three methods on made-up multi-domain genomes."""

import itertools
from collections import defaultdict

import numpy as np
import pytest
from genome_samples import result_bytes, table, write_genomes
from oracles import aligner, mutate, pack, random_protein, wittwer
from structlog.testing import capture_logs

import allkin
from allkin.core.errors import AllkinError
from allkin.formats.inputs.genomes import read_genomes
from allkin.launch.options import WorkerOptions
from allkin.master.assignment import BATCH_RESIDUES
from allkin.master.leniency import MOST_POINTS, leniency
from allkin.master.tasks import AlignmentTask
from allkin.master.tiles import Searches
from allkin.pipeline.changes import Pipeline
from allkin.protocol.alignment import HIT, TaskOutcome, Wanted
from allkin.protocol.calls import Shared
from allkin.protocol.errors import ProtocolError
from allkin.protocol.runner import ThreadRunner
from allkin.protocol.values import unpack
from allkin.store.project import Project


def make_genomes():
    """Proteins of one or two of six domains, with copies and a tiny peptide. Largest first."""
    random = np.random.default_rng(7)
    domains = [random_protein(random, 70) for _ in range(6)]
    genomes = {}
    for name, size in (("c", 18), ("a", 15), ("b", 15)):
        genomes[name] = {"tiny": "MKV"}
        for number in range(size):
            chosen = random.choice(domains, random.integers(1, 3), replace=False)
            text = mutate(random, "".join(chosen), random.uniform(0.1, 0.45))
            genomes[name][f"p{number}"] = text + random_protein(random, random.integers(0, 25))
    genomes["b"]["p3"] = genomes["c"]["p2"]
    return genomes


GENOMES = make_genomes()
NAMES = [(genome, protein) for genome, records in GENOMES.items() for protein in records]


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_genomes(tmp_path_factory.mktemp("genomes"), **GENOMES)


@pytest.fixture(scope="module")
def all_pairs(paths, tmp_path_factory):
    folder = tmp_path_factory.mktemp("exhaustive")
    allkin.run(paths, folder, method="exhaustive")
    return set(table(folder))


@pytest.fixture(scope="module")
def hits():
    """(score, start, end) on the first protein, for every two that pass the first pass."""
    sequences, found = pack(GENOMES[genome][protein] for genome, protein in NAMES), {}
    for x, y in itertools.permutations(range(len(NAMES)), 2):
        alignment = aligner(True).explain(sequences[x], sequences[y])
        if alignment.first_pass_score >= 135.75:
            ends = alignment.positions[0, [0, -1]] + 1
            found[x, y] = alignment.pair["score"], *ends, alignment.pair["kept"]
    return found


def clusters_of(folder):
    clusters = defaultdict(lambda: (set(), set()))
    for cluster, genome, protein, representative in table(folder, "clusters.tsv.gz"):
        assert (genome, protein) not in clusters[int(cluster)][1]
        clusters[int(cluster)][1].add((genome, protein))
        if representative == "1":
            clusters[int(cluster)][0].add((genome, protein))
    return [clusters[number] for number in sorted(clusters)]


def test_exhaustive_finds_every_pair(all_pairs, hits):
    expected = {
        (*NAMES[x], *NAMES[y]) for (x, y), hit in hits.items() if hit[3] and NAMES[x] < NAMES[y]
    }
    assert len(expected) > 200
    assert {row[:4] for row in all_pairs} == expected


@pytest.mark.parametrize(
    ("batch_residues", "options"),
    [
        (1, {"representatives": 1, "coverage": True}),
        (700, {"representatives": 1, "coverage": False}),
        (700, {"representatives": 3, "coverage": True}),
        (10**6, {"representatives": 3, "coverage": False}),
        (900, {"representatives": 1, "coverage": True, "tolerance": 60, "covering_score": 300}),
    ],
)
def test_batches_give_the_papers_serial_clusters(
    paths, hits, all_pairs, tmp_path, batch_residues, options
):
    allkin.run(paths, tmp_path, method="paper", batch_residues=batch_residues, workers=2, **options)
    lengths = [len(GENOMES[genome][protein]) for genome, protein in NAMES]
    serial = wittwer(lengths, lambda *pair: hits.get(pair, ())[:3], **options)
    expected = [tuple({NAMES[k] for k in group} for group in cluster) for cluster in serial]
    assert clusters_of(tmp_path) == expected

    def text(genome, protein):
        return GENOMES[genome][protein]

    groups = [{text(*name) for name in members} for _, members in expected]
    together = {
        row for row in all_pairs if any({text(*row[:2]), text(*row[2:4])} <= g for g in groups)
    }
    assert set(table(tmp_path)) == together


@pytest.mark.parametrize("keep_biased", [False, True])
@pytest.mark.parametrize("batch_residues", [400, 10**6])
def test_fast_finds_the_exhaustive_pairs_once(
    paths, all_pairs, tmp_path, batch_residues, keep_biased
):
    allkin.run(paths, tmp_path, batch_residues=batch_residues, keep_biased=keep_biased)
    expected = [row[:4] for row in all_pairs if keep_biased or row[-1] == "0"]
    assert sorted(row[:4] for row in table(tmp_path)) == sorted(expected)
    assert set().union(*(members for _, members in clusters_of(tmp_path))) == set(NAMES)


def test_fast_recovers_pairs_that_the_seeds_miss(paths, all_pairs, tmp_path, monkeypatch):
    monkeypatch.setattr("allkin.align.aligner.WINDOW_SCORE", 84.0 + MOST_POINTS)
    stages = allkin.run(paths, tmp_path, batch_residues=400).release.manifest.stages
    assert all(stages[name]["pairs"] for name in ("assign", "look_back", "pair", "extend"))
    clusters = [members for _, members in clusters_of(tmp_path)]
    expected = {row[:4] for row in all_pairs}
    together = {pair for pair in expected if any({pair[:2], pair[2:]} <= c for c in clusters)}
    assert together < {row[:4] for row in table(tmp_path)} <= expected


def test_tiles_do_not_change_the_bytes(paths, tmp_path, monkeypatch):
    allkin.run(paths, tmp_path / "whole", batch_residues=2000)
    monkeypatch.setattr("allkin.master.tiles.SEED_SIDES", (600, 600))
    monkeypatch.setattr("allkin.master.tiles.SHARD_RESIDUES", 500)
    monkeypatch.setattr("allkin.master.pairing.QUICK_CELLS", (1, 1))
    monkeypatch.setattr("allkin.core.scratch.IN_MEMORY_ENTRIES", 50)
    allkin.run(paths, tmp_path / "tiled", batch_residues=2000, workers=3)
    assert result_bytes(tmp_path / "tiled") == result_bytes(tmp_path / "whole")


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_scarce_memory_does_not_change_the_bytes(paths, tmp_path, monkeypatch, method):
    options = {"method": method, "batch_residues": 2000}
    allkin.run(paths, tmp_path / "ample", **options)
    monkeypatch.setattr("allkin.master.tiles.CANDIDATES", (2, 100))
    monkeypatch.setattr("allkin.store.tables.SCAN_ROWS", 16)
    stages = allkin.run(paths, tmp_path / "scarce", memory=3000, **options).release.manifest.stages
    assert result_bytes(tmp_path / "scarce") == result_bytes(tmp_path / "ample")
    if method == "fast":
        assert all(stages[name]["declined_candidates"] for name in ("assign", "look_back"))


class Killed(BaseException):
    pass


@pytest.fixture
def small_tasks(monkeypatch):
    """Every stage has several, finds pairs, and makes a checkpoint after each."""
    monkeypatch.setattr("allkin.align.aligner.WINDOW_SCORE", 84.0 + MOST_POINTS)
    monkeypatch.setattr("allkin.master.tiles.SEED_SIDES", (2000, 2000))
    monkeypatch.setattr("allkin.master.pairing.QUICK_CELLS", (3e6, 3e6))
    monkeypatch.setattr("allkin.master.stage.CHECKPOINT_SECONDS", 0)


def run_until_halfway(paths, folder, stage):
    checkpoint = Project.checkpoint

    def fatal(project, state):
        checkpoint(project, state)
        notes = state["notes"].get(stage, {})
        if notes.get("below", notes.get("batches", 0)) >= 1 and state["stages"][stage]["pairs"]:
            assert not notes.get("finished")
            raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):  # noqa: PT012
        patch.setattr(Project, "checkpoint", fatal)
        allkin.run(paths, folder, threads=1)


@pytest.mark.parametrize("stage", ["assign", "look_back", "pair", "extend"])
@pytest.mark.parametrize("upgraded", [False, True])
def test_a_stage_resumes_its_own_plan_and_redoes_another(
    paths, tmp_path, small_tasks, monkeypatch, stage, upgraded
):
    monkeypatch.setitem(BATCH_RESIDUES, "fast", 1000)
    run_until_halfway(paths, tmp_path / "resumed", stage)
    if upgraded:
        if stage == "assign":
            monkeypatch.setitem(BATCH_RESIDUES, "fast", 700)
        monkeypatch.setattr("allkin.master.tiles.LEAST_WEIGHT", 900)
        monkeypatch.setattr(
            "allkin.master.pairing._shrinking_runs", lambda t, *_: [(0, len(t) - 1)]
        )
    with capture_logs() as events:
        resumed = allkin.run(paths, tmp_path / "resumed", threads=2).release
    assert any("another plan" in event["event"] for event in events) == upgraded
    clean = allkin.run(paths, tmp_path / "clean").release
    assert result_bytes(tmp_path / "resumed") == result_bytes(tmp_path / "clean")
    assert (resumed.pair_count, resumed.member_count) == (clean.pair_count, clean.member_count)


def test_a_task_that_always_fails_names_its_proteins(paths, tmp_path, monkeypatch):
    monkeypatch.setattr(AlignmentTask, "check", lambda *_: unpack([b""]))
    with pytest.raises(AllkinError, match=r"3 attempts.*Its longest proteins are p\d+ of "):
        allkin.run(paths, tmp_path)
    assert len((tmp_path / "failed-task.tsv").read_text().splitlines()) == len(NAMES) + 1


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *[("entrant", 2), ("other", 9), ("other", -(2**31))],
        *[("start", 0), ("end", 4), ("end", 0), ("other_start", 0), ("other_end", 4)],
    ],
)
def test_a_hit_must_lie_within_its_task(field, value):
    ids, wanted = np.arange(3, dtype=np.int32), Wanted(hits=True)
    with ThreadRunner(1) as runner:
        searches = Searches(runner, Shared(pack(["MKV"] * 3)), ids, ids, 0, wanted)
        [task] = searches.within(searches.spans(ids[:2], 1000))
    hits = np.array([(1, 0, 1, 3, 1, 3, 200.0)], HIT)
    task.check(TaskOutcome(b"", hits, {}))
    hits[field] = value
    with pytest.raises(ProtocolError, match="not in its task"):
        task.check(TaskOutcome(b"", hits, {}))


def test_leniency_follows_variety_and_not_size(monkeypatch):
    monkeypatch.setattr("allkin.master.leniency.AMPLE_VARIETY", 58_000)
    random = np.random.default_rng(8)
    diverse = [random_protein(random, 300) for _ in range(200)]
    strains = [mutate(random, text, 0.001, gap_rate=0) for text in diverse[:20] * 10]
    assert [leniency(pack(texts)) for texts in (diverse, diverse[:100], strains)] == [0, 3, 9]


def test_a_failed_change_can_be_finished_in_the_same_process(paths, all_pairs, tmp_path):
    with Pipeline.open(tmp_path, WorkerOptions(threads=1), None) as pipeline:
        pipeline.begin(read_genomes(paths))
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("allkin.master.pairing.Pairing.through_homologs", lambda *_: 1 / 0)
            with pytest.raises(ZeroDivisionError):
                pipeline.finish()
        pipeline.finish()
        pipeline.update_results()
    assert sorted(row[:4] for row in table(tmp_path)) == sorted(
        row[:4] for row in all_pairs if row[-1] == "0"
    )


def test_several_representatives_need_the_paper_method(paths, tmp_path):
    with pytest.raises(AllkinError, match="representatives is 3; that needs method paper"):
        allkin.run(paths, tmp_path, representatives=3)


def curate(folder, *rows):
    lines = ["cluster,genome,protein,representative,min_score,min_coverage", *rows]
    (folder / "clusters.csv").write_text("\n".join(lines))
    return folder / "clusters.csv"


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_curated_clusters_keep_their_representatives_and_thresholds(paths, hits, tmp_path, method):
    clusters = curate(
        tmp_path, "strict,b,p9,1,400,", "strict,a,p0,1,,", "strict,a,tiny,0,,", "long,b,p5,1,,0.7"
    )
    allkin.run(paths, tmp_path / "out", method=method, clusters=clusters, batch_residues=600)
    strict, long, *others = clusters_of(tmp_path / "out")

    def admitted(representative, least_score, least_share):
        x, length = NAMES.index(representative), len(GENOMES[representative[0]][representative[1]])
        return {representative} | {
            NAMES[y]
            for (source, y), (score, start, end, _) in hits.items()
            if source == x and score >= least_score and end - start + 1 >= least_share * length
        }

    chosen = {("b", "p9"), ("a", "p0")}
    tiny = {(genome, "tiny") for genome in (GENOMES if method == "fast" else "a")}
    assert strict == (chosen, tiny.union(*(admitted(name, 400, 0) for name in chosen)))
    assert long == ({("b", "p5")}, admitted(("b", "p5"), 0, 0.7))
    assert long[1] < admitted(("b", "p5"), 0, 0)
    assert not any(representatives & chosen for representatives, _ in others)


def test_curation_is_fixed_with_the_project(paths, tmp_path):
    allkin.run(paths[:2], tmp_path / "out", clusters=curate(tmp_path, "x,a,p0,1,,"))
    allkin.run(paths, tmp_path / "out", clusters=tmp_path / "clusters.csv")
    representatives, members = clusters_of(tmp_path / "out")[0]
    assert representatives == {("a", "p0")}
    assert "b" in {genome for genome, _ in members}
    with pytest.raises(AllkinError, match="did not start from these clusters"):
        allkin.run(paths, tmp_path / "out", clusters=curate(tmp_path, "x,a,p1,1,,"))
    with pytest.raises(AllkinError, match="exhaustive method has no clusters"):
        allkin.run(paths, tmp_path / "all", method="exhaustive", clusters=tmp_path / "clusters.csv")
