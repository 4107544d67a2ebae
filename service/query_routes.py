"""The endpoints for a release's genomes, proteins, pairs and files.

A lookup that takes microseconds is `async`, so it runs on the event loop without a change of
thread. Whatever can wait for the disk or for a child process runs in a thread.
"""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal

import numpy as np
from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse, StreamingResponse

from allkin.api.status import describe_release
from allkin.query.lookup import find
from allkin.reporting.summary import RESULT_FILES, describe_genome
from allkin.service import shapes
from allkin.service.paging import Answer
from allkin.service.parameters import Asked, Served, ServiceOf
from allkin.store.columns import records
from allkin.store.protein_pairs import homologs

router = APIRouter(tags=["queries"])

if TYPE_CHECKING:
    Download = str
else:
    Download = Literal[RESULT_FILES]
_GENOMES_FOUND = 20


@router.get("/releases", response_model=shapes.Page[shapes.ReleaseEntry])
def releases(served: Served, asked: Asked) -> Answer:
    """Newest first."""
    manifests = served.release.history() if served.release.number else []
    return asked.of_records([*map(describe_release, reversed(manifests))])


@router.get("/genomes", response_model=shapes.Page[shapes.Genome])
def genomes(served: Served, asked: Asked) -> Answer:
    return asked.of_records([*map(describe_genome, served.release.genomes)])


@router.get("/genomes/{name:path}", response_model=shapes.Genome)
def genome(served: Served, name: str) -> Answer:
    return describe_genome(served.release.genome(name))


@router.get("/proteins", response_model=shapes.Page[shapes.Protein])
def proteins(
    served: Served, asked: Asked, genome: str | None = None, protein: str | None = None
) -> Answer:
    """All proteins, those of a genome, or those with exactly this id in any genome."""
    release = served.release
    found = release.protein_order
    if protein is not None:
        found = np.array(release.find_proteins(protein), np.int32)
    if genome is not None:
        found = found[release.protein_table["genome"][found] == release.genome(genome).id]
    return asked.of(found, served.catalog.coded_protein_columns)


@router.get("/find", response_model=shapes.Matches)
def find_proteins(served: Served, asked: Asked, text: str, genome: str | None = None) -> Answer:
    """The proteins that an id, accession, gene name, group or words of a description stand for."""
    matches, folded = find(served.catalog, text, genome), text.strip().casefold()
    named = [
        each.name
        for each in served.release.genomes
        if folded and folded in f"{each.name}\n{each.organism}".casefold()
    ]
    return asked.of(matches.proteins, served.catalog.coded_protein_columns) | {
        "matched": matches.matched,
        "group": matches.group,
        "reason": matches.reason,
        "suggestions": matches.suggestions,
        "genomes": named[:_GENOMES_FOUND],
    }


@router.get("/excluded", response_model=shapes.Page[shapes.ExcludedProtein])
def excluded(served: Served, asked: Asked, genome: str) -> Answer:
    """The records of a genome's file that are not among its proteins, and why."""
    reasons = served.release.excluded(served.release.genome(genome))
    return asked.of_records([{"protein": name, "reason": why} for name, why in reasons.items()])


@router.get("/protein", response_model=shapes.WholeProtein)
def protein(served: Served, genome: str, protein: str) -> Answer:
    release = served.release
    found = release.find_protein(genome, protein)
    [row] = records(served.catalog.protein_columns([found]))
    return row | {
        "description": release.protein_description(found) or row["description"],
        "sequence": release.protein_letters(found).decode(),
        "remarks": served.catalog.orthology_notes(found),
    }


@router.get("/homologs", response_model=shapes.Hits)
def protein_homologs(served: Served, asked: Asked, genome: str, protein: str) -> Response:
    """A protein's pairs, best score first."""
    release = served.release
    found = release.find_protein(genome, protein)
    length = int(release.lengths[release.protein_table["sequence"][found]])
    page = asked.of(homologs(release, found), served.catalog.hit_columns)
    return JSONResponse(page | {"length": length})


@router.get("/downloads", response_model=shapes.Page[str])
def downloads(served: Served, asked: Asked) -> Answer:
    """The files that a release can have."""
    names = [*RESULT_FILES] if served.release.number else []
    return asked.page(len(names), names)


@router.get("/downloads/{file}", response_class=StreamingResponse)
def download(service: ServiceOf, file: Download) -> Response:
    """A file of the newest release. The first request for one writes them all."""
    number, opened = service.open_result(file)

    def content() -> Iterator[bytes]:
        with opened:
            while chunk := opened.read(1 << 20):
                yield chunk

    headers = {
        "Content-Disposition": f'attachment; filename="{file}"',
        "Content-Length": str(os.fstat(opened.fileno()).st_size),
        "Allkin-Release": str(number),
    }
    return StreamingResponse(content(), headers=headers, media_type="application/octet-stream")
