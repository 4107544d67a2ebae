"""The fragmentation simulator of Gibbons et al. (2015): proteins cut as a poor assembly cuts."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from allkin.core.errors import AllkinError
from allkin.store.genome import Genome

LEAST_PIECE = 10


def fragment(
    genomes: Sequence[Genome],
    curated: Mapping[tuple[str, str], str],
    scheme: str,
    *,
    even: bool,
    shuffled: bool,
    seed: int,
) -> tuple[list[Genome], dict[tuple[str, str], str]]:
    """Cut the proteins of genome k into `scheme[k]` pieces. Return them and their families.

    `shuffled` deals those numbers out again within each curated family, and among the proteins
    that are in none.
    """
    if not re.fullmatch(f"[1-9]{{{len(genomes)}}}", scheme):
        raise AllkinError(
            f"The scheme is {scheme!r}. It needs one digit from 1 to 9 for each of the "
            f"{len(genomes)} genomes, in the order {', '.join(genome.name for genome in genomes)}."
        )
    random = np.random.default_rng(seed)
    pieces = {
        (genome.name, name): int(digit)
        for genome, digit in zip(genomes, scheme, strict=True)
        for name in genome.ids
    }
    if shuffled:
        families = defaultdict(list)
        for key in pieces:
            families[curated.get(key)].append(key)
        for keys in families.values():
            dealt = random.permutation([pieces[key] for key in keys])
            pieces.update(zip(keys, dealt.tolist(), strict=True))
    shortest = min(len(letters) for genome in genomes for letters in genome.letters)
    least = max(1, min(LEAST_PIECE, shortest // int(max(scheme))))

    results, families_of_pieces = [], {}
    for genome in genomes:
        result = Genome(genome.name, [], [], [])
        for name, letters, text in zip(
            genome.ids, genome.letters, genome.descriptions, strict=True
        ):
            count = min(pieces[genome.name, name], len(letters))
            if even:
                cuts = np.arange(count) * (len(letters) // count)
            else:
                cuts = _random_cuts(len(letters), count, least, random)
            for number, (start, stop) in enumerate(pairwise([*cuts, len(letters)]), 1):
                result.ids.append(f"{name}---{number}of{count}" if count > 1 else name)
                result.letters.append(letters[start:stop])
                result.descriptions.append(text)
                if (genome.name, name) in curated:
                    families_of_pieces[genome.name, result.ids[-1]] = curated[genome.name, name]
        results.append(result)
    return results, families_of_pieces


def _random_cuts(length: int, count: int, least: int, random: np.random.Generator) -> np.ndarray:
    """Where the pieces start. Every way to cut with no piece under `least` is equally likely."""
    spare = least - 1
    cuts = 1 + np.sort(random.choice(length - count * spare - 1, count - 1, replace=False))
    return np.concatenate(([0], cuts + spare * np.arange(1, count)))
