"""Translating coding sequences, and telling the genetic code where a file states none."""

from collections.abc import Sequence
from functools import cache
from itertools import accumulate, pairwise, product

import numpy as np
from Bio.Data import CodonTable, IUPACData
from numpy.typing import NDArray

STANDARD, VERTEBRATE_MITOCHONDRIAL, YEAST_MITOCHONDRIAL = 1, 2, 3
MYCOPLASMA, INVERTEBRATE_MITOCHONDRIAL, CILIATE, BACTERIAL = 4, 5, 6, 11
GENETIC_CODES = frozenset(CodonTable.unambiguous_dna_by_id)

# A code is chosen over a likelier one if it frees this share of the genes of inner stops.
_CLEAR_GAIN = 0.1

# Each base is a set of four bits, so that an ambiguous one is their union.
_BASES = "ACGT"
_MEANINGS = IUPACData.ambiguous_dna_values | {"U": "T"}
_BITS = bytes(
    sum(1 << _BASES.index(base) for base in _MEANINGS.get(chr(byte), _BASES)) for byte in range(256)
)
_EITHER = {"DN": "B", "EQ": "Z", "IL": "J"}
_COMPLEMENT = bytes.maketrans(b"ACGTUMRWSYKVHDB", b"TGCAAKYWSRMBDHV")


def reverse_complement(bases: bytes) -> bytes:
    return bases.translate(_COMPLEMENT)[::-1]


@cache
def _amino_acids(code: int) -> NDArray[np.uint8]:
    """By the bits of a codon's three bases. A codon with several meanings is B, Z, J or X."""
    table = CodonTable.unambiguous_dna_by_id[code].forward_table
    meanings: list[set[str]] = [set() for _ in range(1 << 12)]
    having = [[union for union in range(16) if union >> bit & 1] for bit in range(4)]
    for bits in product(range(4), repeat=3):
        letter = table.get("".join(_BASES[bit] for bit in bits), "*")
        for first, second, third in product(*(having[bit] for bit in bits)):
            meanings[first << 8 | second << 4 | third].add(letter)
    words = ("".join(sorted(letters)) for letters in meanings)
    letters = "".join(word if len(word) == 1 else _EITHER.get(word, "X") for word in words)
    return np.frombuffer(letters.encode(), np.uint8)


def translate(genes: Sequence[bytes], code: int) -> list[bytes]:
    """With `*` for each stop. Bases left over at the end count if they settle the residue."""
    padded = [bases + b"N" * (-len(bases) % 3) for bases in genes]
    bits = np.frombuffer(b"".join(padded).translate(_BITS), np.uint8).reshape(-1, 3)
    codons = bits[:, 0].astype(np.uint16) << 8 | bits[:, 1] << 4 | bits[:, 2]
    letters = _amino_acids(code)[codons].tobytes()
    spans = pairwise(accumulate((len(bases) // 3 for bases in padded), initial=0))
    return [
        letters[start:stop].removesuffix(b"X" if len(bases) % 3 else b"")
        for bases, (start, stop) in zip(genes, spans, strict=True)
    ]


def is_start(bases: bytes, code: int) -> bool:
    """Whether a gene starts with a codon that is read as methionine in that place."""
    return bases[:3].decode("latin-1") in CodonTable.unambiguous_dna_by_id[code].start_codons


def share_with_stops(proteins: Sequence[bytes]) -> float:
    return sum(b"*" in letters[:-1] for letters in proteins) / max(1, len(proteins))


def likeliest_code(genes: Sequence[bytes], candidates: Sequence[int]) -> int:
    """The first of the candidates that fits about as many genes as any does."""
    usual = translate(genes, candidates[0])
    if share_with_stops(usual) <= _CLEAR_GAIN:
        return candidates[0]

    def misfits(code: int) -> int:
        """Genes that it stops too soon, or not at the stop that ends them."""
        return sum(
            b"*" in letters[:-1] or (other.endswith(b"*") and not letters.endswith(b"*"))
            for letters, other in zip(translate(genes, code), usual, strict=True)
        )

    counts = {code: misfits(code) for code in candidates}
    enough = min(counts.values()) + _CLEAR_GAIN * len(genes)
    return next(code for code in candidates if counts[code] <= enough)
