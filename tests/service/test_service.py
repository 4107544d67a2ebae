"""The HTTP interface and the inbox of one running service. Each test has genomes of its own."""

import gzip
import stat

import httpx
import pytest
from genome_samples import command, fasta, proteins, table
from harness.service import serving
from harness.trial import until


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service") / "project"
    with serving(folder, "--settle", "0.1", "--max-upload", "200K") as client:
        assert client.ask("genomes") == {"release": 0, "total": 0, "offset": 0, "items": []}
        for seed, name in enumerate("abc"):
            assert client.upload(f"{name}.faa", fasta(proteins(seed))).status_code == 202
        client.settle()
        yield client


def test_homologs_are_the_rows_of_the_table(service):
    download = service.get("/api/downloads/pairs.tsv.gz")
    assert download.content == (service.folder / "results" / "pairs.tsv.gz").read_bytes()
    answer = service.ask("homologs", genome="b", protein="p1")
    assert int(download.headers["Allkin-Release"]) == answer["release"]
    rows = [row for row in table(service.folder) if ("b", "p1") in (row[:2], row[2:4])]
    expected = {
        (*(row[2:4] + row[8:12] if row[0] == "b" else row[:2] + row[10:12] + row[8:10]), row[4])
        for row in rows
    }
    keys = ("genome2", "protein2", "start1", "end1", "start2", "end2")
    hits = answer["items"]
    assert {(*(str(hit[key]) for key in keys), f"{hit['score']:.2f}") for hit in hits} == expected
    assert len(hits) == 2
    assert hits[0]["score"] > hits[1]["score"]
    assert service.ask("homologs", genome="b", protein="p1", offset=1, limit=1)["items"] == hits[1:]


def test_protein_and_family(service):
    protein = service.ask("protein", genome="c", protein="p2")
    assert protein["sequence"] == proteins(2)["p2"]
    family = service.ask(f"families/{protein['family']}")
    assert [(p["genome"], p["protein"]) for p in family["items"]] == [(g, "p2") for g in "abc"]
    assert service.ask("proteins", protein="p2")["items"] == family["items"]
    assert service.ask("proteins", genome="c", limit=5)["total"] == 12


def test_pasted_sequence_finds_what_the_stored_one_does(service):
    pasted = f">mine\r\n{proteins(1)['p4'].lower()}*\r\n"
    itself, *others = service.post("/api/search", content=pasted).json()["items"]
    assert (itself["genome2"], itself["identity"]) == ("b", 1)
    assert others == service.ask("homologs", genome="b", protein="p4")["items"]


