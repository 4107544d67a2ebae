"""Finding the genes of a prokaryotic assembly, with Prodigal."""

from collections.abc import Iterable
from importlib.util import find_spec
from typing import Any

from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs.features import Annotation, CodingSequence

_BACTERIAL, _MYCOPLASMA = 11, 4
_LEAST_TRAINING = 100_000  # bases, below which Prodigal's own models do better
_LARGEST_PROKARYOTE = 30_000_000  # bases; twice any that is known
# Where TGA is no stop, code 11 leaves much of a genome without genes. The gain is CheckM's rule.
_USUAL_DENSITY, _CLEAR_GAIN, _LEAST_DENSITY = 0.85, 0.05, 0.7


def call_genes(
    contigs: Iterable[tuple[str, bytes]], label: str, genetic_code: int | None
) -> Annotation:
    """Genes are numbered along each contig, as Prodigal does it."""
    if not find_spec("pyrodigal"):
        problem = "--call-genes needs pyrodigal"
        raise InputError([Fault(label, problem, "Install the extra allkin[genes]")])
    import pyrodigal

    if genetic_code and genetic_code not in pyrodigal.TRANSLATION_TABLES:
        problem = f"Prodigal has no genetic code {genetic_code}"
        raise InputError([Fault(label, problem, "Leave out --genetic-code")])
    sequences: dict[str, bytes] = {}
    size = 0
    for name, bases in contigs:
        size += len(bases)
        if size > _LARGEST_PROKARYOTE:
            problem = f"more than {_LARGEST_PROKARYOTE:,} bases are too many for a prokaryote"
            raise InputError([Fault(label, problem, "Give its proteins or its annotation")])
        if name in sequences:
            problem = f"two contigs are called {name!r}"
            raise InputError([Fault(label, problem, "Make each header's first word unique")])
        sequences[name] = bases

    def find(code: int) -> tuple[list[CodingSequence], float]:
        finder = pyrodigal.GeneFinder(meta=size < _LEAST_TRAINING, mask=True)
        if not finder.meta:
            finder.train(*sequences.values(), translation_table=code)  # type: ignore[call-overload]
        features = [
            _describe(contig, number, gene, genetic_code)
            for contig, bases in sequences.items()
            for number, gene in enumerate(finder.find_genes(bases), 1)
        ]
        return features, 3 * sum(len(feature.letters) for feature in features) / max(1, size)

    features, density = find(genetic_code or _BACTERIAL)
    annotation = Annotation(label, features)
    if not genetic_code and size >= _LEAST_TRAINING and density < _USUAL_DENSITY:
        others, other_density = find(_MYCOPLASMA)
        if other_density > max(density + _CLEAR_GAIN, _LEAST_DENSITY):
            annotation.features = others
            annotation.warnings.append(f"{label} has its genes in code 4, where TGA is tryptophan")
    if not annotation.features:
        raise InputError([Fault(label, "no genes were found", "Give a prokaryote's assembly")])
    return annotation


def _describe(contig: str, number: int, gene: Any, code: int | None) -> CodingSequence:
    exons = [(gene.begin - 1, gene.end, gene.strand < 0)]
    letters = gene.translate(translation_table=code, include_stop=False).encode()
    return CodingSequence(contig, exons, [f"{contig}_{number}"], "", letters=letters)
