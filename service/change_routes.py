"""The endpoints that change the project, and those that follow the changes."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from allkin.formats.names import check_name
from allkin.service import job_queue, shapes
from allkin.service.job_queue import Job, State
from allkin.service.paging import Answer
from allkin.service.parameters import LARGEST_ID, Asked, ServiceOf, body_of, chunks, one_of
from allkin.service.uploads import Upload, accept_upload

router = APIRouter(tags=["changes"])

JobNumber = Annotated[int, Path(ge=0, le=LARGEST_ID)]
_NAME = "The genome's name, if not the file's. If it is empty, the file must name its genomes."


@router.put(
    "/genomes/{name:path}",
    status_code=202,
    responses={200: {"model": Upload, "description": "The project has these genomes already"}},
    openapi_extra=body_of("application/octet-stream", format="binary"),
)
async def upload_genome(
    service: ServiceOf,
    request: Request,
    response: Response,
    name: str,
    genome: Annotated[str | None, Query(description=_NAME)] = None,
    replace: bool = False,
) -> Upload:
    """Queue the genomes of a file or an archive. They are on disk when the answer comes.

    `name` is the file's. Less suffixes such as `.faa.gz`, it names the genome.
    """
    for given in (name, *filter(None, [genome])):
        check_name(given)
    async with one_of(request.app.state.uploads, "uploads"):
        with service.intake.arrival() as folder:
            path = folder / name
            with path.open("wb") as copy:
                async for chunk in chunks(request, service.limits.max_upload):
                    await run_in_threadpool(copy.write, chunk)
            upload = await run_in_threadpool(accept_upload, service.intake, path, genome, replace)
    response.status_code = 200 if all(receipt.known for receipt in upload.genomes) else 202
    return upload


@router.delete("/genomes/{name:path}", status_code=202)
def remove_genome(service: ServiceOf, name: str) -> Job:
    """Queue a genome's removal. Earlier releases keep it."""
    return service.intake.remove(name)


@router.get("/jobs/{number}")
def job(service: ServiceOf, number: JobNumber) -> Job:
    return service.queue.job(number)


@router.post("/jobs/{number}/retry", status_code=202)
def retry_job(service: ServiceOf, number: JobNumber) -> Job:
    """Queue the genome of a failed job again, as a new job."""
    return service.intake.retry(number)


@router.get("/jobs", response_model=shapes.Page[Job])
def jobs(service: ServiceOf, asked: Asked, state: State | None = None) -> Answer:
    """Newest first."""
    asked.check_sort(job_queue.COLUMNS)
    order = (asked.sort, asked.descending) if asked.sort else ("id", True)
    return asked.page(*service.queue.page(state, asked.words, *order, asked.offset, asked.limit))


@router.get("/status", response_model=shapes.Status)
def status(service: ServiceOf) -> Answer:
    return service.status()
