"""The table of pairs as Parquet."""

import glob
import tempfile
from itertools import chain
from pathlib import Path

import duckdb
import numpy as np

from allkin.align.pairs import PAIR
from allkin.core.errors import AllkinError
from allkin.formats.exports.selection import Selection
from allkin.store.columns import named, pair_columns

_NAMES = ", ".join(f"{k}::VARCHAR AS {k}" for k in ("genome1", "protein1", "genome2", "protein2"))


def write_parquet(selection: Selection, path: Path) -> None:
    """The columns and order of pairs.tsv.gz, with numbers that are not rounded.

    DuckDB cannot append to a Parquet file. So each chunk becomes a part, and the parts are then
    streamed into one file, which takes the same memory for any number of rows.
    """
    release = selection.release
    chunks = chain([np.empty(0, PAIR)], selection.pairs())
    with (
        # The system's temporary folder is often small, but a pipe has no folder of its own.
        tempfile.TemporaryDirectory(dir=None if path.exists() else path.parent) as scratch,
        # With more threads, DuckDB would buffer rows to put them back in order.
        duckdb.connect(config={"threads": 1, "pandas_analyze_sample": 0}) as database,
    ):
        try:
            for number, pairs in enumerate(chunks):
                database.register("chunk", named(release, pair_columns(release, pairs)))
                rows = database.sql(f"SELECT * REPLACE ({_NAMES}) FROM chunk")
                rows.write_parquet(f"{scratch}/{number:09}.parquet", compression="snappy")
            parts = database.read_parquet(
                f"{glob.escape(scratch)}/*.parquet", hive_partitioning=False
            )
            parts.write_parquet(str(path.absolute()), compression="zstd", use_tmp_file=False)
        except duckdb.IOException as error:
            raise AllkinError(str(error)) from error
