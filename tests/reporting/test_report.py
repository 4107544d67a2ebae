import re
import shutil
from collections import defaultdict
from html.parser import HTMLParser
from itertools import combinations
from statistics import mean

import numpy as np
import pytest

import allkin
from allkin.query.catalog import Catalog
from allkin.reporting import figures
from allkin.reporting.gene_content import GroupPresence
from allkin.store.pair_tally import PairTally
from allkin.store.release import Release


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.source = path.read_text("utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_every_run_writes_a_self_contained_page_in_which_names_stay_text(project):
    page = Page(project / "results" / "report.html")
    assert not {"script", "i", "img"} & set(page.tags)
    assert page.links[0] == "data:,"
    assert all(link[0] == "#" and f'id="{link[1:]}"' in page.source for link in page.links[1:])
    assert "<i>&é" in page.text
    assert "have not been audited" in page.text
    assert page.tags.count("svg") == 6  # `exhaustive` has no clusters


def test_it_names_no_path_and_ends_with_work_and_clusters(lossy_project):
    page = Page(lossy_project / "results" / "report.html")
    assert str(lossy_project.parent) not in page.source
    assert re.findall("<h2.*>(.*)</h2>", page.source)[-2:] == ["Work", "Clusters"]


def test_an_audit_adds_its_misses(lossy_project):
    allkin.audit(lossy_project)
    page = Page(lossy_project / "results" / "report.html")
    assert "Recall is exactly 50.000%" in page.text
    assert page.tags.count("svg") == 10


def test_reports_of_earlier_and_of_empty_releases(project, genomes, tmp_path, command):
    copy = shutil.copytree(project, tmp_path / "copy")
    allkin.remove(copy, list(genomes))
    assert command("report", copy, "--release", "1")[0] == 0
    assert "coli" in Page(copy / "exports" / "report-1.html").text
    assert "coli" not in Page(allkin.report(copy)).text


def test_pair_histograms_count_every_copy(project):
    pairs = allkin.Results(project).pairs()
    histograms = PairTally.of(Release.open(project))
    for column, edges, counts in (
        ("score", histograms.score_edges, histograms.scores),
        ("distance", histograms.distance_edges, histograms.distances),
    ):
        assert counts.tolist() == np.histogram(pairs[column], [*edges, np.inf])[0].tolist()


def test_exhaustive_cells(project, genomes):
    lengths = [len(letters) for proteins in genomes.values() for letters in proteins.values()]
    expected = sum(a * b for a, b in combinations(lengths, 2))
    assert figures.exhaustive_cells(Release.open(project)) == expected


def test_family_figures_equal_plain_enumeration(project):
    table, families = allkin.Results(project).families(), defaultdict(list)
    for family, genome in zip(table["family"], table["genome"], strict=True):
        families[genome].append(family)
    sets = [set(each) for each in families.values()]
    presence = GroupPresence(Catalog(Release.open(project)).families)
    for curve, combine in zip(presence.pan_and_core(), (set.union, set.intersection), strict=True):
        expected = [
            mean(len(combine(*some)) for some in combinations(sets, n)) for n in (1, 2, 3, 4)
        ]
        assert curve == pytest.approx(expected)
    names, matrix = sorted(families), presence.sharing(range(4))
    expected = [[mean(f in families[b] for f in families[a]) for b in names] for a in names]
    assert matrix == pytest.approx(np.array(expected))


def test_cluster_figures(lossy_project):
    clusters = figures.ClusterCounts(Release.open(lossy_project), memory=1)
    assert sorted(clusters.sizes[clusters.sizes > 0]) == [1, 1, 2]
    assert set(zip(*clusters.growth(), strict=True)) == {(0, 0), (1, 1), (2, 1), (3, 2), (4, 3)}


def test_sizes_are_binned_by_doubling():
    labels, counts = figures.doubling_histogram(np.array([0, 1, 2, 3, 4, 5, 8, 9]))
    assert [label.replace("\N{EN DASH}", "-") for label in labels] == [
        "1",
        "2",
        "3-4",
        "5-8",
        "9-16",
    ]
    assert counts.tolist() == [1, 1, 2, 2, 1]
