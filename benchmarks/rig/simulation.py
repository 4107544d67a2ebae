"""Made-up genomes, from real proteins."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from scipy.linalg import expm

from allkin.align.scoring import rate_matrix
from allkin.align.sequences import UNKNOWN, Sequences, spell

Protein = np.ndarray  # residue codes


class Evolution:
    def __init__(self, seed: int) -> None:
        self.random = np.random.default_rng(seed)
        self._rates = rate_matrix()

    def mutate(self, proteins: Iterable[Protein], distance: float) -> Iterator[Protein]:
        """Substitutions by Gonnet's rates over this many PAM, and one short deletion for 50."""
        transitions = np.eye(UNKNOWN + 1)
        transitions[:UNKNOWN, :UNKNOWN] = expm(distance * self._rates).T
        stays = transitions.diagonal().copy()
        np.fill_diagonal(transitions, 0)
        others = transitions.cumsum(axis=1)
        for protein in proteins:
            sites = np.flatnonzero(self.random.random(len(protein)) > stays[protein])
            if not len(sites):
                yield protein
                continue
            old, child = protein[sites], protein.copy()
            draws = self.random.random(len(sites)) * others[old, -1]
            child[sites] = (others[old] < draws[:, None]).sum(axis=1)
            cuts = sites[self.random.random(len(sites)) < 0.02]
            yield np.delete(child, np.minimum(cuts[:, None] + np.arange(3), len(child) - 1))


def proteins_of(letters: list[bytes]) -> list[Protein]:
    sequences = Sequences.encode(letters)
    return [sequences[k] for k in range(len(sequences))]


def write_genomes(folder: Path, genomes: Iterable[Iterable[Protein]]) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for number, proteins in enumerate(genomes):
        records = (b">p%d\n%s\n" % (k, spell(p)) for k, p in enumerate(proteins))
        (folder / f"g{number:04}.faa").write_bytes(b"".join(records))
    return folder
