"""Zip and tar archives as folders. No name in an archive is ever used as a path."""

import shutil
import stat
import tarfile
import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs.files import File, Folder
from allkin.formats.inputs.layouts import is_worth_unpacking, stem
from allkin.formats.inputs.sheets import WORKBOOK
from allkin.formats.names import UNPRINTABLE
from allkin.formats.text import Allowance, open_nameless, reporting_damage, unpacked

Opener = Callable[[], IO[bytes]]
Member = tuple[list[str], File]  # the folders that lead to a file, and the file

_WORKBOOK_MEMBERS = {"[Content_Types].xml", "mimetype"}


@contextmanager
def open_archive(archive: File, max_bytes: int | None) -> Iterator[Folder]:
    with ExitStack() as stack:
        with reporting_damage(archive.label):
            allowance = archive.new_allowance(max_bytes)
            is_zip = archive.head.startswith(b"PK")
            openers = list((_zip_members if is_zip else _tar_members)(archive, allowance, stack))
        members = []
        for name, opener in openers:
            parts = [part for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
            if name in _WORKBOOK_MEMBERS:
                raise InputError([Fault(archive.label, *WORKBOOK)])
            if ".." in parts or name.startswith("/"):
                problem = f"the name {name!r} leads out of the archive"
                raise InputError([Fault(archive.label, problem, "Pack it with relative names")])
            if parts and not any(part.startswith(".") or part == "__MACOSX" for part in parts):
                label = UNPRINTABLE.sub("?", "/".join([archive.label, *parts]))
                members.append(
                    (parts[:-1], File(parts[-1], label, archive.path, opener, allowance))
                )
        yield _folder((stem(archive.name),), archive.label, members)


def _folder(trail: tuple[str, ...], label: str, members: list[Member]) -> Folder:
    def list_entries() -> list[File | Folder]:
        below = defaultdict(list)
        for folders, file in members:
            if folders:
                below[folders[0]].append((folders[1:], file))
        return [
            *(file for folders, file in members if not folders),
            *(
                _folder((*trail, name), f"{label}/{UNPRINTABLE.sub('?', name)}", inside)
                for name, inside in below.items()
            ),
        ]

    return Folder(trail, label, list_entries)


def _zip_members(
    archive: File, allowance: Allowance, stack: ExitStack
) -> Iterator[tuple[str, Opener]]:
    """A member is unpacked when it is read, and never past the size that it declares."""
    packed = stack.enter_context(zipfile.ZipFile(archive.path))
    allowance.check(sum(member.file_size for member in packed.infolist()))
    for member in packed.infolist():
        if member.flag_bits & 1:
            raise InputError([Fault(archive.label, "it is encrypted", "Unpack it first")])
        if stat.S_ISLNK(member.external_attr >> 16):
            yield member.filename, partial(_refuse_link, archive, member.filename)
        elif not member.is_dir():
            yield member.filename, partial(packed.open, member)


def _tar_members(
    archive: File, allowance: Allowance, stack: ExitStack
) -> Iterator[tuple[str, Opener]]:
    """A compressed tar can only be read in order, so its members wait in numbered files."""
    scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="allkin-")))
    with archive.open() as raw, unpacked(raw) as stream, tarfile.open(None, "r|", stream) as packed:
        for number, member in enumerate(packed):
            allowance.check(member.offset_data + member.size)
            if member.isfile():
                copy = scratch / str(number)
                with copy.open("wb") as file:
                    if is_worth_unpacking(member.name) and (data := packed.extractfile(member)):
                        shutil.copyfileobj(data, file)
                yield member.name, partial(open_nameless, copy)
            elif not member.isdir():
                yield member.name, partial(_refuse_link, archive, member.name)
        # tarfile takes a missing header for the end, which in fact has two blocks of zeros.
        if packed.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("the archive has no end mark")


def _refuse_link(archive: File, name: str) -> IO[bytes]:
    problem = f"{name!r} is a link, not a file"
    raise InputError([Fault(archive.label, problem, "Pack the file that it points to")])
