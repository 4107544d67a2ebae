"""The table of pairs as Parquet."""

from itertools import chain
from pathlib import Path

import duckdb
import numpy as np

from allkin.align.errors import AllkinError
from allkin.align.pairs import PAIR
from allkin.formats.selection import Selection
from allkin.store.columns import pair_columns
from allkin.store.database import load, open_database

_OPTIONS = "FORMAT parquet, COMPRESSION zstd, USE_TMP_FILE false"
_NAMED_PAIRS = """
    SELECT pairs.* REPLACE (
        genome1.name AS genome1, protein1.name AS protein1,
        genome2.name AS genome2, protein2.name AS protein2
    )
    FROM pairs
    JOIN genomes AS genome1 ON genome1.id = pairs.genome1
    JOIN genomes AS genome2 ON genome2.id = pairs.genome2
    JOIN proteins AS protein1 ON protein1.id = pairs.protein1
    JOIN proteins AS protein2 ON protein2.id = pairs.protein2
    ORDER BY pairs.rowid
"""


def write_parquet(selection: Selection, path: Path) -> None:
    """The columns and order of pairs.tsv.gz, with numbers that are not rounded."""
    release = selection.release
    chunks = chain([np.empty(0, PAIR)], selection.pairs())
    try:
        with open_database(release, memory=selection.memory, threads=selection.threads) as database:
            load(database, "pairs", (pair_columns(release, pairs) for pairs in chunks))
            database.execute(
                f"COPY ({_NAMED_PAIRS}) TO ? ({_OPTIONS})",
                [str(path.absolute())],
            )
    except duckdb.OutOfMemoryException as error:
        raise AllkinError("Parquet needs more memory than this. Raise --memory.") from error
    except duckdb.IOException as error:
        raise AllkinError(str(error)) from error
