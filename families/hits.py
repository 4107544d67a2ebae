"""Other tools' hits as evidence: the best hit of each pair, over both directions."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.core.errors import AllkinError
from allkin.families.evidence import ANCHOR, ZERO_LOG_E, Evidence, Hits
from allkin.families.hit_tables import IDS, LENGTHS, HitChunk, HitTableError, read_blocks
from allkin.families.listing import SEPARATOR, Listing, genome_in
from allkin.families.resources import Resources
from allkin.store.database import load
from allkin.store.genome import Genome, accessions

log = structlog.get_logger()

_ANCHOR_TITLES = ("query start", "query end", "subject start", "subject end", "alignment length")
_UNKNOWN, _AMBIGUOUS = -1, -2
_ROWS = 1 << 18
_LEAST_DATABASE_MEMORY = 128 << 20


class _OpenIds:
    """Numbers the ids as they appear. Each is a protein with a sequence of its own."""

    def __init__(self, *, with_genomes: bool) -> None:
        self._numbers: dict[str, int] = {}
        self._with_genomes = with_genomes
        self._lengths = np.zeros(0, np.int64)

    def sequences(self, block: HitChunk, side: str) -> NDArray[np.int32]:
        numbers, ids = self._numbers, block.rows[side].tolist()
        for label in [label for label in dict.fromkeys(ids) if label not in numbers]:
            if self._with_genomes and not genome_in(label):
                block.refuse(
                    block.rows[side] == label,
                    f"the id {{{side}!r}} does not name its genome, which this weight needs",
                    f"Give the proteomes too, or use ids such as genome{SEPARATOR}protein",
                )
            numbers[label] = len(numbers)
        return np.fromiter(map(numbers.__getitem__, ids), np.int32, len(ids))

    def lengths(
        self, block: HitChunk, side: str, sequences: NDArray[np.int32]
    ) -> NDArray[np.int64]:
        _require(
            block, LENGTHS, "Give the proteomes too, or add qlen and slen as columns 13 and 14"
        )
        self._lengths = np.pad(self._lengths, (0, len(self._numbers) - len(self._lengths)))
        fresh = np.flatnonzero(self._lengths[sequences] == 0)[::-1]
        self._lengths[sequences[fresh]] = block.rows[f"{side} length"][fresh]
        block.refuse(
            self._lengths[sequences] != block.rows[f"{side} length"],
            f"{{{side}}} has another length elsewhere in the table",
        )
        return self._lengths[sequences]

    def finish(self) -> tuple[Listing, NDArray[np.int64], NDArray[np.int64]]:
        """The proteins, their sequences' lengths, and the final id of each number given out.

        Ids follow the names, so that the order of the table's rows does not matter.
        """
        labels = sorted(self._numbers)
        order = np.array([self._numbers[label] for label in labels], np.int64)
        lengths = np.pad(self._lengths, (0, len(labels) - len(self._lengths)))
        return Listing.of_labels(labels), lengths[order], np.argsort(order)


class _ProteomeIds:
    """Finds an id among the proteins of given genomes, as `protein` or `genome|protein`."""

    def __init__(self, genomes: Sequence[Genome]) -> None:
        self._listing = listing = Listing.of_genomes(genomes)
        sequences = listing.proteins["sequence"]
        self._lengths = np.zeros(sequences.max() + 1, np.int64)
        self._lengths[sequences] = [len(letters) for g in genomes for letters in g.letters]
        self._numbers: dict[str, int] = {}
        # An id cannot hold a blank, and allkin's BLAST export writes those and bars as `_`.
        words = {name: re.sub(r"[\s|]", "_", name) for name in listing.genome_names}
        keys = listing.keys()
        labels = chain(listing.names, (words[genome] + SEPARATOR + name for genome, name in keys))
        for label, sequence in zip(labels, 2 * sequences.tolist(), strict=True):
            if self._numbers.setdefault(label, sequence) != sequence:
                self._numbers[label] = _AMBIGUOUS
        self._knows_accessions = False

    def _learn_accessions(self) -> None:
        """MMseqs2 and BLAST shorten `sp|P1|X` to `P1`. A protein's whole id goes before these."""
        self._knows_accessions = True
        sequences, short = self._listing.proteins["sequence"].tolist(), dict[str, int]()
        for name, sequence in zip(self._listing.names, sequences, strict=True):
            for accession in accessions(name):
                if short.setdefault(accession, sequence) != sequence:
                    short[accession] = _AMBIGUOUS
        self._numbers = short | self._numbers

    def sequences(self, block: HitChunk, side: str) -> NDArray[np.int32]:
        ids = block.rows[side].tolist()
        found = np.fromiter(map(self._numbers.get, ids, repeat(_UNKNOWN)), np.int32, len(ids))
        if (unknown := np.flatnonzero(found == _UNKNOWN)).size and not self._knows_accessions:
            self._learn_accessions()
        for row in unknown.tolist():
            names = ids[row], *(accessions(ids[row]) if SEPARATOR in ids[row] else ())
            found[row] = next((self._numbers[n] for n in names if n in self._numbers), _UNKNOWN)
        block.refuse(
            found == _UNKNOWN,
            f"no proteome has a protein {{{side}!r}}",
            "Give all the proteomes that were searched",
        )
        block.refuse(
            found == _AMBIGUOUS,
            f"several genomes have different proteins named {{{side}!r}}",
            f"Search with ids such as genome{SEPARATOR}protein",
        )
        return found

    def lengths(
        self, block: HitChunk, side: str, sequences: NDArray[np.int32]
    ) -> NDArray[np.int64]:
        return self._lengths[sequences]

    def finish(self) -> tuple[Listing, NDArray[np.int64], NDArray[np.int64]]:
        return self._listing, self._lengths, np.arange(len(self._lengths))


