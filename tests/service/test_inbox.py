"""The inbox and the queue, with no writer: the project is what its pending jobs will make it."""

import gzip
import os
import shutil
from contextlib import closing
from types import SimpleNamespace

import pytest
from genome_samples import fasta, proteins
from harness.service_faults import short_of_memory

from allkin.formats.inputs.options import ReadOptions
from allkin.service import inbox as inbox_module
from allkin.service import roles
from allkin.service.child import Child
from allkin.service.database import Database
from allkin.service.inbox import DOUBTFUL_SETTLES, Inbox
from allkin.service.intake import Intake
from allkin.service.job_queue import JobQueue
from allkin.service.uploads import accept_upload

TEXT = fasta(proteins(1, range(10)))


@pytest.fixture(scope="module")
def checker():
    with closing(Child(roles.checker)) as child:
        yield child


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(inbox_module, "time", SimpleNamespace(monotonic=lambda: now[0]))
    return now


class Lab:
    def __init__(self, home, checker, clock):
        self.folder, self.clock, self.database = home / "inbox", clock, Database(home / "jobs")
        self.folder.mkdir(exist_ok=True)
        self.queue = JobQueue(self.database)
        empty = SimpleNamespace(genomes_by_name={})
        self.intake = Intake(home / "queue", self.queue, 99, ReadOptions(), checker, lambda: empty)
        self.inbox = Inbox(self.folder, self.intake, self.database, settle=1)

    def wait(self, settles=1):
        self.inbox.look()
        self.clock[0] += settles
        self.inbox.look()

    def copy(self, name, content):
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        self.wait()

    def proteins(self, name):
        return (genome := self.intake.expected_genome(name)) and len(genome.ids)

    def errors(self):
        return [job.error for job in self.queue.page("failed", [], "id", False, 0, 99)[1]]


@pytest.fixture
def lab(tmp_path, checker, clock):
    (tmp_path / "lab").mkdir()
    made = Lab(tmp_path / "lab", checker, clock)
    with closing(made.database):
        yield made


def records(count):
    return TEXT[: TEXT.index(f">p{count}")]


def test_a_copy_that_stalls_twice_ends_as_the_whole_genome(lab):
    lab.copy("g.faa", records(5))
    assert lab.proteins("g") == 5  # nothing shows that this is not all
    lab.copy("g.faa", records(3))
    assert lab.proteins("g") == 5
    assert "it holds only the start of g" in lab.errors()[0]
    lab.copy("g.faa", TEXT)
    assert lab.proteins("g") == 10


def test_a_file_that_ends_inside_a_line_waits(lab):
    for percent in (50, 30):
        lab.copy("g.faa", TEXT[: len(TEXT) * percent // 100])
        assert (lab.proteins("g"), lab.inbox.unfinished) == (None, ["g.faa"])
    lab.copy("g.faa", TEXT.rstrip())
    lab.wait(DOUBTFUL_SETTLES)
    assert (lab.proteins("g"), lab.inbox.unfinished, lab.errors()) == (10, [], [])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (records(5) + ">p", "ends in the middle of a line"),
        ((">p\n" + "MKV" * 2000)[:4096], "ends in the middle of a line"),
        (gzip.compress(TEXT.encode(), mtime=0)[:-20], "truncated or damaged"),
        (records(5) + "\0" * 500 + "\n", "in the sequence"),
    ],
    ids=["header", "block", "gzip", "preallocated"],
)
def test_a_file_that_is_plainly_cut_is_refused_until_it_is_whole(lab, content, message):
    lab.copy("g.faa", content)
    lab.wait(DOUBTFUL_SETTLES)
    [error] = lab.errors()
    assert error.startswith("g.faa")
    assert message in error
    assert not lab.proteins("g")
    lab.copy("g.faa", TEXT)
    assert lab.proteins("g") == 10


def test_an_annotation_is_taken_when_its_assembly_has_come(lab):
    lab.copy("g.gff", "##gff-version 3\nc\t.\tCDS\t1\t15\t.\t+\t0\tID=g1\n")
    assert not lab.proteins("g")
    lab.copy("g.fna", ">c\nATGAAAGTTTGGTAACCGGCCTTAA\n")
    assert lab.intake.expected_genome("g").letters == [b"MKVW"]


