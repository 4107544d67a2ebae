import gzip
import io
import tarfile
import zipfile

import pytest

from allkin.formats.faults import InputError
from allkin.formats.inputs.genomes import read_inputs

PROTEOME = ">p1\nMKVL\n>p2\nMKVLWE\n>p3\nMKVLWD\n>p4\nMS\n"


def packed(name, content):
    """Text, or for an archive its files by name."""
    if isinstance(content, bytes):
        return content
    if isinstance(content, str):
        return gzip.compress(content.encode()) if name.endswith(".gz") else content.encode()
    data = io.BytesIO()
    if name.endswith(".zip"):
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for member, text in content.items():
                archive.writestr(member, packed(member, text))
    else:
        with tarfile.open(None, "w:gz" if name.endswith("gz") else "w", data) as archive:
            for member, text in content.items():
                info, body = tarfile.TarInfo(member), packed(member, text)
                info.size = len(body)
                archive.addfile(info, io.BytesIO(body))
    return data.getvalue()


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Write a file in the current folder, which is new, and return its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, content=PROTEOME):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(packed(name, content))
        return name

    return write


@pytest.fixture
def read():
    """The proteins of each genome."""

    def read(*paths, **options):
        return {
            genome.name: dict(zip(genome.ids, map(bytes.decode, genome.letters), strict=True))
            for genome in read_inputs(paths, **options).genomes
        }

    return read


@pytest.fixture
def refusal():
    def refusal(*paths, kind=InputError, **options):
        with pytest.raises(kind) as caught:
            read_inputs(paths, **options)
        return str(caught.value)

    return refusal