@contextmanager
def open_hits(
    paths: Sequence[Path],
    genomes: Sequence[Genome],
    resources: Resources,
    *,
    max_e_value: float,
    with_genomes: bool,
    with_anchors: bool,
) -> Iterator[tuple[Listing, Evidence]]:
    """Read and check hit tables. `genomes` are the proteomes that were searched, or none.

    The last two arguments say whether the weights will need each protein's genome, and the ranges
    and lengths. Of a pair's hits the one with the highest bit score counts, the first if they tie.
    """
    ids = _ProteomeIds(genomes) if genomes else _OpenIds(with_genomes=with_genomes)
    with tempfile.TemporaryDirectory(dir=resources.scratch) as spill:
        memory = max(resources.memory // 3, _LEAST_DATABASE_MEMORY)
        options: dict[str, Any] = {"memory_limit": f"{memory}B", "temp_directory": spill}
        with duckdb.connect(config=options | {"threads": 1}) as database:
            read = 0
            for path in paths:
                for block in read_blocks(path, lengths=with_anchors and not genomes):
                    load(database, "hits", [_hits(block, ids, max_e_value, with_anchors)])
                    read += len(block.lines)
            if not read:
                raise AllkinError(f"There are no hits in {', '.join(map(str, paths))}.")
            database.execute(
                "CREATE TABLE best AS FROM hits ORDER BY"
                " least(first, second), greatest(first, second), bits DESC, rowid;"
                " DROP TABLE hits"
            )
            usable = len(database.table("best"))
            listing, lengths, final = ids.finish()
            log.info(
                "read hits",
                hits=read,
                too_weak=read - usable,
                proteins=len(listing.names),
                genomes=len(listing.genome_names),
            )

            def scan(weight: str) -> Iterator[Hits]:
                before = -1
                for start in range(0, usable, _ROWS):
                    query = f"FROM best WHERE rowid BETWEEN {start} AND {start + _ROWS - 1}"
                    hits = {k: np.asarray(v) for k, v in database.sql(query).fetchnumpy().items()}
                    ends = final[hits["first"]], final[hits["second"]]
                    hits["first"], hits["second"] = ends
                    keys = np.minimum(*ends) << 32 | np.maximum(*ends)
                    leading, before = np.diff(keys, prepend=before) != 0, keys[-1]
                    yield {name: column[leading] for name, column in hits.items()}

            yield listing, Evidence(listing.proteins, lengths, scan)


def _hits(block: HitChunk, ids: _OpenIds | _ProteomeIds, max_e_value: float, anchors: bool) -> Hits:
    rows = block.rows
    sequences = [ids.sequences(block, side) for side in IDS]
    e_values = rows["E-value"]
    hits: dict[str, NDArray[Any]] = {
        "first": sequences[0],
        "second": sequences[1],
        "bits": rows["bit score"],
        "log_e": np.log10(e_values, out=np.full(len(rows), float(ZERO_LOG_E)), where=e_values > 0),
    }
    if anchors:
        _require(block, _ANCHOR_TITLES, "Search again with the standard columns")
        for side, numbers in zip(IDS, sequences, strict=True):
            start, end = rows[f"{side} start"], rows[f"{side} end"]
            block.refuse(
                (start < 1) | (start > end) | (end > ids.lengths(block, side, numbers)),
                f"the range {{{side} start:g}} to {{{side} end:g}} does not lie within {{{side}}}",
            )
        block.refuse(rows["alignment length"] < 1, "the alignment is empty")
        for name, title in zip(ANCHOR, _ANCHOR_TITLES, strict=True):
            hits[name] = rows[title].astype(np.int32)
    usable = (e_values <= max_e_value) & (hits["bits"] >= 1)
    return {name: column[usable] for name, column in hits.items()}


def _require(block: HitChunk, titles: Sequence[str], remedy: str) -> None:
    for title in titles:
        if title not in (block.rows.dtype.names or ()):
            problem = f"no column for the {title}, which the anchored weight needs"
            raise HitTableError(block.path, block.lines[0], problem, remedy)
