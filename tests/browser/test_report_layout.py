"""The report on a screen and on paper."""

import pytest
from strain_samples import NAMES


@pytest.fixture
def report(tab, service, tmp_path):
    file = tmp_path / "report.html"
    file.write_bytes(service.get("/api/downloads/report.html").raise_for_status().content)
    tab.driver.get(file.as_uri())
    return tab


def test_it_opens_with_findings_and_all_text_is_readable(report):
    report.check_layout()
    assert report.in_view(report.element(".findings div", "Single-copy orthogroups"))
    assert report.run("return performance.getEntriesByType('resource').length") == 0
    labels = report.texts(".map tbody th")
    assert len(set(labels)) == len(NAMES)
    assert labels == report.texts(".tree li")


def test_tables_keep_their_names_in_view(report):
    for name in (report.element(".map tbody th"), report.element("#genomes ~ .table td")):
        report.run("arguments[0].scrollIntoView({block: 'center'})", name)
        report.run("arguments[0].closest('.table').scrollLeft = 1e4", name)
        assert report.in_view(name)


def test_tables_print_whole(report):
    """The rules for print are put in force on a screen as wide as the text on A4."""
    report.resize(700)
    report.run("""for (const rule of document.styleSheets[0].cssRules)
        if (rule.media?.mediaText === "print") rule.media.mediaText = "all";""")
    hidden = """return [...document.querySelectorAll(".table")].filter(
        (box) => box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight).length"""
    assert report.run(hidden) == 0
