"""The endpoints under /api.

A lookup that takes microseconds is `async`, so it runs on the event loop without a change of
thread. Whatever can wait for the disk or for a child process runs in a thread.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from pathlib import Path as FilePath
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse, StreamingResponse

from allkin.api.status import describe_release
from allkin.formats.fasta import parse_genome
from allkin.formats.names import check_name, stem
from allkin.reporting.summary import describe_genome
from allkin.service import limits, shapes
from allkin.service.answers import Window, describe_proteins
from allkin.service.core import Service
from allkin.service.intake import Busy, Receipt
from allkin.service.job_queue import Job, State
from allkin.store.layout import NotFound
from allkin.store.manifest import Manifest
from allkin.store.protein_pairs import homologs

_LARGEST_ID = 1 << 62

Offset = Annotated[int, Query(ge=0, le=_LARGEST_ID)]
Limit = Annotated[int, Query(ge=1, le=limits.MOST_PAGE_ITEMS)]
Download = Literal[
    "pairs.tsv.gz",
    "clusters.tsv.gz",
    "families.tsv",
    "family_counts.tsv",
    "single_copy_families.tsv",
    "family_changes.tsv",
    "excluded.tsv",
    "summary.json",
    "report.html",
]


def _body(media_type: str, **schema: str) -> dict[str, Any]:
    """Describes a body that the endpoint reads itself, so that it can limit the size."""
    content = {media_type: {"schema": {"type": "string", **schema}}}
    return {"requestBody": {"required": True, "content": content}}


async def _chunks(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
    too_large = HTTPException(413, f"The request is larger than the limit of {most_bytes:,} bytes.")
    if int(request.headers.get("content-length", 0)) > most_bytes:
        raise too_large
    stream, size = request.stream(), 0
    try:
        while chunk := await asyncio.wait_for(anext(stream, b""), limits.STALL_SECONDS):
            size += len(chunk)
            if size > most_bytes:
                raise too_large
            yield chunk
    except TimeoutError:
        raise HTTPException(408, f"No data came for {limits.STALL_SECONDS} seconds.") from None


@asynccontextmanager
async def _one_of(places: asyncio.Semaphore, what: str) -> AsyncIterator[None]:
    if places.locked():
        raise Busy(f"Too many {what} at once. Try again in a moment.")
    async with places:
        yield


def change_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["changes"])
    intake = service.intake
    uploads = asyncio.Semaphore(limits.MOST_UPLOADS)

    @router.put(
        "/genomes/{name:path}",
        status_code=202,
        responses={200: {"model": Receipt, "description": "The project has this genome already"}},
        openapi_extra=_body("application/octet-stream", format="binary"),
    )
    async def upload_genome(
        name: str, request: Request, response: Response, replace: bool = False
    ) -> Receipt:
        """Queue a proteome: FASTA, plain or compressed. It is on disk when the answer comes.

        Suffixes such as `.faa.gz` are dropped from the name.
        """
        check_name(name)
        async with _one_of(uploads, "uploads"):
            with intake.arrival() as path:
                with path.open("wb") as file:
                    async for chunk in _chunks(request, intake.limits.max_upload):
                        await run_in_threadpool(file.write, chunk)
                receipt = await run_in_threadpool(
                    intake.accept, path, stem(FilePath(name)), name, replace=replace
                )
        response.status_code = 200 if receipt.known else 202
        return receipt

    @router.delete("/genomes/{name:path}", status_code=202)
    def remove_genome(name: str) -> Job:
        """Queue a genome's removal. Earlier releases keep it."""
        return intake.remove(name)

    @router.get("/jobs/{number}")
    def job(number: Annotated[int, Path(ge=0, le=_LARGEST_ID)]) -> Job:
        return service.job_queue.job(number)

    @router.get("/jobs", response_model=shapes.Page[Job])
    def jobs(offset: Offset = 0, limit: Limit = 100, state: State | None = None) -> dict[str, Any]:
        """Newest first."""
        counts = service.job_queue.counts()
        return Window(service.newest, offset, limit).page(
            counts[state] if state else sum(counts.values()),
            service.job_queue.in_state(state, offset, limit),
        )

    @router.get("/status", response_model=shapes.Status)
    def status() -> dict[str, Any]:
        return service.status()

    return router


