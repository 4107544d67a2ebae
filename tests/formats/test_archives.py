import gzip
import io
import tarfile
from pathlib import Path

import pytest

from allkin.formats import text
from allkin.formats.faults import CutShort, TooLarge
from allkin.formats.inputs.genomes import read_inputs

FILES = {"set/a.faa": ">a\nMKV\n", "set/b.faa.gz": ">b\nMKW\n", "__MACOSX/set/._a.faa": "junk"}
KINDS = pytest.mark.parametrize("archive", ["in.zip", "in.tar", "in.tgz"])


@KINDS
def test_an_archive_is_told_by_content_and_must_be_whole(write, read, refusal, archive):
    data = Path(write(archive, FILES)).read_bytes()
    assert read(write("upload", data)) == {"a": {"a": "MKV"}, "b": {"b": "MKW"}}
    for size in {"in.tar": (700, 1024, 2048)}.get(archive, (len(data) // 2,)):
        assert "truncated or damaged" in refusal(write(archive, data[:size]), kind=CutShort)


@KINDS
@pytest.mark.parametrize("name", ["../a.faa", "/a.faa", "x\\..\\..\\a.faa"])
def test_names_cannot_lead_out(write, refusal, archive, name):
    assert "leads out of the archive" in refusal(write(archive, {name: ">a\nMK\n"}))


def test_links_are_not_followed(write, refusal, tmp_path):
    link, data = tarfile.TarInfo("a.faa"), io.BytesIO()
    link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / write("outside.faa"))
    with tarfile.open(None, "w", data) as archive:
        archive.addfile(link)
    assert "'a.faa' is a link, not a file" in refusal(write("in.tar", data.getvalue()))


@KINDS
def test_the_limit_counts_all_that_an_archive_unpacks_to(write, read, refusal, archive):
    write(archive, {f"{name}.faa.gz": f">{name}\n{'MKVLE' * 2000}\n" for name in "abc"})
    assert len(read(archive, max_bytes=40_000)) == 3
    message = refusal(archive, max_bytes=25_000, kind=TooLarge)
    assert message.startswith(f"{archive}: more than 25,000 bytes after decompression")


def test_expansion_is_limited_by_default(write, refusal, monkeypatch):
    monkeypatch.setattr(text, "ALWAYS_UNPACKED", 1000)
    content = ">a\n" + "M" * 1_000_000
    for file in write("a.faa", gzip.compress(content.encode())), write("a.zip", {"a.faa": content}):
        assert "after decompression. Unpack it yourself" in refusal(file, kind=TooLarge)


def test_archives_in_a_folder_add_only_what_is_not_there(write):
    write("set/a.faa", ">a\nMKV\n"), write("set/all.zip", FILES), write("set/db.tgz", {"x.pin": ""})
    write("set/one.zip", {"GCA_000000001.1/protein.faa": ">c\nMC\n"})
    write("set/two.zip", {"GCF_000000001.1/protein.faa": ">d\nMD\n"})
    inputs = read_inputs(["set"])
    assert [genome.ids for genome in inputs.genomes] == [["d"], ["a"], ["b"]]
    assert sorted(inputs.skipped) == [
        "set/all.zip/set/a.faa",
        "set/db.tgz",
        "set/one.zip/GCA_000000001.1/protein.faa",
    ]


def test_two_archives_cannot_give_one_name(write, refusal):
    archives = [write(f"{k}.zip", {"a.faa": f">{k}\nMK\n"}) for k in (1, 2)]
    assert "2.zip/a.faa: gives the genome name 'a', as 1.zip/a.faa does" in refusal(*archives)
    assert "gives the genome name 'a', as a.faa does" in refusal(write("a.faa"), archives[0])
