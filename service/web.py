"""The HTTP application: the token in front of everything, errors, the page, health and metrics."""

import asyncio
import hmac
import sqlite3
import time
from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from importlib.resources import files
from importlib.resources.abc import Traversable

import structlog
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.process_collector import ProcessCollector
from prometheus_client.registry import Collector
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from allkin.core.errors import AllkinError
from allkin.core.files import NO_ROOM, DiskFull
from allkin.formats.faults import InputError, TooLarge
from allkin.service import change_routes, group_routes, limits, query_routes, search_routes, shapes
from allkin.service.child import Stopped
from allkin.service.core import Service
from allkin.service.intake import Busy, Conflict, NameTaken
from allkin.service.paging import BadParameter
from allkin.service.uploads import Unnamed
from allkin.store.layout import NotFound

log = structlog.get_logger()

_STATUSES = (
    (NotFound, 404),
    (Conflict, 409),
    (TooLarge, 413),
    (InputError, 422),
    (BadParameter, 422),
    (Busy, 429),
    (DiskFull, 507),
    (ClientDisconnect, 400),
)
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_POLICY = (
    "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def application(service: Service) -> ASGIApp:
    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title="allkin", version=version("allkin"), docs_url=None, redoc_url=None)
    app.state.service = service
    app.state.uploads = asyncio.Semaphore(limits.MOST_UPLOADS)
    app.state.searches = asyncio.Semaphore(limits.MOST_SEARCHES)
    for routes in (query_routes, group_routes, search_routes, change_routes):
        app.include_router(
            routes.router, prefix="/api", responses={"4XX": {"model": shapes.Refusal}}
        )
    for kind in (AllkinError, OSError, sqlite3.Error, ClientDisconnect, RequestValidationError):
        app.add_exception_handler(kind, _refuse)

    registry = CollectorRegistry()
    registry.register(_Gauges(service))
    ProcessCollector(registry=registry)
    durations = Histogram(
        "allkin_request_seconds", "Time to answer.", ["endpoint", "status"], registry=registry
    )

    @app.get("/health", response_model=shapes.Health, openapi_extra={"security": []})
    async def health() -> Response:
        if service.healthy:
            return JSONResponse({"status": "ok"})
        return JSONResponse({"status": "failing"}, 503)

    @app.get("/metrics", response_class=Response)
    def metrics() -> Response:
        """For Prometheus."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    description = app.openapi()
    description["security"] = [{"token": []}]
    description["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return _Gate(app, service.token, durations)


class _Gate:
    """Turns away requests without the token before anything of them is parsed, and times the rest.

    The token is never a cookie: a browser would send that to every port of the same host.
    """

    def __init__(self, app: ASGIApp, token: str, durations: Histogram) -> None:
        self._app = app
        self._token = token.encode()
        self._durations = durations

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.monotonic()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Cache-Control"] = "no-store"
                endpoint = getattr(scope.get("endpoint"), "__name__", "none")
                self._durations.labels(endpoint, message["status"]).observe(
                    time.monotonic() - started
                )
            await send(message)

        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        known = scheme.lower() == "bearer" and hmac.compare_digest(token.encode(), self._token)
        answer: ASGIApp
        if scope["path"] == "/":  # the page's files hold no data, and it asks for the token
            answer = _page_file("/page/index.html", 200 if known else 401)
        elif scope["path"] in _PAGE_FILES:
            answer = _page_file(scope["path"])
        elif known or scope["path"] == "/health":
            answer = self._app
        else:
            detail = "Send the token from DIR/service/token as `Authorization: Bearer TOKEN`."
            answer = JSONResponse({"detail": detail}, 401, _CHALLENGE)
        await answer(scope, receive, send_with_headers)


def _page_files(folder: Traversable, prefix: str = "/page/") -> dict[str, Traversable]:
    """By their paths on the server."""
    found: dict[str, Traversable] = {}
    for entry in folder.iterdir():
        path = prefix + entry.name
        found |= _page_files(entry, f"{path}/") if entry.is_dir() else {path: entry}
    return found


_PAGE_FILES = _page_files(files(__package__) / "page")


def _page_file(path: str, status: int = 200) -> Response:
    headers = {"Content-Security-Policy": _POLICY, **(_CHALLENGE if status == 401 else {})}
    media_type = _MEDIA_TYPES[path.rpartition(".")[2]]
    return Response(_PAGE_FILES[path].read_bytes(), status, headers, media_type)


async def _refuse(request: Request, error: Exception) -> Response:
    status = next((status for kind, status in _STATUSES if isinstance(error, kind)), 503)
    detail, faults = str(error), []
    if isinstance(error, RequestValidationError):
        status = 422
        detail = " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())
    elif isinstance(error, InputError):
        faults = [asdict(fault) for fault in error.faults]
    elif isinstance(error, OSError) and error.errno in NO_ROOM:
        status, detail = 507, f"The service cannot store this: {error.strerror}."
    if status >= 500:
        log.error(detail, path=request.url.path)
    headers = {"Retry-After": "5"} if isinstance(error, Busy | Stopped) else None
    body: dict[str, object] = {"detail": detail, "faults": faults}
    if isinstance(error, NameTaken):
        body |= {"kind": "conflict", "genomes": error.genomes, "renamable": error.renamable}
    elif isinstance(error, Unnamed):
        body["kind"] = "unnamed"
    return JSONResponse(body, status, headers)


class _Gauges(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status, release = self._service.status(), self._service.newest.release
        for name, text, value in (
            ("release", "Number of the newest release.", release.number),
            ("genomes", "Genomes in it.", len(release.genomes)),
            ("proteins", "Proteins in it.", sum(g.protein_count for g in release.genomes)),
            ("stored_pairs", "Pairs between sequences on disk.", release.pair_count),
            ("workers", "Connected workers.", len(status["workers"])),
            ("problems", "Things that are failing and being retried.", len(status["problems"])),
            ("cells_per_second", "Rate of the current stage.", status["rate"] or 0),
            ("stage_seconds_left", "Of the current stage.", status["seconds_left"] or 0),
        ):
            yield GaugeMetricFamily(f"allkin_{name}", text, value)
        jobs = GaugeMetricFamily("allkin_jobs", "Jobs by state.", labels=["state"])
        for state, count in status["jobs"].items():
            jobs.add_metric([state], count)
        yield jobs
