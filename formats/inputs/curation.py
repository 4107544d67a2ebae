"""Reading the user's clusters. The table is `clusters.tsv.gz` with two optional thresholds."""

import math
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from allkin.formats.faults import FileFaults
from allkin.formats.inputs.sheets import MISSING, Row, parse_number, read_sheet
from allkin.store.curation import CuratedCluster, Protein

_TITLES = {
    "cluster": r"cluster (name|id)",
    "genome": r"genome name",
    "protein": r"protein id",
    "representative": r"is representative",
    "min_score": r"(min|minimum) score|score",
    "min_coverage": r"(min|minimum) coverage|coverage",
}
# With pandas' floats, R's letters, and Excel's words in the languages that most use it.
_TRUE = "1 1.0 1,0 true t yes wahr vrai verdadero verdadeiro vero waar sant prawda истина"
_FALSE = "0 0.0 0,0 false f no falsch faux falso onwaar falskt fałsz ложь"
_FLAGS = dict.fromkeys(_TRUE.split(), True) | dict.fromkeys(_FALSE.split(), False)
_FLAGS |= {mark.lower(): False for mark in MISSING}
_THRESHOLDS = {
    "min_score": (math.inf, "Give a positive number such as 250.5"),
    "min_coverage": (1.0, "Give a share from 0 to 1, such as 0.8"),
}


def read_curated_clusters(path: Path, known: Container[Protein]) -> list[CuratedCluster]:
    """The clusters in order of first appearance. They may name only `known` proteins."""
    by_cluster = defaultdict(list)
    for row in read_sheet(path, _TITLES, ("cluster", "genome", "protein", "representative")):
        by_cluster[row.cells["cluster"]].append(row)
    reader = _ClusterReader(path, known)
    clusters = [reader.cluster(name, rows) for name, rows in by_cluster.items()]
    reader.faults.check()
    return clusters


class _ClusterReader:
    def __init__(self, path: Path, known: Container[Protein]) -> None:
        self.known = known
        self.faults = FileFaults(str(path))

    def refuse(self, row: Row, problem: str, remedy: str) -> None:
        self.faults.add(problem, remedy, row.line, row.cells["protein"])

    def cluster(self, name: str, rows: list[Row]) -> CuratedCluster:
        represents: dict[Protein, bool] = {}
        for row in rows:
            protein = row.cells["genome"], row.cells["protein"]
            flag = row.cells["representative"]
            if not name:
                self.refuse(row, "no cluster is named", "Name the cluster on every row")
            if protein not in self.known:
                remedy = "Check both names; `allkin check` lists the genomes"
                self.refuse(row, f"not a protein of the genome {protein[0]!r}", remedy)
            if protein in represents:
                self.refuse(row, f"twice in the cluster {name!r}", "Keep one row")
            if flag.lower() not in _FLAGS:
                self.refuse(row, f"representative is {flag!r}", "Write 1 or 0")
            represents[protein] = _FLAGS.get(flag.lower(), True)
        if name and not any(represents.values()):
            self.refuse(rows[0], f"the cluster {name!r} has no representative", "Mark one with 1")
        return CuratedCluster(
            name,
            tuple(protein for protein in represents if represents[protein]),
            tuple(protein for protein in represents if not represents[protein]),
            self.threshold("min_score", rows),
            self.threshold("min_coverage", rows),
        )

    def threshold(self, column: str, rows: list[Row]) -> float | None:
        """The cluster's one value, which any of its rows may give."""
        ceiling, remedy = _THRESHOLDS[column]
        threshold = None
        for row in (row for row in rows if row.cells[column] not in MISSING):
            try:
                value = parse_number(row.cells[column])
            except ValueError:
                value = math.nan
            if not (math.isfinite(value) and 0 <= value <= ceiling):
                self.refuse(row, f"{column} is {row.cells[column]!r}", remedy)
            elif threshold is None:
                threshold = value
            elif value != threshold:
                problem = f"{column} is {value:g}, but {threshold:g} on an earlier row"
                self.refuse(row, problem, "Give a cluster one value")
        return threshold
