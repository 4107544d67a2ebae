"""The service's page as its users see it. Firefox reaches it through nginx."""

import os
import signal
import time
from contextlib import contextmanager

import pytest
from genome_samples import fasta, proteins, table
from harness.browser import Tab
from strain_samples import HOSTILE, NAMES, strains

FIND = "Gene, id, words or group"
A, B, C, D, E, F = NAMES


@pytest.fixture
def site(driver, service, request):
    is_firefox = driver.name == "firefox"
    return request.getfixturevalue("nginx").url if is_firefox else str(service.base_url)


@pytest.fixture
def page(tab, site, service):
    """Signed in, with no notice, and at a view that asks the service nothing."""
    open_page(tab, f"{site}#view=search&token={service.token}")
    yield tab
    assert tab.run("return window.hurt") is None
    assert tab.run("return window.errors ?? []") == []


def open_page(tab, address):
    tab.driver.get(address)
    tab.shows("Search sequences")
    assert "token" not in tab.driver.current_url
    tab.run("""
        document.querySelectorAll(".notice > button").forEach((button) => button.click());
        window.errors = [];
        onerror = (message) => errors.push(message);
        onunhandledrejection = (event) => errors.push(String(event.reason));
    """)


def arrives(page, title):
    page.until(lambda: page.driver.title.startswith(title) and page.text("main") != "Loading…")
    page.check_layout()


def find(page, text, title):
    page.type(FIND, f"{text}\n")
    arrives(page, title)


def column(page, name, number):
    return page.texts(f"#{name} tbody td:nth-child({number})")


