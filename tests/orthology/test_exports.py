import csv

from genome_samples import table


def expected_pairs(project, genomes=None):
    rows = table(project, "orthologs.tsv.gz")
    rows = [row for row in rows if not genomes or {row[0], row[2]} <= set(genomes)]
    return {frozenset((row[:2], row[2:4])) for row in rows}


def read_rows(path):
    with path.open(newline="") as file:
        return list(csv.reader(file, delimiter="\t"))
