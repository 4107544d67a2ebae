"""Whether allkin gives the scores and distances that OMA has published.

python benchmarks/oma_values.py PROTEOMES

PROTEOMES are those of fungi8. The values are the OMA browser's for the orthologs of yeast's Ccr4
(YEAST00058), as kept in data/orthologs.rda of https://github.com/DessimozLab/OmaDB.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from rig.verdict import verdict

import allkin
from allkin.formats.fasta import write_fasta
from allkin.formats.inputs.genomes import read_genomes

YEAST = "NP_009381.1"
PUBLISHED = {
    "C1_08220W_A-T": "2268.69 at 72.00 PAM",  # Candida albicans, CANAL00775
    "XP_455795.1": "4423.53 at 36.12 PAM",  # Kluyveromyces lactis, KLULA00697
}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    letters = {
        protein: residues
        for genome in read_genomes([parser.parse_args().proteomes])
        for protein, residues in zip(genome.ids, genome.letters, strict=True)
        if protein == YEAST or protein in PUBLISHED
    }
    met = []
    # A pair's values depend on its two sequences alone, so these three are project enough.
    with tempfile.TemporaryDirectory() as folder:
        write_fasta(fasta := Path(folder, "ccr4.faa"), letters, letters.values())
        for method in "fast", "exhaustive":
            table = allkin.run(fasta, Path(folder, method), method=method).homologs("ccr4", YEAST)
            rows = zip(table["protein2"], table["score"], table["distance"], strict=True)
            found = {protein: f"{score:.2f} at {pam:.2f} PAM" for protein, score, pam in rows}
            met += [
                verdict(f"{method}, {protein}", found.get(protein), oma, found.get(protein) == oma)
                for protein, oma in PUBLISHED.items()
            ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
