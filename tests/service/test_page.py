"""The web page, in headless Chromium."""

import shutil

import pytest
from genome_samples import proteins, table, write_genomes
from harness.service import serving
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "<img/src=x/onerror=window.hurt=1>&#?"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on the PATH")


def test_from_sign_in_to_a_family(tmp_path):
    whole = proteins(2)
    whole[f"{HOSTILE} <script>window.hurt=1</script>"] = whole.pop("p1") + whole.pop("p2")
    genomes = {"a": proteins(1), "<b>b": whole, "bad": {"p": "M1"}}
    files = write_genomes(tmp_path / "in", **genomes)
    with serving(tmp_path / "project") as service, sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM).new_page()
        page.set_default_timeout(200_000)
        errors, urls = [], []
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("request", lambda request: urls.append(request.url))

        page.goto(f"{service.base_url}#token=wrong")
        expect(page.get_by_role("alert")).to_have_text("That token is not this service's.")
        page.get_by_label("Token").fill(service.token)
        page.get_by_role("button", name="Sign in").click()

        page.get_by_label("Proteomes").set_input_files(files)
        page.get_by_role("button", name="Upload").click()
        page.get_by_text("Refused: bad.faa, line 2").wait_for()
        page.get_by_text("has 2 genomes").wait_for()
        page.get_by_role("cell", name="local").wait_for()
        with page.expect_download() as download:
            page.get_by_role("button", name="pairs.tsv.gz").click()
        assert download.value.path().read_bytes()[:2] == b"\x1f\x8b"

        page.get_by_role("link", name="<b>b").click()
        page.get_by_role("link", name=HOSTILE).click()
        expect(page.get_by_role("heading", name="2 homologs")).to_be_visible()
        length = len(whole[next(reversed(whole))])
        rows = [row for row in table(service.folder) if row[1] == HOSTILE]
        assert len(rows) == 2
        for row in rows:
            line = page.get_by_role("row").filter(has_text=row[3])
            track, bar = (line.locator(name).bounding_box() for name in (".track", ".range"))
            drawn = [(x - track["x"]) / track["width"] for x in (bar["x"], bar["x"] + bar["width"])]
            assert drawn == pytest.approx([int(row[8]) / length, int(row[9]) / length], abs=0.01)

        page.get_by_label("Protein id or family").fill("p5")
        page.get_by_role("button", name="Find").click()
        page.get_by_role("heading", name="p5").wait_for()
        page.get_by_role("link", name="F000").first.click()
        expect(page.get_by_text("2 proteins in 2 genomes")).to_be_visible()

        page.get_by_role("link", name="Search a sequence").click()
        page.get_by_label("Sequence").fill(proteins(1)["p2"])
        page.get_by_role("button", name="Search").click()
        page.get_by_role("link", name=HOSTILE).wait_for()

        assert page.evaluate("window.hurt") is None
        assert all("responded with a status of 4" in error for error in errors)
        assert all(url.removeprefix("blob:").startswith(str(service.base_url)) for url in urls)
        assert not any(service.token in url for url in urls)