@contextmanager
def frozen(service):
    os.kill(service.process.pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(service.process.pid, signal.SIGCONT)


def test_signing_in_and_out(page, site, service):
    page.click("Sign out")
    arrives(page, "Sign in")
    for wrong in ("wrong", "tok\N{RIGHT SINGLE QUOTATION MARK}en"):
        page.type("Token", f"{wrong}\n")
        page.shows("That token is not this service's.")
        assert not page.text("#outage")
    page.type("Token", f"\N{LEFT DOUBLE QUOTATION MARK}{service.token}\u201d \n")
    arrives(page, "Search")

    first = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    page.driver.get(f"{site}#view=find&text=gyrA")
    page.shows("DNA gyrase subunit A")
    page.click("Sign out")
    page.driver.close()
    page.driver.switch_to.window(first)
    arrives(page, "Sign in")


def test_find_takes_what_people_know(page):
    find(page, "gyrase", "Find gyrase")
    assert len(column(page, "proteins", 3)) == 13
    assert all("DNA gyrase" in text for text in column(page, "proteins", 3))
    find(page, "mg003", "MG003 of")
    find(page, "Q3KMH2", "sp|Q3KMH2|RECA_2 of")
    page.driver.back()
    arrives(page, "MG003 of")
    find(page, "gyrace", "Find gyrace")
    page.click("gyrase", "main")
    arrives(page, "Find gyrase")
    find(page, "empty", "Find empty")
    page.shows("It was excluded: no residues")
    find(page, F, F)
    assert page.texts("#excluded td") == ["empty", "no residues"]


def test_from_a_protein_to_its_orthologs_and_tree(page):
    find(page, "2_gyrB", "2_gyrB of")
    assert column(page, "orthologs", 1) == [F, A, A, B, B, D, E]
    assert column(page, "orthologs", 3) == ["1:1", *["1:n"] * 4, "1:1", "1:1"]
    page.click("OG0", "main")
    arrives(page, "Orthogroup OG0")
    assert page.text(".tree mark") == "2_gyrB"
    assert (len(page.texts(".tree li")), len(page.texts(".tree circle.duplication"))) == (8, 1)
    assert column(page, "genomes", 3) == ["1", "2", "2", "1", "1", "1"]
    name = page.text("h1").split()[1]
    page.click("Save as Newick")
    assert page.downloaded(f"{name}.nwk").count(b"(") == 7

    find(page, "0_gyrA", "0_gyrA of")
    page.shows(f"In 4 of 5 other genomes. None in {F}.")
    page.click("F0", "main")
    arrives(page, "Family F0")
    page.shows("5 proteins in 5 genomes")
    page.click("Orthogroups")
    arrives(page, "Orthogroups")
    page.type("Filter orthogroups", "gyrb")
    page.until(lambda: column(page, "orthogroups", 1) == [name])


def test_homologs_are_drawn_where_they_align(page, service):
    find(page, HOSTILE, HOSTILE)
    service.get("/api/downloads/pairs.tsv.gz").raise_for_status()
    length = service.ask("protein", genome=F, protein=HOSTILE)["length"]
    rows = [row for row in table(service.folder) if row[1] == HOSTILE]
    assert len(rows) == len(column(page, "homologs", 1)) == 6
    measure = """const [track, bar] = [".track", ".range"].map(
        (name) => arguments[0].querySelector(name).getBoundingClientRect());
        return [bar.left, bar.right].map((x) => (x - track.left) / track.width)"""
    for row in rows:
        drawn = page.run(measure, page.element("#homologs tr", row[3]))
        assert drawn == pytest.approx([int(row[8]) / length, int(row[9]) / length], abs=0.02)


def test_the_address_keeps_a_list_and_a_view_starts_at_its_top(page):
    find(page, "protein", "Find protein")
    page.type("Filter proteins", "strain_c membrane")
    page.shows("1 to 50 of 56")
    page.click("Length")
    page.shows("Length ▼")
    lengths = [*map(int, column(page, "proteins", 5))]
    assert lengths == sorted(lengths, reverse=True)
    last = column(page, "proteins", 1)[-1]
    page.click(last)
    arrives(page, last)
    assert page.run("return scrollY") == 0
    page.driver.back()
    arrives(page, "Find protein")
    assert page.in_view(page.element("a", last))

    page.click("Next")
    page.shows("51 to 56 of 56")
    shown = column(page, "proteins", 1)
    page.driver.refresh()
    page.shows("51 to 56 of 56")
    assert column(page, "proteins", 1) == shown
    page.driver.back()
    page.shows("1 to 50 of 56")


def test_a_search_of_many_sequences_outlasts_back_and_reload(page):
    gyrase, other = [*strains()[C].values()][:2]
    page.type("Sequences", ">a\nM1\n")
    page.click("Search", "main")
    page.shows("'1' in the sequence")
    text = f">first\n{gyrase}\n>second\n{other}\n>peptide\nMKVLW\n"
    page.run("document.querySelector('textarea').value = arguments[0]", text)
    page.click("Search", "main")
    arrives(page, "Search for 3 sequences")
    assert column(page, "queries", 2) == ["8", "5", "0"]
    assert "It has 5 residues" in column(page, "queries", 4)[2]
    page.click("second")
    arrives(page, "Search for second")
    assert column(page, "homologs", 1)[0] == "2_gyrA"
    page.driver.back()
    page.driver.refresh()
    arrives(page, "Search for 3 sequences")
    assert page.element("textarea").get_property("value") == text


def test_the_project_shows_its_tree_worker_and_files(page):
    page.click("Project")
    arrives(page, "Project")
    leaves = page.texts(".tree li a")
    assert sorted(leaves) == sorted(NAMES)
    assert abs(leaves.index(A) - leaves.index(B)) == abs(leaves.index(D) - leaves.index(E)) == 1
    page.shows("Tasks done")
    page.click("pairs.tsv.gz")
    assert page.downloaded("pairs.tsv.gz")[:2] == b"\x1f\x8b"


def test_two_files_of_one_name_are_two_genomes_or_a_question(page, service, tmp_path):
    def send(seed):
        file = tmp_path / str(seed) / "protein.faa"
        file.parent.mkdir()
        file.write_text(fasta(proteins(seed, [300 + seed])))
        page.type("Genome files", str(file))
        page.click("Upload")
        page.shows("does not say which genome it is", "#notices")
        page.type("Genome name for protein.faa", "one\n")

    def finished(name):
        page.shows(f"{name}: in release", "#notices")
        page.check_layout()
        page.click("Dismiss")

    page.click("Project")
    try:
        send(1)
        finished("one")
        send(2)
        page.click("Replace it")
        finished("one")
        send(3)
        page.shows("The project has one already", "#notices")
        page.type("Genome name for protein.faa", "two\n")
        finished("two")
        for name, protein in (("one", "p302"), ("two", "p303")):
            assert [p["protein"] for p in service.ask("proteins", genome=name)["items"]] == [
                protein
            ]
        page.run("window.confirm = () => true")
        page.element('[aria-label="Remove two"]').click()
        page.shows("has 7 genomes")
    finally:
        for name in ("one", "two"):
            service.delete(f"/api/genomes/{name}")
        service.settle()


def test_a_refusal_is_short_in_view_and_stays(page, tmp_path):
    file = tmp_path / "bad.faa"
    file.write_text("".join(f">p{k}\nMK1\n" for k in range(1000)))
    page.click("Project")
    page.type("Genome files", str(file))
    page.click("Upload")
    page.shows("bad.faa was refused", "#notices")
    assert "line 2, protein p0: '1' in the sequence" in page.text("#notices")
    assert "upload it again" in page.text("#notices")
    page.run("scrollTo(0, 1e5)")
    assert page.element(".notice").size["height"] < 360
    assert page.in_view(page.element(".notice"))
    page.run("location.hash = 'view=families'")
    page.driver.refresh()
    arrives(page, "Families")
    page.shows("bad.faa was refused", "#notices")
    page.click("Dismiss")
    assert not page.text("#notices")


def test_a_hung_service_is_shown_and_its_late_answer_moves_nobody(page, service):
    with frozen(service):
        page.type(FIND, "mg003\n")  # its one match would lead on to the protein
        page.click("Search", "nav")
        page.shows("has not answered for 5 seconds", "#outage")
        page.check_layout()
    page.until(lambda: not page.text("#outage"))
    time.sleep(0.5)
    assert page.driver.title.startswith("Search")


def test_a_view_opened_during_an_outage_recovers(driver, nginx, service):
    page = Tab(driver, 390, driver.downloads)
    open_page(page, f"{nginx.url}#view=search&token={service.token}")
    nginx.stop()
    try:
        page.type(FIND, "gyrA\n")
        page.shows("The service cannot be reached", "#outage")
    finally:
        nginx.start()
    arrives(page, "Find gyrA")
    page.until(lambda: not page.text("#outage"))
