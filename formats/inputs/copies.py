"""Noticing a genome that is only a copy of another, or of a part of one."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from allkin.store.genome import Genome

_LEAST_COPIED = 0.9  # of a genome's sequences
# Of the other genome's number of proteins. Close strains share as much, but are alike in size.
_LARGEST_PART = 0.8
_SAMPLE = 20  # sequences of each genome, which pick the genomes that it is compared with


def describe_copies(genomes: Sequence[Genome]) -> list[str]:
    """A sentence for each such genome."""
    sentences = []
    first_like: dict[tuple[int, str, bytes], list[Genome]] = defaultdict(list)
    for genome in genomes:
        alike = first_like[len(genome.ids), genome.ids[0], genome.letters[0]]
        same = (g for g in alike if g.ids == genome.ids and g.letters == genome.letters)
        if original := next(same, None):
            sentences.append(f"{genome.name} is a copy of {original.name}, with the same ids")
        else:
            alike.append(genome)

    largest = max((len(genome.ids) for genome in genomes), default=0)
    small = [genome for genome in genomes if len(genome.ids) <= _LARGEST_PART * largest]
    samples = {g: set(g.letters[:: 1 + len(g.letters) // _SAMPLE]) for g in small}
    sampled_in = defaultdict(list)
    for genome, sample in samples.items():
        for letters in sample:
            sampled_in[letters].append(genome)
    smallest = min((len(genome.ids) for genome in small), default=largest)
    wanted, told = set(sampled_in), set[Genome]()
    for whole in (genome for genome in genomes if smallest <= _LARGEST_PART * len(genome.ids)):
        shared = Counter(
            g for letters in wanted.intersection(whole.letters) for g in sampled_in[letters]
        )
        for part in sorted(shared.keys() - told, key=lambda genome: genome.name):
            fits = len(part.ids) <= _LARGEST_PART * len(whole.ids)
            if fits and shared[part] >= (_LEAST_COPIED - 0.15) * len(samples[part]):
                own = set(part.letters)
                if (share := len(own.intersection(whole.letters)) / len(own)) >= _LEAST_COPIED:
                    told.add(part)
                    sentences.append(
                        f"{part.name} is almost wholly a copy of part of {whole.name}, "
                        f"which has {share:.0%} of its sequences"
                    )
    return sentences