@pytest.mark.parametrize(
    ("request_line", "body", "status", "message"),
    [
        ("GET /api/homologs?genome=z&protein=p1", "", 404, "no genome named 'z'"),
        ("GET /api/homologs?genome=a&protein=%00", "", 404, "has no protein named"),
        ("GET /api/homologs?genome=a", "", 422, "protein: Field required"),
        ("GET /api/genomes?limit=1001", "", 422, "limit: Input should be less than or equal"),
        ("GET /api/genomes?release=99", "", 404, "no release 99"),
        ("GET /api/families/F9999999", "", 404, "no family named"),
        ("GET /api/jobs/999", "", 404, "no job 999"),
        ("GET /api/downloads/token", "", 422, "file: Input should be"),
        ("DELETE /api/genomes/z", "", 404, "no genome named 'z'"),
        ("PUT /api/genomes/..%2Fx", ">p\nMK\n", 422, "has a slash"),
        ("PUT /api/genomes/x%0Ay", ">p\nMK\n", 404, "Not Found"),
        ("PUT /api/genomes/x%09y", ">p\nMK\n", 422, "has a control character"),
        ("PUT /api/genomes/x", "", 422, "the file is empty"),
        ("PUT /api/genomes/x", ">p\nM1\n>p\nMK\n", 422, "2 faults in the input"),
        ("PUT /api/genomes/x", "M" * 300_000, 413, "limit of 204,800 bytes"),
        ("PUT /api/genomes/x", [b"M" * 100_000] * 3, 413, "limit of 204,800 bytes"),
        ("PUT /api/genomes/x", gzip.compress(bytes(10**7)), 413, "after decompression"),
        ("PUT /api/genomes/a", ">p\nMK\n", 409, "has a genome a with other content"),
        ("POST /api/search", ">p\nMK\n>q\nMK", 422, "one sequence at a time"),
        ("POST /api/search", "", 422, "no record has any residues"),
        ("POST /api/search", "MK" * 20_001, 413, "limit is 40,000 residues"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_refusals(service, request_line, body, status, message):
    jobs = service.ask("jobs")["total"]
    answer = service.request(*request_line.split(), content=body)
    assert (answer.status_code, service.ask("jobs")["total"]) == (status, jobs)
    assert message in answer.json()["detail"]
    assert not list((service.folder / "service" / "queue").glob("arriving-*"))


def test_only_health_answers_without_the_token(service):
    described = service.get("/openapi.json").json()["paths"]
    endpoints = [
        (verb, path) for path in described for verb in described[path] if path != "/health"
    ]
    assert len(endpoints) > 12
    jobs = service.ask("jobs")["total"]
    with httpx.Client(base_url=service.base_url, trust_env=False) as stranger:
        for verb, path in [*endpoints, ("get", "/"), ("get", "/openapi.json"), ("get", "/health/")]:
            for given in (b"", b"Bearer", b"Bearer \xe9", f"Bearer {service.token[:-1]}".encode()):
                url = path.format(name="a", number=1, file="families.tsv")
                answer = stranger.request(verb, url, headers={b"Authorization": given})
                assert answer.status_code == 401
        assert stranger.get("/health").json() == {"status": "ok"}
    assert service.ask("jobs")["total"] == jobs
    assert service.base_url.host == "127.0.0.1"
    assert stat.S_IMODE((service.folder / "service" / "token").stat().st_mode) == 0o600


def test_repeat_replace_and_remove(service):
    first, second = proteins(5, range(20, 24)), proteins(6, range(22, 25))
    job = service.upload("d", fasta(first)).json()["job"]
    again = service.put("/api/genomes/d.fa.gz", content=gzip.compress(fasta(first).encode()))
    assert (again.status_code, again.json()["known"]) == (200, True)
    assert service.upload("d", fasta(second), replace=True).json()["job"]["kind"] == "replace"
    removal = service.delete("/api/genomes/d").json()
    service.settle()
    added = service.ask(f"jobs/{job['id']}")["release"]
    assert service.ask(f"jobs/{removal['id']}")["release"] == added + 2
    assert [service.ask("genomes/d", release=n)["proteins"] for n in (added, added + 1)] == [4, 3]
    assert "d" not in service.genome_names()
    newest = service.ask("releases", limit=2)["items"]
    assert [(each["added"], each["removed"]) for each in newest] == [([], ["d"]), (["d"], ["d"])]
    assert not list((service.folder / "service" / "queue").iterdir())


def test_inbox_waits_for_a_copy_and_mends_one_that_stalled(service):
    inbox, text = service.folder / "inbox", fasta(proteins(7, range(30, 36)))
    half = text.index(">p33")
    (inbox / "notes.txt").write_text("not a proteome")
    with (inbox / "open.faa").open("w") as copy:
        copy.write(text[:half])
        copy.flush()
        (inbox / "bad.faa").write_text(">p\nM1\n")
        (inbox / "GCF_1").mkdir()
        (inbox / "GCF_1" / "protein.faa").write_text(fasta(proteins(8, [40])))
        (inbox / "stalled.faa").write_text(text[:half])
        until(lambda: {"stalled", "GCF_1"} <= {*service.genome_names()})
        assert "open" not in {job["genome"] for job in service.ask("jobs")["items"]}
        copy.write(text[half:])
    (inbox / "stalled.faa").write_text(text)
    until(lambda: service.ask("genomes/stalled")["proteins"] == 6)
    until(lambda: "open" in service.genome_names())
    assert service.ask("genomes/open")["proteins"] == 6
    [refused] = service.ask("jobs", state="failed")["items"]
    assert refused["error"].startswith("bad.faa, line 2, protein p: '1' in the sequence")


def test_metrics(service):
    lines = service.get("/metrics").text.splitlines()
    assert f"allkin_genomes {len(service.genome_names())}.0" in lines
    assert any('_count{endpoint="upload_genome",status="202"}' in line for line in lines)


def test_second_service_is_refused(service, tmp_path):
    same_folder = command("serve", service.folder, "--port", 0)
    assert same_folder.returncode == 1
    assert "is in use by process" in same_folder.stderr
    same_port = command("serve", tmp_path / "other", "--port", service.base_url.port)
    assert "Cannot listen on 127.0.0.1" in same_port.stderr
    assert not (tmp_path / "other").exists()
