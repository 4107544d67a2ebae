import bz2
import gzip
import lzma
import pickle
import random

import pytest
from xopen import xopen

from allkin.formats import text
from allkin.formats.faults import InputError, TooLarge
from allkin.formats.inputs.genomes import read_inputs
from allkin.formats.names import check_name

CLEAN = b">p1 first protein\nMKVLAAGIWE\nHHFDS\n>p2\nMSTNPQRYC\n"


@pytest.fixture
def read(write):
    def read(content, file="g.faa", **limits):
        return read_inputs([write(file, content)], **limits).genomes[0]

    return read


@pytest.fixture
def refusal(read):
    def refusal(content, **limits):
        with pytest.raises(InputError) as caught:
            read(content, **limits)
        return str(caught.value)

    return refusal


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "crlf": CLEAN.replace(b"\n", b"\r\n"),
    "cr": CLEAN.replace(b"\n", b"\r"),
    "bom": b"\xef\xbb\xbf" + CLEAN,
    "no final newline": CLEAN.rstrip(),
    "blank lines": b"\n \n" + CLEAN.replace(b"\n", b"\n\n"),
    "one line": CLEAN.replace(b"E\nH", b"EH"),
    "lower case": CLEAN.lower(),
    "blanks in sequence": CLEAN.replace(b"LAA", b"L A\tA").replace(b"\n", b" \n"),
    "blank before id": CLEAN.replace(b">", b"> "),
    "stops": CLEAN.replace(b"DS", b"DS*").replace(b"YC", b"YC\n."),
    "latin-1 description": CLEAN.replace(b"first", b"f\xefrst"),
    "tab and > in header": CLEAN.replace(b" first", b"\t5'->3' >first"),
    "gzip": gzip.compress(CLEAN),
    "gzip members": gzip.compress(CLEAN[:20]) + gzip.compress(CLEAN[20:]),
    "bzip2": bz2.compress(CLEAN),
    "xz": lzma.compress(CLEAN),
}


@pytest.mark.parametrize("form", SAME_AS_CLEAN)
def test_forms_of_the_same_file(read, form):
    genome = read(SAME_AS_CLEAN[form])
    assert genome.ids == ["p1", "p2"]
    assert genome.letters == [b"MKVLAAGIWEHHFDS", b"MSTNPQRYC"]
    assert (genome.notes, genome.excluded) == ({}, {})
    assert genome.checksum == read(CLEAN).checksum


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
def test_compression_is_told_by_content_and_must_be_whole(read, refusal, tmp_path, suffix):
    with xopen(tmp_path / f"packed.{suffix}", "wb", threads=0) as stream:
        stream.write(CLEAN)
    packed = (tmp_path / f"packed.{suffix}").read_bytes()
    assert read(packed, "upload").ids == read(CLEAN, f"unpacked.faa.{suffix}").ids == ["p1", "p2"]
    assert "g.faa: the file is truncated or damaged" in refusal(packed[:-6])


def test_odd_forms_are_kept_and_counted(read):
    genome = read(b">odd\nMUOBZJ*K.L*\n>aligned\n--MK-L*--\n>none\n>stop\n*\n>tiny\nM\n>x\nXXXX\n")
    assert dict(zip(genome.ids, genome.letters, strict=True)) == {
        "odd": b"MUOBZJ*K.L",
        "aligned": b"MKL",
        "tiny": b"M",
        "x": b"XXXX",
    }
    assert genome.notes == {"odd_letters": 1, "gaps_removed": 1}
    assert genome.excluded == {"none": "no residues", "stop": "no residues"}


@pytest.mark.parametrize("protein", ["sp|P1|A_B", "a\"b'c,d", "<b>&amp;", "=1+1", "é" * 500])
def test_ids_are_unchanged(read, protein):
    genome = read(f">{protein} a\tnote \nMKL\n".encode())
    assert (genome.ids, genome.descriptions) == ([protein], ["a note"])


@pytest.mark.parametrize(
    "letters", ["GTGG", "GTGG" * 50, "GSCGGSCATG" * 9 + "SS", "X" * 99, "N" * 99]
)
def test_simple_proteins_are_not_nucleotides(read, letters):
    assert read(f">p\n{letters}\n".encode()).letters == [letters.encode()]


