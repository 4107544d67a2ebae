"""What the report says of strains among which three were spoilt."""

import re
from itertools import combinations

import numpy as np
import pytest
from genome_samples import ancestor, write_genomes
from strain_samples import GENES, NAMES, diverged, records

import allkin
from allkin.orthology.result import Orthology
from allkin.reporting import findings, page
from allkin.reporting.comparison import TreeDistances
from allkin.reporting.sharing_map import shade
from allkin.reporting.tree_layout import lay_out
from allkin.reporting.wording import LONGEST_LABEL, percent, short_labels
from allkin.store.audits import Audit
from allkin.store.release import Release


@pytest.fixture(scope="module")
def spoilt(tmp_path_factory):
    root = {gene: ancestor(gene) for gene in range(GENES)}
    genomes = {f"s{k:02}": diverged(root, k, 0.01) for k in range(12)}
    genomes["twin"] = genomes["s05"]
    genomes["far"] = diverged(root, 20, 0.3)
    genomes["part"] = {k: each for k, each in diverged(root, 21, 0.01).items() if k >= 15}
    second = {k + 500: each for k, each in diverged(root, 22, 0.03).items() if k < 12}
    genomes["mixed"] = diverged(root, 23, 0.01) | second
    genomes["foreign"] = diverged(root, 24, 0.01) | {k: ancestor(k) for k in range(300, 320)}
    folder = tmp_path_factory.mktemp("spoilt")
    files = write_genomes(folder / "in", **{name: records(g, 0) for name, g in genomes.items()})
    allkin.run(files, folder / "project", threads=1)
    return folder / "project"


def test_the_findings(spoilt):
    text = (spoilt / "results" / "report.html").read_text()
    figures = dict(re.findall(r"<dt><a [^>]*>(.*?)</a></dt><dd>(.*?)</dd>", text))
    summary = allkin.Results(spoilt).summary["pan_genome"]
    assert figures["Single-copy orthogroups"] == str(summary["single_copy"])
    assert (figures["Core genome"], figures["Pan-genome"]) == ("45", str(summary["total"]))
    assert "s05 and twin are 0.0000 apart" in text
    assert dict(re.findall(r'"odd">(\w+)</span> looks ([a-z ]+):', text)) == {
        "far": "distant",
        "part": "incomplete",
        "mixed": "contaminated",
        "foreign": "contaminated",
    }
    assert "it lacks 25% of the 60 genes" in text


def test_a_selection_keeps_the_odd_genomes(spoilt, tmp_path, monkeypatch):
    monkeypatch.setattr(page, "MOST_ROWS", 8)
    text = allkin.report(spoilt, tmp_path / "report.html").read_text()
    rows = re.findall(r'<tr><th><span title="(\w+)"', text)
    assert len(rows) == 8
    assert {"far", "part", "mixed", "foreign"} <= {*rows}
    order = Orthology.of(Release.open(spoilt)).species_tree.names
    assert rows == sorted(rows, key=order.index)


def test_distances_are_the_sums_along_paths(spoilt):
    release = Release.open(spoilt)
    tree, names = Orthology.of(release).species_tree, [*release.genomes_by_name]

    def path(node):
        return {node} | path(tree.parent[node]) if node else set()

    distances = TreeDistances(tree, names)
    for a, b in combinations(range(len(names)), 2):
        between = path(tree.names.index(names[a])) ^ path(tree.names.index(names[b]))
        expected = pytest.approx(tree.length[[*between]].sum(), abs=1e-6)
        assert distances.from_genome(a)[b] == distances.from_genome(b)[a] == expected


def test_a_sampled_recall_is_shown_as_its_interval():
    audit = Audit(1, 0, 100, 1000, 1, 500, 1.0, 0.99941, 1.0, [])
    assert findings.of_audit(audit).figure == "99.941% to 100%"


def test_only_the_whole_reads_as_100_percent():
    shares = (1, 0.999999, 0.9996, 0.996, 0.99, 0.5, 0.004, 0)
    assert " ".join(map(percent, shares)) == "100% 99.9999% 99.96% 99.6% 99% 50% 0.4% 0%"


def test_strains_differ_in_colour_beside_a_distant_genome():
    cells, key = shade(np.array([[1, 0.999, 0.2], [0.99, 1, 0.2], [0.3, 0.3, 1]]))
    assert cells[0][1].depth - cells[1][0].depth > 0.3
    assert (key[0].text, key[-1].text) == ("20.0%", "99.9%")
    assert [cell.text for cell in shade(np.ones((2, 2)))[1]] == ["100%"]


@pytest.mark.parametrize(
    "names",
    [
        NAMES,
        [f"{a}{'x' * 30}{b}{'y' * 30}{c}" for a in "12" for b in "12" for c in "12"],
        ["x" * length for length in range(20, 60)],
    ],
)
def test_labels_stay_distinct(names):
    labels = short_labels(names)
    assert len(set(labels)) == len(names)
    assert max(map(len, labels)) <= LONGEST_LABEL + 5


def test_a_layout_opens_what_is_of_interest_first():
    parent = np.array([-1, 0, 1, 2, 2, 1, 0, 6, 6])  # (((3, 4), 5), (7, 8))
    nodes, width = lay_out(parent, np.ones(9), 3)
    assert [(n.id, n.y, n.leaves) for n in nodes if n.tip] == [(2, 0, 2), (5, 1, 1), (6, 2, 2)]
    assert (width, nodes[1].x, nodes[1].y) == (2, 0.5, 0.5)
    nodes, _ = lay_out(parent, np.ones(9), 3, interest=np.arange(9) == 8)
    assert [node.id for node in nodes if node.tip] == [1, 7, 8]
    nodes, width = lay_out(parent, np.zeros(9), 9, root=2)
    assert ([(node.id, node.x) for node in nodes], width) == ([(2, 0), (3, 1), (4, 1)], 0)
