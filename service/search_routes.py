"""The endpoints that search a release with sequences that need not be in it."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.arrays import concatenate
from allkin.query.queries import SearchHits, read_queries
from allkin.service import limits, shapes
from allkin.service.paging import Answer, BadParameter, Window
from allkin.service.parameters import Asked, Served, ServiceOf, body_of, chunks, one_of
from allkin.service.served import ServedRelease
from allkin.store.columns import Coded, CodedColumns, Labels
from allkin.store.layout import NotFound

router = APIRouter(tags=["searches"])

QueryNumber = Annotated[int | None, Query(ge=1, description="One query's `number`.")]


async def _kept(service: ServiceOf, request: Request) -> str:
    """The id of the sequences in the request's body."""
    async with one_of(request.app.state.searches, "searches"):
        body = b"".join([chunk async for chunk in chunks(request, limits.MOST_SEARCH_BYTES)])
        return await run_in_threadpool(service.searches.keep, body.decode("utf-8-sig", "replace"))


async def _found(service: ServiceOf, served: Served, request: Request, id: str) -> SearchHits:
    async with one_of(request.app.state.searches, "searches"):
        return await run_in_threadpool(service.searches.found, id, served.release)


Kept = Annotated[str, Depends(_kept)]
Outcome = Annotated[SearchHits, Depends(_found)]


def _places(found: SearchHits, query: int | None) -> range:
    if query is None:
        return range(len(found.placements))
    if query > len(found.placements):
        raise NotFound(f"This search has no query {query}.")
    return range(query - 1, query)


def _placements(found: SearchHits, places: range) -> list[Answer]:
    return [{"number": k + 1, **vars(found.placements[k])} for k in places]


def _hits(served: ServedRelease, asked: Window, found: SearchHits, places: range) -> Answer:
    names = Labels.of(placement.query for placement in found.placements)
    counts = np.array([found.placements[k].homologs for k in places])
    first, stop, ends = 0, len(places), counts.cumsum()
    if not (asked.words or asked.sort):  # Only the queries on the page are expanded.
        first, last = ends.searchsorted([asked.offset, asked.offset + asked.limit - 1], "right")
        stop = last + 1
    elif ends[-1] > limits.MOST_SORTED_HITS:
        raise BadParameter("These are too many homologs to filter or sort. Ask for one query's.")
    pairs = concatenate((found.homologs(served.release, k) for k in places[first:stop]), PAIR)

    def describe(some: NDArray[np.void]) -> CodedColumns:
        return {"query": Coded(names, some["first"])} | served.catalog.hit_columns(some)

    before = int(counts[:first].sum())
    page = replace(asked, offset=asked.offset - before).of(pairs, describe)
    total = page["total"] + before + int(counts[stop:].sum())
    return asked.page(total, page["items"]) | {"length": found.placements[places[0]].length}


@router.post("/search", response_model=shapes.Search, openapi_extra=body_of("text/plain"))
async def search(
    service: ServiceOf, served: Served, asked: Asked, request: Request, id: Kept
) -> Response:
    """The homologs of FASTA records, or of one bare sequence. Each query's best first."""
    found = await _found(service, served, request, id)
    places = _places(found, None)
    page = await run_in_threadpool(_hits, served, asked, found, places)
    return JSONResponse(page | {"id": id, "queries": _placements(found, places)})


@router.post("/searches", response_model=shapes.KeptSearch, openapi_extra=body_of("text/plain"))
def keep_search(id: Kept) -> Answer:
    """Check and keep sequences. The first request for their results searches with them."""
    return {"id": id}


@router.get("/searches/{id}/text", response_model=shapes.SearchText)
def search_text(service: ServiceOf, id: str) -> Answer:
    text = service.searches.text(id)
    queries = read_queries(text)
    return {"text": text, "queries": len(queries.ids) + len(queries.excluded)}


@router.get("/searches/{id}", response_model=shapes.Placements)
def search_placements(asked: Asked, found: Outcome, query: QueryNumber = None) -> Answer:
    """Each query's family and orthogroup with the evidence, or why it has none."""
    page = asked.of_records(_placements(found, _places(found, query)))
    return page | {"queries": len(found.placements)}


@router.get("/searches/{id}/homologs", response_model=shapes.QueryHits)
def search_homologs(
    served: Served, asked: Asked, found: Outcome, query: QueryNumber = None
) -> Answer:
    return _hits(served, asked, found, _places(found, query))
