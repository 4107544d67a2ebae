"""The HTTP interface and the inbox of one running service. Each test has genomes of its own."""

import gzip
import io
import os
import resource
import signal
import socket
import stat
import zipfile
from contextlib import ExitStack

import httpx
import psutil
import pytest
from genome_samples import command, fasta, proteins, table
from harness.service import serving
from harness.trial import until


def few_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service") / "project"
    options = ("--settle", "0.1", "--max-upload", "200K", "--threads", "1", "--outgroup", "b")
    with (
        (folder.parent / "log").open("w") as log,
        serving(folder, *options, stderr=log, preexec_fn=few_descriptors) as client,
    ):
        assert client.ask("genomes") == {"release": 0, "total": 0, "offset": 0, "items": []}
        assert client.ask("releases")["total"] == client.ask("families")["total"] == 0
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
    stored = service.ask("homologs", genome="b", protein="p4")["items"]
    assert others == [hit | {"query": "mine"} for hit in stored]


def test_many_sequences_are_placed_and_paged(service):
    text = fasta(proteins(9, [1, 99, 2, 4]))
    whole = service.post("/api/search", content=text).json()
    assert [hit["query"] for hit in whole["items"]] == ["p1"] * 3 + ["p2"] * 3 + ["p4"] * 3
    first, unknown, *_ = whole["queries"]
    assert first["orthogroup"] == service.ask("protein", genome="a", protein="p1")["orthogroup"]
    assert (unknown["homologs"], bool(unknown["note"])) == (0, True)
    path = f"searches/{service.post('/api/searches', content=text).json()['id']}"
    assert service.ask(path)["items"] == whole["queries"]
    for offset in range(11):
        page = service.ask(f"{path}/homologs", offset=offset, limit=4)
        assert (page["total"], page["items"]) == (9, whole["items"][offset : offset + 4])
    assert service.ask(f"{path}/homologs", query=3)["items"] == whole["items"][3:6]
    assert service.ask(f"{path}/homologs", filter="p4")["items"] == whole["items"][6:]


def test_orthologs_and_trees_are_those_of_the_tables(service):
    service.get("/api/downloads/orthologs.tsv.gz").raise_for_status()
    rows = [row for row in table(service.folder, "orthologs.tsv.gz") if row[:2] == ("a", "p1")]
    answer = service.ask("orthologs", genome="a", protein="p1")
    assert [(p["genome"], p["protein"], p["relation"]) for p in answer["items"]] == [
        row[2:5] for row in rows
    ]
    assert len(rows) == answer["genomes"] == 2
    assert service.ask("orthologs", genome="a", protein="p1", other="c")["total"] == 1
    name = answer["items"][0]["orthogroup"]
    assert service.ask("find", text=name.lower())["group"] == name
    nodes = service.ask(f"orthogroups/{name}/tree")["nodes"]
    leaves = sorted((node["protein"] for node in nodes if node["tip"]), key=lambda p: p["genome"])
    assert leaves == service.ask(f"orthogroups/{name}")["items"]
    part = service.ask(f"orthogroups/{name}/tree", rows=2, genome="c", protein="p1")["nodes"]
    assert sorted(node["marked"] for node in part if node["tip"])[-2:] == [False, True]
    tree = service.ask("species-tree")
    assert tree["rooting"]["method"] == "outgroup"
    assert "b" in [node["name"] for node in tree["nodes"] if node["parent"] == 0]
    newick = service.get("/api/downloads/species_tree.nwk").text
    assert service.ask("species-tree", newick=True)["newick"] == newick.strip()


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
        ("PUT /api/genomes/x", gzip.compress(bytes(10**7), mtime=0), 413, "after decompression"),
        ("PUT /api/genomes/a", ">p\nMK\n", 409, "has a genome a with other content"),
        ("PUT /api/genomes/protein.faa?genome=", ">p\nMK\n", 422, "this name is not a genome's"),
        ("PUT /api/genomes/x?genome=..", ">p\nMK\n", 422, "starts with a dot"),
        ("POST /api/jobs/1/retry", "", 409, "Job 1 has not failed"),
        ("GET /api/proteins?sort=colour", "", 422, "can be sorted by genome, protein"),
        ("GET /api/jobs?sort=id;", "", 422, "can be sorted by id, kind"),
        ("GET /api/orthogroups/OG9999999", "", 404, "no orthogroup named"),
        ("GET /api/species-tree?node=99", "", 404, "no node 99"),
        ("GET /api/searches/..", "", 404, "Not Found"),
        ("GET /api/searches/0123456789abcdef01234567", "", 404, "no longer has this search"),
        ("POST /api/search", ">p\nMK\n>p\nMK", 422, "the same id is on line 1"),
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
    assert not list((service.folder / "service" / "queue").iterdir())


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
                url = path.format(name="a", number=1, id="0", file="families.tsv")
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


def test_genomes_that_differ_only_in_descriptions_keep_their_own(service):
    def described(words):
        return fasta({f"{name} {words}": letters for name, letters in proteins(7, [30]).items()})

    def description(genome):
        return service.ask("protein", genome=genome, protein="p30")["description"]

    os.kill(writer := service.writer(), signal.SIGSTOP)
    try:
        for name in ("e", "f"):
            assert service.upload(name, described(f"of {name}")).status_code == 202
        assert service.upload("e", described("anew")).status_code == 200
    finally:
        os.kill(writer, signal.SIGCONT)
    service.settle()
    assert [description("e"), description("f")] == ["of e", "of f"]
    assert service.upload("e", described("anew"), replace=True).status_code == 202
    assert service.upload("e", described("anew"), replace=True).status_code == 200
    service.settle()
    assert description("e") == "anew"


def test_an_archive_and_the_inbox_give_genomes_by_the_one_reader(service):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for k in (1, 2):
            path = f"ncbi_dataset/data/GCF_00000000{k}.1/protein.faa"
            archive.writestr(path, fasta(proteins(k, [40])))
    answer = service.upload("ncbi_dataset.zip", packed.getvalue()).json()
    assert [each["genome"] for each in answer["genomes"]] == ["GCF_000000001.1", "GCF_000000002.1"]
    refusal = service.put("/api/genomes/x.zip?genome=x", content=packed.getvalue())
    assert "holds 2 genomes, which cannot all be named x" in refusal.json()["detail"]

    (service.folder / "inbox" / "gene.gff").write_text(
        "##gff-version 3\nc\t.\tCDS\t1\t15\t.\t+\t0\tID=g1;product=tiny\n"
        "##FASTA\n>c\nATGAAAGTTTGGTAA\n"
    )
    until(lambda: {"gene", "GCF_000000002.1"} <= {*service.genome_names()})
    assert service.ask("protein", genome="gene", protein="g1")["sequence"] == "MKVW"


def test_silent_connections_time_out_and_keep_nobody_out(service):
    address = service.base_url.host, service.base_url.port
    with ExitStack() as stack:
        silent = [stack.enter_context(socket.create_connection(address, 60)) for _ in range(260)]
        silent[-1].sendall(b"GET /health HTTP/1.1\r\n")  # and never the rest
        assert httpx.get(service.base_url.join("/health"), timeout=5, trust_env=False).is_success
        assert service.upload("a", fasta(proteins(0))).status_code == 200  # it can open files
        assert [connection.recv(1) for connection in silent] == [b""] * 260
    assert (service.folder.parent / "log").stat().st_size < 100_000


def test_past_releases_keep_no_files_open(service):
    assert service.ask("status")["release"]["number"] > 5
    for process in (service.process.pid, service.writer()):
        assert psutil.Process(process).num_fds() < 70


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
