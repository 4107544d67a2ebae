"""Searches by sequence. Each has an id, so that its results can be paged, linked and reloaded."""

import hashlib
import re
import threading
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from allkin.core.files import replacing
from allkin.formats.faults import Fault, TooLarge
from allkin.query.queries import SearchHits, read_queries
from allkin.service.child import Child
from allkin.service.limits import MOST_SEARCH_RESIDUES
from allkin.store.layout import NotFound
from allkin.store.release import Release

KEPT_ON_DISK = 100
KEPT_IN_MEMORY = 8

Key = TypeVar("Key")
Value = TypeVar("Value")


class RecentSearches:
    def __init__(self, folder: Path, searcher: Child) -> None:
        self._folder = folder
        self._searcher = searcher
        self._texts: dict[str, str] = {}
        self._guard = threading.Lock()
        self._turn = threading.Lock()
        self._results: dict[tuple[str, int, str], SearchHits] = {}

    def keep(self, text: str) -> str:
        """Check the sequences, and return their id."""
        queries = read_queries(text)
        for query, letters in zip(queries.ids, queries.letters, strict=True):
            if len(letters) > MOST_SEARCH_RESIDUES:
                problem = f"the limit is {MOST_SEARCH_RESIDUES:,} residues"
                raise TooLarge([Fault("query", problem, "Use `allkin search`", protein=query)])
        key = hashlib.sha256(text.encode()).hexdigest()[:24]
        with self._guard:
            _remember(self._texts, key, text)
            with suppress(OSError):  # a full disk stops no query
                self._save(key, text)
        return key

    def _save(self, key: str, text: str) -> None:
        self._folder.mkdir(exist_ok=True)
        with replacing(self._folder / f"{key}.faa") as draft:
            draft.write_bytes(text.encode())
        files = sorted(self._folder.glob("*.faa"), key=lambda file: file.stat().st_mtime_ns)
        for file in files[:-KEPT_ON_DISK]:
            file.unlink()

    def text(self, key: str) -> str:
        if text := self._texts.get(key):
            return text
        if re.fullmatch("[0-9a-f]{24}", key):
            with suppress(FileNotFoundError):
                return (self._folder / f"{key}.faa").read_bytes().decode()
        raise NotFound("The service no longer has this search. Send its sequences again.")

    def found(self, key: str, release: Release) -> SearchHits:
        if not release.genomes:
            raise NotFound("The project has no genomes yet.")
        wanted = key, release.number, release.fingerprint
        if (found := self._results.get(wanted)) is not None:
            return found
        with self._turn:  # a request that is repeated waits for the first one's result
            if (found := self._results.get(wanted)) is None:
                found = self._searcher.call(*wanted[1:], self.text(key))
                _remember(self._results, wanted, found)
        return found


def _remember(recent: dict[Key, Value], key: Key, value: Value) -> None:
    recent.pop(key, None)
    recent[key] = value
    while len(recent) > KEPT_IN_MEMORY:
        del recent[next(iter(recent))]
