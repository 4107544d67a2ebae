import json

import pytest

import allkin
from allkin.formats.exports.alignment_text import alignment_blocks

COLI, MARKED = "E. coli K-12", "<i>&é"


def test_a_protein(project, command):
    status, out, _ = command("explain", project, "=copy", "--json")
    explained = json.loads(out)
    assert status == 0
    assert (explained["protein"]["genome"], explained["identical_proteins"]) == (COLI, 1)
    table = allkin.Results(project).homologs(COLI, "=copy")
    assert [row["protein2"] for row in explained["homologs"]] == table["protein2"].tolist()
    assert explained["family_proteins"] == len(explained["homologs"]) + 1
    assert f"{MARKED}|p2" in command("explain", project, "=copy")[1]
    assert "0 homologs" in command("explain", project, "sp|Q1|ONE")[1]


def test_name_and_orthologs_come_before_homologs(project, command):
    _, out, _ = command("explain", project, "=COPY", "--genome", MARKED)
    assert out.startswith(f"{COLI}|=copy (")
    order = [
        "Orthogroup OG",
        "1 ortholog in 1 genome",
        f"n:1  {MARKED}|p2  about p2",
        "1 in-paralog",
    ]
    places = [out.index(text) for text in (*order, "1 homolog")]
    assert places == sorted(places)


def test_several_matches_and_groups_are_listed(project, command):
    status, out, _ = command("explain", project, "tiny")
    assert status == 0
    assert out.startswith("2 proteins of 2 genomes match 'tiny' by id.")
    (group,) = allkin.explain(project, "tiny").groups
    for kind in "orthogroup", "family":
        name = allkin.Results(project).find("tiny")[kind][0]
        listed = json.loads(command("explain", project, name.lower(), "--json")[1])
        assert [row["genome"] for row in listed["proteins"]] == [MARKED, COLI]
        assert (listed["matched"], listed["groups"][0][kind]) == (kind, name)
    assert group["description"] == "about tiny"
    assert (
        "the only protein with 'fusi' in its description" in command("explain", project, "fusi")[1]
    )


def test_a_project_without_biased_pairs_says_why_it_lacks_one(tmp_path):
    acidic = "".join("ED"[k * k % 7 < 2] for k in range(200))
    (tmp_path / "g.faa").write_text(f">a\n{acidic}\n>b\n{'E' * 90}{'ED' * 40}\n>tiny\nMKLV\n")
    allkin.run(tmp_path / "g.faa", tmp_path / "out", threads=1)
    assert allkin.explain(tmp_path / "out", "a", "b").verdict == "left out as biased"
    assert "only in composition" in str(allkin.explain(tmp_path / "out", "a"))
    assert "It has 4 residues" in str(allkin.explain(tmp_path / "out", "tiny"))


def test_a_proteins_clusters(lossy_project):
    (cluster,) = allkin.explain(lossy_project, "ab", clusters=True).clusters
    assert "cluster" not in str(allkin.explain(lossy_project, "ab"))
    assert (cluster.proteins, cluster.representatives) == (2, ["g|a"])


def test_every_kept_pair_is_shown_as_in_the_table_either_way_round(project, genomes):
    table = allkin.Results(project).pairs()
    for k in range(0, len(table["score"]), 3):
        for one, other in ("12", "21"):
            a, b = ((table[f"genome{s}"][k], table[f"protein{s}"][k]) for s in (one, other))
            explained = allkin.explain(project, a, b)
            shown = explained.alignment
            assert (explained.verdict, shown["score"]) == ("kept", table["score"][k])
            for row, (genome, protein), side in zip(
                shown["rows"][::2], (a, b), (one, other), strict=True
            ):
                start, end = table[f"start{side}"][k], table[f"end{side}"][k]
                assert row.replace("-", "") == genomes[genome][protein][start - 1 : end]
            assert (shown["start1"], shown["end2"]) == (
                table[f"start{one}"][k],
                table[f"end{other}"][k],
            )


@pytest.mark.parametrize(
    ("a", "b", "sentences"),
    [
        (
            f"{COLI}|p0",
            f"{MARKED}|p0",
            ["Orthology: orthologs. They are 1:", "Pair: kept.", "same family."],
        ),
        (f"{COLI}|p2", "=copy", ["not orthologs. They are in-paralogs", "Identity 100.0%"]),
        (f"{COLI}|p0", "sp|Q1|ONE", ["under a threshold. Its first-pass score", "has no edge"]),
        ("long", "brief", ["under a threshold. Its shorter range's length", "is under 58.5"]),
        (f"{COLI}|acidic", "small|acidic", ["marked as biased", "A biased pair makes no edge"]),
    ],
)
def test_verdicts(project, command, a, b, sentences):
    status, out, _ = command("explain", project, a, b)
    assert status == 0
    assert [sentence for sentence in sentences if sentence not in out] == []
    assert json.loads(command("explain", project, a, b, "--json")[1])["verdict"] in out


def test_a_pair_that_was_never_compared(lossy_project):
    explained = allkin.explain(lossy_project, "ab", "b")
    assert (explained.verdict, explained.shared_clusters) == ("never compared", [])
    assert explained.alignment["score"] > 1000


def test_mcl_cuts_a_fusion_protein_from_one_of_its_parts(project):
    fates = [allkin.explain(project, "fusion", (COLI, part)) for part in ("p4", "p5")]
    assert [fate.verdict for fate in fates] == ["kept", "kept"]
    assert sorted(fate.family_verdict for fate in fates) == ["cut apart by MCL", "same family"]


def test_proteins_with_nothing_to_align(tmp_path):
    (tmp_path / "g.faa").write_text(">x\nXXXX\n>w\nW\n")
    allkin.run(tmp_path / "g.faa", tmp_path / "out", threads=1)
    explained = allkin.explain(tmp_path / "out", "x", "w")
    assert (explained.verdict, explained.alignment) == ("under a threshold", None)
    assert "Its first-pass score, 0, is under 135.75." in str(explained)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["tiny", "half"], f"2 proteins match 'tiny': {MARKED}|tiny, {COLI}|tiny. Name one."),
        (["hlaf"], "Try 'half'"),
        (["half", "--genome", "nobody"], "no genome named 'nobody'"),
        (["nothing"], "No genome has a protein named 'nothing'"),
        (["small|nothing"], "Genome 'small' has no protein named 'nothing'"),
        (["empty"], "It was excluded: no residues"),
        (["half", f"{COLI}|half"], "Both names are of the same protein"),
    ],
)
def test_names_that_will_not_do(project, command, names, message):
    status, _, err = command("explain", project, *names)
    assert status == 1
    assert message in err


def test_residue_numbers_skip_gaps():
    rows = ("A" * 58 + "--CD", "|" * 58 + "  |:", "A" * 60 + "CE")
    assert alignment_blocks(rows, (5, 1)).splitlines()[-3:] == [
        "A     63 CD 64",
        "         |:",
        "B     61 CE 62",
    ]
