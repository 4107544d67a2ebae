"""Made-up strains with a known tree, named genes, one duplication and one loss."""

import numpy as np
from genome_samples import AMINO_ACIDS, ancestor

GENES = 60
HOSTILE = "<img/src=x/onerror=window.hurt=1>&#?"
# They differ only in the middle, where shortening a name usually cuts.
NAMES = [f"Chlamydia_trachomatis_strain_{k}_complete_genome_assembly" for k in "ABCDE"] + ["<b>F"]
_HEADERS = {
    0: "{k}_gyrB [gene=gyrB] [protein=DNA gyrase subunit B]",
    1: "{k}_gyrA [gene=gyrA] [protein=DNA gyrase subunit A]",
    2: "sp|Q3KMH{k}|RECA_{k} Protein RecA OS=Chlamydia trachomatis GN=recA",
    3: "MG{k}03 elongation factor",
}


def diverged(genes, seed, rate=0.04):
    random, changed = np.random.default_rng([3, seed]), {}
    for gene, letters in genes.items():
        hit = random.random(len(letters)) < rate
        changed[gene] = np.where(hit, random.choice(AMINO_ACIDS, len(letters)), letters)
    return changed


def records(genes, k):
    """Gene 100 is a copy of gene 0."""
    headers = _HEADERS | {100: "{k}_copy DNA gyrase subunit B, second copy"}
    return {
        headers.get(gene, "g{k}_{gene:02} membrane protein {gene}").format(k=k, gene=gene): "".join(
            letters
        )
        for gene, letters in genes.items()
    }


def strains():
    """(((A, B), C), ((D, E), F)). The ancestor of A and B doubled gyrB, and F lost gyrA."""
    root = {gene: ancestor(gene) for gene in range(GENES)}
    left, right = diverged(root, 1), diverged(root, 2, 0.1)
    early = diverged(left, 3, 0.08)
    ab, de = diverged(early | {100: early[0]}, 4), diverged(right, 5)
    parents = [(ab, 0.02), (ab, 0.02), (left, 0.13), (de, 0.03), (de, 0.03), (right, 0.07)]
    genomes = [diverged(parent, 10 + k, rate) for k, (parent, rate) in enumerate(parents)]
    del genomes[5][1]
    made = {name: records(genomes[k], k) for k, name in enumerate(NAMES)}
    made[NAMES[5]] |= {
        f"{HOSTILE} <script>window.hurt=1</script>": "".join([*genomes[5][8], *ancestor(200)]),
        "empty nothing here": "",
    }
    return made
