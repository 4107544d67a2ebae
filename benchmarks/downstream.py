"""Whether other programs accept allkin's exports.

python benchmarks/downstream.py PROTEOMES [--orthofinder COMMAND] [--schema orthoxml.xsd]

The schema is at https://github.com/qfo/orthoxml. xmllint must be on the PATH. A check whose
program or file is not at hand is reported as not run.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from Bio import SearchIO
from rig.verdict import verdict

import allkin


def biopython_reads_blast(project: Path, pairs: int) -> bool:
    queries = SearchIO.parse(allkin.export(project, "blast"), "blast-tab")
    hits = sum(hit.id != query.id for query in queries for hit in query)
    return verdict(
        "hits that SearchIO reads, besides self hits", hits, 2 * pairs, hits == 2 * pairs
    )


def orthofinder_finishes(project: Path, command: str) -> bool:
    folder = allkin.export(project, "orthofinder")
    subprocess.run([*shlex.split(command), "-b", folder, "-og", "-a", "1"], capture_output=True)
    tables = folder.glob("OrthoFinder/*/Orthogroups/Orthogroups.tsv")
    groups = sum(len(table.read_bytes().splitlines()) - 1 for table in tables)
    return verdict("orthogroups that OrthoFinder finds", groups, "some", groups > 0)


def orthoxml_validates(project: Path, schema: Path) -> bool:
    command = ["xmllint", "--noout", "--schema", schema, allkin.export(project, "orthoxml")]
    status = subprocess.run(command).returncode
    return verdict(f"xmllint's status with {schema.name}", status, 0, status == 0)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("--orthofinder", default=shutil.which("orthofinder"))
    parser.add_argument("--schema", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        pairs = allkin.run(arguments.proteomes, project).summary["counts"]["pairs"]
        met = {
            "blast": biopython_reads_blast(project, pairs),
            "orthofinder": arguments.orthofinder
            and orthofinder_finishes(project, arguments.orthofinder),
            "orthoxml": arguments.schema and orthoxml_validates(project, arguments.schema),
        }
    for name in (name for name in met if met[name] is None):
        print(f"{name}: not run")
    return False not in met.values()


if __name__ == "__main__":
    sys.exit(not main())
