"""What several endpoints take from a request: its release, its part of a list, and its body."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool

from allkin.service import limits
from allkin.service.core import Service
from allkin.service.intake import Busy
from allkin.service.paging import Window
from allkin.service.served import ServedRelease

LARGEST_ID = 1 << 62
_MOST_WORDS = 8


async def _service(request: Request) -> Service:
    return request.app.state.service


async def _served(
    request: Request,
    release: Annotated[int | None, Query(description="The newest by default.")] = None,
) -> ServedRelease:
    service = await _service(request)
    return service.newest if release is None else await run_in_threadpool(service.release, release)


ServiceOf = Annotated[Service, Depends(_service)]
Served = Annotated[ServedRelease, Depends(_served)]


async def _window(
    served: Served,
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=limits.MOST_PAGE_ITEMS)] = 100,
    filter: Annotated[str, Query(description="Words that an item's texts must hold.")] = "",
    sort: Annotated[str, Query(description="An item's key. A `-` before it reverses.")] = "",
) -> Window:
    words = filter.split()[:_MOST_WORDS]
    return Window(served.release.number, offset, limit, words, sort.lstrip("-"), sort[:1] == "-")


Asked = Annotated[Window, Depends(_window)]


def body_of(media_type: str, **schema: str) -> dict[str, Any]:
    """Describes a body that the endpoint reads itself, so that it can limit the size."""
    content = {media_type: {"schema": {"type": "string", **schema}}}
    return {"requestBody": {"required": True, "content": content}}


async def chunks(request: Request, most_bytes: int) -> AsyncIterator[bytes]:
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
async def one_of(places: asyncio.Semaphore, what: str) -> AsyncIterator[None]:
    if places.locked():
        raise Busy(f"Too many {what} at once. Try again in a moment.")
    async with places:
        yield