def test_an_upload_of_fasta_is_read_whatever_its_name(lab):
    names = {name: name for name in ("E. coli K-12", "x.csv", "x.splice", "x_DNA", "annot")}
    names |= {"y_additional.fasta": "y_additional", "z_protein.faa.gz": "z_protein"}
    for file, name in (names | {"protein.faa": "protein"}).items():
        with lab.intake.arrival() as folder:
            (folder / file).write_text(TEXT)
            assert accept_upload(lab.intake, folder / file, None, False).genome == name


def test_a_file_that_is_open_for_writing_waits(lab):
    with (lab.folder / "g.faa").open("w") as copy:
        print(records(5), end="", file=copy, flush=True)
        lab.wait()
        assert not lab.proteins("g")
    lab.wait()
    assert lab.proteins("g") == 5


def test_it_follows_its_own_file_but_no_other_of_that_name(lab):
    lab.copy("g.faa", records(5))
    (lab.folder / "g.faa").unlink()
    lab.wait()
    lab.copy("g.faa", TEXT)
    assert lab.proteins("g") == 10
    lab.copy("g.faa", fasta(proteins(2, range(7))))
    assert lab.proteins("g") == 7
    (lab.folder / "g.faa").unlink()
    lab.wait()
    lab.copy("g.faa", fasta(proteins(3, range(4))))
    assert lab.proteins("g") == 7
    assert "the project has a genome g with other content" in lab.errors()[0]


@pytest.mark.parametrize("how", [shutil.copyfile, os.link], ids=["cp -r", "cp -al"])
def test_a_removed_genome_stays_out_of_a_copy(lab, tmp_path, checker, clock, how):
    lab.copy("g.faa", TEXT)
    lab.intake.remove("g")
    lab.database.close()
    home = shutil.copytree(tmp_path / "lab", tmp_path / "copy", copy_function=how)
    copy = Lab(home, checker, clock)
    copy.wait()
    assert not copy.proteins("g")
    assert not (home / "jobs").samefile(tmp_path / "lab" / "jobs")

    (copy.folder / "g.faa").rename(tmp_path / "away")  # as when a mount is lost
    copy.wait()
    (tmp_path / "away").rename(copy.folder / "g.faa")
    copy.wait()
    assert not copy.proteins("g")
    (copy.folder / "g.faa").unlink()
    copy.wait()
    copy.copy("g.faa", TEXT)
    assert copy.proteins("g") == 10
    copy.database.close()


def test_files_that_give_no_genome_are_reported_once(lab):
    os.mkfifo(lab.folder / "pipe.faa")
    for name in ("notes.txt", "protein.faa", "twice.fa", "twice.faa"):
        (lab.folder / name).write_text(TEXT)
    lab.copy("bad.faa", "".join(f">p{k}\nM1\n" for k in range(1000)))
    lab.wait()
    bad, unnamed, twice = sorted(lab.errors())
    assert bad.startswith("bad.faa, line 2, protein p0: '1' in the sequence")
    assert len(bad) < 600
    assert lab.inbox.skipped["notes.txt"].startswith("not named as FASTA")
    assert unnamed.startswith("protein.faa: this name is not a genome's")
    assert twice.startswith("twice.faa: gives the genome name 'twice', as twice.fa does")


def test_a_file_that_runs_the_reader_out_of_memory_fails_alone(tmp_path, clock):
    with closing(Child(short_of_memory)) as checker:
        lab = Lab(tmp_path, checker, clock)
        for name in ("killed", "large", "sound"):
            (lab.folder / f"{name}.faa").write_text(TEXT)
        lab.wait()
        lab.wait()
    killed, large = lab.errors()
    assert killed.startswith("killed.faa: reading it failed")
    assert "perhaps for lack of memory" in killed
    assert "ran out of memory" in large
    assert lab.proteins("sound") == 10
    lab.database.close()
