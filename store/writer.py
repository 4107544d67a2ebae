"""How files enter and leave the store.

A file in store/data is written once, under a name that holds its digest. It counts from the moment
that contents.json lists it, and is deleted once that has been replaced by one that does not.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from secrets import token_hex
from typing import IO, Any

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.core.files import put_in_place
from allkin.store.contents import FULL_BYTES, Contents, StoredPart, StoredRelease
from allkin.store.damage import Damaged, digest_of, read_checked, write_checked
from allkin.store.history import manifest_text
from allkin.store.layout import FORMAT, Layout
from allkin.store.manifest import Manifest, StoredFile
from allkin.store.pages import ArrayFile, ArrayWriter
from allkin.store.tables import BYTES, TABLES

_DATA_FILE = re.compile(r"[a-z0-9_-]+-[0-9a-f]{32}\.(bin|json)")


class Writer:
    """For the holder of the project's lock."""

    def __init__(self, layout: Layout, options: dict[str, Any]) -> None:
        self.layout = layout
        self.description = {"format": FORMAT, "settings": options}

    def draft(self) -> IO[bytes]:
        """A new file for `keep`. Those that are not kept go with the scratch folder."""
        return (self.layout.scratch / token_hex(8)).open("xb")

    def keep(self, draft: IO[bytes], name: str) -> StoredFile:
        stored = StoredFile(name, draft.tell())
        draft.close()
        put_in_place(Path(draft.name), self.layout.data / name)
        return stored

    def open(self, stored: StoredFile) -> ArrayFile:
        return ArrayFile(self.layout.data / stored.name, stored.size, stored.digest)

    def write_file(self, name: str, data: bytes | memoryview) -> StoredFile:
        with self.draft() as draft:
            draft.write(data)
            return self.keep(draft, name)

    def write_with(self, kind: str, fill: Callable[[ArrayWriter], str]) -> StoredFile:
        """`fill` writes the arrays, and returns what `finish` does."""
        with self.draft() as draft:
            digest = fill(ArrayWriter(draft))
            return self.keep(draft, f"{kind}-{digest}.bin")

    def write_arrays(self, kind: str, arrays: Mapping[str, NDArray]) -> StoredFile:
        def fill(writer: ArrayWriter) -> str:
            for name, rows in arrays.items():
                writer.append(name, rows)
            return writer.finish()

        return self.write_with(kind, fill)

    def write_bytes(self, kind: str, data: bytes) -> StoredFile:
        return self.write_arrays(kind, {"bytes": np.frombuffer(data, BYTES)})

    def write_manifest(self, manifest: Manifest) -> StoredRelease:
        text = manifest_text(manifest)
        file = self.write_file(f"release-{manifest.number:06}-{digest_of(text)}.json", text)
        derived = [record.file for record in manifest.derived.values()]
        return StoredRelease(manifest.number, file, derived)

    def describe(self) -> None:
        write_checked(self.layout.description, self.description, 2)

    def save(self, contents: Contents, newest: Manifest) -> None:
        """The first rename commits. The spare lets `verify` restore the three files at the root."""
        listed = msgspec.to_builtins(contents)
        write_checked(self.layout.contents, listed)
        spare = {"contents": listed, "newest": msgspec.to_builtins(newest)}
        write_checked(self.layout.spare, {"description": self.description} | spare)
        self.sweep(contents)

    def has_spare_of(self, contents: Contents) -> bool:
        try:
            return (
                msgspec.convert(read_checked(self.layout.spare)["contents"], Contents) == contents
            )
        except Damaged:
            return False

    def sweep(self, contents: Contents) -> None:
        """Delete the files that these contents do not list."""
        listed = {file.name for file in contents.files()}
        for path in self.layout.data.iterdir():
            if path.name not in listed and _DATA_FILE.fullmatch(path.name):
                path.unlink()


class TableWriter:
    """Appends rows to the tables, as new parts."""

    def __init__(self, writer: Writer, rows: Mapping[str, int]) -> None:
        self.rows = {name: rows.get(name, 0) for name in TABLES}
        self._writer = writer
        self._parts: list[StoredPart] = []
        self._open: tuple[IO[bytes], ArrayWriter, dict[str, int]] | None = None
        self._files = ExitStack()

    def append(self, name: str, rows: ArrayLike | bytes) -> None:
        if isinstance(rows, bytes):
            rows = np.frombuffer(rows, BYTES)
        rows = np.asarray(rows, TABLES[name])
        if not len(rows):
            return
        if not self._open:
            draft = self._files.enter_context(self._writer.draft())
            self._open = draft, ArrayWriter(draft), {}
        _, arrays, counts = self._open
        arrays.append(name, rows)
        counts[name] = counts.get(name, 0) + len(rows)
        self.rows[name] += len(rows)
        if arrays.size >= FULL_BYTES:
            self._end_part()

    def copy(self, parts: Sequence[StoredPart], stops: Mapping[str, int] | None = None) -> None:
        """Append the rows of these parts, until a table has as many as `stops` says."""
        for part in parts:
            file = self._writer.open(part.file)
            for name, count in part.rows.items():
                count = min(count, stops[name] - self.rows[name]) if stops else count
                step = (4 << 20) // TABLES[name].itemsize
                for start in range(0, count, step):
                    self.append(name, file.read(name, start, min(start + step, count)))

    def _end_part(self) -> None:
        if self._open:
            (draft, arrays, counts), self._open = self._open, None
            file = self._writer.keep(draft, f"tables-{arrays.finish()}.bin")
            self._parts.append(StoredPart(file, counts))

    def finish(self) -> list[StoredPart]:
        """The parts since the last call."""
        self._end_part()
        self.close()
        parts, self._parts = self._parts, []
        return parts

    def close(self) -> None:
        self._open = None
        self._files.close()
