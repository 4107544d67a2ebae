"""Scoring families against curated ones, and making fragmented proteomes to score."""

from collections.abc import Iterable
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import structlog

from allkin.api.family_inputs import AnyPaths, PairSource, listed_inflations
from allkin.api.outputs import drafting
from allkin.core.arguments import AnyPath, listed
from allkin.core.errors import AllkinError
from allkin.core.files import filling
from allkin.families.evaluation import Score, evaluate, write_scores
from allkin.families.fragments import fragment
from allkin.families.settings import EVALUATED_INFLATIONS, WEIGHTS
from allkin.formats.fasta import genome_headers, write_fasta
from allkin.formats.faults import FileFaults
from allkin.formats.inputs.genomes import read_genomes
from allkin.formats.inputs.sheets import read_sheet
from allkin.store.text_tables import write_rows

log = structlog.get_logger()

_CURATED_TITLES = {"family": "family|orthogroup", "genome": "genome|species", "protein": "protein"}


def evaluate_families(
    curated: AnyPath,
    project: AnyPath | None = None,
    output: AnyPath | None = None,
    *,
    hits: AnyPaths = (),
    proteomes: AnyPaths = (),
    max_e_value: float | None = None,
    weight: str | Iterable[str] = (),
    normalise: bool | None = None,
    inflation: float | Iterable[float] = (),
    biased: bool | None = None,
    threads: int | None = None,
    memory: int | None = None,
) -> list[Score]:
    """Score each weight (by default all) at each inflation against curated families.

    The first score is that of the connected components. Tables and plots go to `output`, if given.
    """
    source = PairSource.of(project, hits, proteomes, max_e_value, threads, memory)
    truth = read_curated(Path(curated))
    settings = source.settings(normalise=normalise, biased=biased)
    # A standard hit table lacks the lengths that the anchored weight needs.
    usual = [name for name in WEIGHTS if name != "anchored" or project or proteomes]
    choices = [replace(settings, weight=name) for name in dict.fromkeys(listed(weight) or usual)]
    inflations = listed_inflations(inflation) or EVALUATED_INFLATIONS
    resources = source.resources(Path(output) if output else None)
    with source.open(choices, resources) as (listing, evidence):
        scores = evaluate(listing, evidence, truth, choices, inflations, resources)
    if output:
        with filling(Path(output)) as folder:
            write_scores(scores, folder)
            if find_spec("matplotlib"):
                from allkin.families.plots import write_plots

                write_plots(scores, folder)
            else:
                log.warning("no plots: they need Matplotlib, from the extra allkin[plots]")
    return scores


def fragment_proteomes(
    paths: AnyPaths,
    output: AnyPath,
    scheme: str,
    *,
    curated: AnyPath | None = None,
    even: bool = False,
    shuffled: bool = False,
    seed: int = 42,
) -> None:
    """Write `output/proteomes`, with proteins cut into pieces, and the pieces' curated families.

    `scheme` has one digit for each genome, in order of name: the number of pieces.
    """
    truth = read_curated(Path(curated)) if curated else {}
    genomes = read_genomes(listed(paths))
    pieces, families = fragment(genomes, truth, scheme, even=even, shuffled=shuffled, seed=seed)
    if truth and not families:
        raise AllkinError(f"None of the proteins of {curated} is in the proteomes.")
    with drafting(Path(output), None, is_folder=True) as folder:
        (folder / "proteomes").mkdir()
        for genome in pieces:
            path = folder / "proteomes" / f"{genome.name}.faa"
            write_fasta(path, genome_headers(genome), genome.letters)
        if families:
            rows = sorted((family, *key) for key, family in families.items())
            write_rows(folder / "families.tsv", ("family", "genome", "protein"), rows)


def read_curated(path: Path) -> dict[tuple[str, str], str]:
    """The family of each (genome, protein) in a table like families.tsv."""
    rows = read_sheet(path, _CURATED_TITLES, required=tuple(_CURATED_TITLES))
    faults = FileFaults(str(path))
    for row in rows:
        if not all(row.cells.values()):
            faults.add("a cell is empty", "Give a family, a genome and a protein", row.line)
    faults.check()
    curated = {(row.cells["genome"], row.cells["protein"]): row.cells["family"] for row in rows}
    # Published sets do this for fused genes.
    if repeats := len(rows) - len(curated):
        log.warning("a protein that is listed again counts for its last family", rows=repeats)
    return curated
