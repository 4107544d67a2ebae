"""Whether unrelated low-complexity proteins stay out of families.

python benchmarks/family_decoys.py PROTEOMES DONORS

Each genome of PROTEOMES gains decoys made from the proteins of DONORS that have the most skewed
composition: shuffled whole, shuffled in windows of 20 that are then reordered, or shuffled and
given a run of one letter.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
from rig.verdict import verdict

import allkin
from allkin.formats.fasta import write_fasta
from allkin.formats.inputs.genomes import read_genomes

DECOYS_PER_GENOME = 300
WINDOW = 20


def entropy(letters: np.ndarray) -> float:
    shares = np.unique(letters, return_counts=True)[1] / len(letters)
    return -shares @ np.log(shares)


def decoy(letters: np.ndarray, kind: int, random: np.random.Generator) -> bytes:
    if kind == 0:
        return random.permutation(letters).tobytes()
    if kind == 1:
        windows = np.array_split(letters, len(letters) // WINDOW)
        order = random.permutation(len(windows))
        return b"".join(random.permutation(windows[k]).tobytes() for k in order)
    run = np.full(random.integers(20, 60), random.choice(list(b"NKQ")))
    return np.insert(random.permutation(letters), random.integers(len(letters)), run).tobytes()


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("donors", type=Path)
    arguments = parser.parse_args()
    random, genomes = np.random.default_rng(1), read_genomes([arguments.proteomes])
    every = (letters for genome in read_genomes([arguments.donors]) for letters in genome.letters)
    donors = sorted((np.frombuffer(s, np.uint8) for s in every if 150 < len(s) < 900), key=entropy)
    with tempfile.TemporaryDirectory() as scratch:
        paths = [Path(scratch, f"{genome.name}.faa") for genome in genomes]
        for number, (genome, path) in enumerate(zip(genomes, paths, strict=True)):
            drawn = donors[number :: len(genomes)][:DECOYS_PER_GENOME]
            decoys = {f"decoy{k}": decoy(s, k % 3, random) for k, s in enumerate(drawn)}
            write_fasta(path, [*genome.ids, *decoys], [*genome.letters, *decoys.values()])
        project = allkin.run(paths, Path(scratch, "project"), keep_biased=True)
        (biased,) = allkin.find_families(project.release.folder, Path(scratch, "all"), biased=True)
        joined = []
        for table in (project.families(), biased.families()):
            _, family, sizes = np.unique(table["family"], return_inverse=True, return_counts=True)
            is_decoy = np.array([name.startswith("decoy") for name in table["protein"]])
            joined.append(int((sizes[family[is_decoy]] > 1).sum()))
    figure = f"{joined[0]} of {is_decoy.sum()} ({joined[1]} with --biased)"
    return verdict("decoys in families", figure, "at most 1%", joined[0] <= is_decoy.sum() / 100)


if __name__ == "__main__":
    sys.exit(not main())