def query_routes(service: Service) -> APIRouter:
    router = APIRouter(tags=["queries"])
    searches = asyncio.Semaphore(limits.MOST_SEARCHES)

    async def window(
        offset: Offset = 0,
        limit: Limit = 100,
        release: Annotated[int | None, Query(description="The newest by default.")] = None,
    ) -> Window:
        if release is None:
            return Window(service.newest, offset, limit)
        return Window(await run_in_threadpool(service.release, release), offset, limit)

    Asked = Annotated[Window, Depends(window)]

    @router.get("/releases", response_model=shapes.Page[shapes.ReleaseEntry])
    def releases(asked: Asked) -> dict[str, Any]:
        """Newest first."""
        return asked.of(
            range(asked.release.number, 0, -1),
            lambda some: [
                describe_release(Manifest.read(service.layout.manifest(n))) for n in some
            ],
        )

    @router.get("/genomes", response_model=shapes.Page[shapes.Genome])
    def genomes(asked: Asked) -> dict[str, Any]:
        return asked.of(asked.release.genomes, lambda some: [*map(describe_genome, some)])

    @router.get("/genomes/{name:path}")
    def genome(name: str, release: int | None = None) -> shapes.Genome:
        return shapes.Genome(**describe_genome(service.release(release).genome(name)))

    @router.get("/proteins", response_model=shapes.Page[shapes.Protein])
    def proteins(
        asked: Asked, genome: str | None = None, protein: str | None = None
    ) -> dict[str, Any]:
        """All proteins, those of a genome, or those with an id in any genome."""
        release = asked.release
        found = release.protein_order
        if protein is not None:
            found = np.array(release.find_proteins(protein), np.int32)
        if genome is not None:
            found = found[release.protein_table["genome"][found] == release.genome(genome).id]
        return asked.proteins(found)

    @router.get("/protein")
    def protein(genome: str, protein: str, release: int | None = None) -> shapes.WholeProtein:
        chosen = service.release(release)
        found = chosen.find_protein(genome, protein)
        return shapes.WholeProtein(
            **describe_proteins(chosen, np.array([found]))[0],
            description=chosen.protein_description(found),
            sequence=chosen.protein_letters(found).decode(),
        )

    @router.get("/homologs", response_model=shapes.Hits)
    async def protein_homologs(asked: Asked, genome: str, protein: str) -> Response:
        """A protein's pairs, best score first."""
        release = asked.release
        found = release.find_protein(genome, protein)
        length = int(release.lengths[release.protein_table["sequence"][found]])
        return JSONResponse(asked.hits(homologs(release, found), length))

    @router.get("/families/{name}", response_model=shapes.Family)
    def family(asked: Asked, name: str) -> Response:
        return JSONResponse(asked.family(name))

    @router.post("/search", response_model=shapes.Hits, openapi_extra=_body("text/plain"))
    async def search(asked: Asked, request: Request) -> Response:
        """Align one sequence, bare or as FASTA, with every protein. Best score first."""
        async with _one_of(searches, "searches"):
            pieces = [chunk async for chunk in _chunks(request, 4 * limits.MOST_SEARCH_RESIDUES)]
            letters = _pasted(b"".join(pieces).decode("utf-8-sig", "replace"))
            if not asked.release.number:
                raise NotFound("The project has no genomes yet.")
            pairs = await run_in_threadpool(service.searcher.call, asked.release.number, letters)
        return JSONResponse(asked.hits(pairs, len(letters)))

    @router.get("/downloads/{file}", response_class=StreamingResponse)
    def download(file: Download) -> Response:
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

    return router


def _pasted(text: str) -> bytes:
    text = "\n".join(text.strip().splitlines())
    genome = parse_genome(text if text.startswith(">") else f">query\n{text}", "query", "query")
    if len(genome.ids) + len(genome.excluded) > 1:
        raise HTTPException(422, "Search for one sequence at a time.")
    if len(genome.letters[0]) > limits.MOST_SEARCH_RESIDUES:
        raise HTTPException(413, f"The limit is {limits.MOST_SEARCH_RESIDUES:,} residues.")
    return genome.letters[0]