@pytest.mark.parametrize("bases", ["ACGT", "acgu", "AAAATTTTGC", "ACGTNNNNNN", "ACGT" * 9 + "RY"])
def test_nucleotides_are_refused_without_the_faults_that_follow(refusal, bases):
    chromosome = "".join(random.Random(1).choices(bases, k=2000))
    assert refusal(f">c\n{chromosome}\n".encode(), max_length=100) == (
        "g.faa: these are nucleotides, not amino acids. "
        "Give the proteins or the annotation, or add --call-genes for a prokaryote."
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + b">p1\nMK\n", "line 6, protein p1: the same id is on line 1"),
        (CLEAN + b">p1\n", "line 6, protein p1: the same id is on line 1"),
        (b"\n\n" + CLEAN + b">\nMK\n", "line 8: a header with no id"),
        (CLEAN.replace(b"HH", b"H1H"), "line 3, protein p1: '1' in the sequence"),
        (CLEAN.replace(b"HH", b"H?H").replace(b"\n", b"\r"), "line 3, protein p1: '?' in"),
        (CLEAN.replace(b"HH", "HßH".encode()), "line 3, protein p1: 'ß' in the sequence"),
        (CLEAN.rstrip() + CLEAN, "line 5, protein p2: '>' in the middle of a sequence line"),
        (CLEAN.replace(b"p2", b"p\xe9"), "line 4, protein p?: the id has a control character"),
        (b"@read\nACGT\n+\n>III\n", "line 1: this looks like FASTQ"),
        (b"\n<!DOCTYPE html>\n", "line 2: this is HTML"),
        (b"my proteins\n" + CLEAN, "line 1: text before the first '>' header ('my proteins')"),
        (CLEAN.decode().encode("utf-16"), "plain UTF-8 text"),
        (b"", "the file is empty"),
        (gzip.compress(b"\n", mtime=0), "the file is empty"),
        (b">p1 MKVL\n>p2 MSTN\n", "no record has any residues"),
        (
            b">p1 MKVL\n>p2 MSTN\n>p3\nMK\n",
            "2 of 3 records are empty. Put each sequence on the lines",
        ),
        (b">p1\nMK\0L\n", "line 2, protein p1: '\\x00' in the sequence"),
    ],
)
def test_refusals_name_the_cause(refusal, content, message):
    assert message in refusal(content)


def test_all_faults_are_listed_in_line_order(read):
    with pytest.raises(InputError) as caught:
        read(b">a\nMKLMKL\n>a\nMK\n>b\nM7\n>\nMK\n", max_length=5)
    error = pickle.loads(pickle.dumps(caught.value))
    assert [(fault.line, fault.protein) for fault in error.faults] == [
        (1, "a"),
        (3, "a"),
        (6, "b"),
        (7, ""),
    ]
    assert "4 faults" in str(error)
    assert "6 residues, over the limit of 5" in str(error)


def test_one_cause_in_many_records_gives_one_message(refusal):
    assert refusal(b"".join(b">p%d\nM1\n" % k for k in range(12))) == (
        "g.faa, line 2, protein p0: '1' in the sequence; likewise on lines 4, 6, 8, 10, 12, 14, "
        "16, 18, 20, 22 and 1 more. Keep only amino-acid letters in sequence lines."
    )


@pytest.mark.parametrize("record", [b">\n", b">a\nMK\n"])
def test_a_file_of_faults_is_not_read_to_its_end(refusal, record):
    message = refusal(gzip.compress(record * 1_000_000)[:-20])
    assert "truncated" not in message
    assert len(message) < 300


def test_placeholders_are_excluded(read):
    genome = read(b">a\nMK\n>b\nSequence unavailable\n>\nSequence unavailable\n>c\nNone\n")
    assert (genome.ids, genome.notes) == (["a"], {})
    assert list(genome.excluded) == ["b", "(line:5)", "c"]
    assert genome.excluded["b"] == "a placeholder, not a sequence (Sequence unavailable)"


@pytest.mark.parametrize("size", range(1, 12))
def test_the_size_of_blocks_makes_no_difference(read, refusal, monkeypatch, size):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", size)
    assert read(SAME_AS_CLEAN["blank lines"]).letters == [b"MKVLAAGIWEHHFDS", b"MSTNPQRYC"]
    assert "line 8, protein p1: the same id is on line 2" in refusal(b"\n" + CLEAN + b"\n>p1\nMK")


def test_the_length_limit_can_be_raised(read, refusal):
    content = b">long\n" + b"MKLE" * 25_000 + b"W\n"
    assert "100,001 residues, over the limit of 100,000" in refusal(content)
    assert len(read(content, max_length=100_001).letters[0]) == 100_001


def test_the_size_limit_counts_decompressed_bytes(read):
    assert read(gzip.compress(CLEAN), max_bytes=len(CLEAN)).ids == ["p1", "p2"]
    with pytest.raises(TooLarge, match="more than 10,000 bytes after decompression"):
        read(gzip.compress(b">p\n" + b"M" * 1_000_000), max_bytes=10_000)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "is empty"),
        ("../x", "has a slash"),
        ("..", "starts with a dot"),
        ("a\tb", "has a control character"),
        ("é" * 101, "is longer than 200 bytes"),
    ],
)
def test_unsafe_genome_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        check_name(name)
