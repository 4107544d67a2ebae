"""Starts and stops the service."""

import ipaddress
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import structlog
import uvicorn

from allkin.core.allocation import default_memory
from allkin.core.arguments import AnyPath, take_options
from allkin.core.errors import AllkinError
from allkin.core.files import replacing
from allkin.launch.options import WorkerOptions
from allkin.orthology.settings import tree_choices
from allkin.service.connections import Server
from allkin.service.core import Service
from allkin.service.limits import MOST_CONNECTIONS, PORT, Limits
from allkin.service.web import application

log = structlog.get_logger()

GRACE_SECONDS = 5  # for requests in progress when the service is told to stop
_READING = {"max_length", "call_genes", "genetic_code"}


def serve(
    folder: AnyPath,
    *,
    host: str = "127.0.0.1",
    port: int = PORT,
    inbox: AnyPath | None = None,
    memory: int | None = None,
    **options: Any,
) -> None:
    """Serve the project in `folder`, which is created if need be, until interrupted.

    `options` are those of `allkin serve`. The service starts processes with multiprocessing, so a
    script must call this under `if __name__ == "__main__":`.
    """
    worker_options, limits = take_options(options, WorkerOptions), take_options(options, Limits)
    reading = {name: options.pop(name) for name in _READING & options.keys()}
    tree_settings = tree_choices(options.pop("species_tree", None), options.pop("outgroup", None))
    with (
        suppress(KeyboardInterrupt),
        _listen(host, port) as listener,
        Service.start(
            Path(folder),
            inbox=None if inbox is None else Path(inbox),
            limits=limits,
            reading=reading,
            worker_options=worker_options,
            memory=memory or default_memory(),
            settings=options,
            tree_settings=tree_settings,
        ) as service,
    ):
        config = uvicorn.Config(
            application(service),
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=GRACE_SECONDS,
        )
        _announce(service, listener)
        Server(config, listener).run()


def _listen(host: str, port: int) -> socket.socket:
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        return socket.create_server(address, family=family, backlog=MOST_CONNECTIONS)
    except OSError as error:
        raise AllkinError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. See --host and --port."
        ) from error


def _announce(service: Service, listener: socket.socket) -> None:
    host, port = listener.getsockname()[:2]
    address = ipaddress.ip_address(host)
    if not address.is_loopback:
        log.warning("Other hosts may reach this plain HTTP port. Put a TLS proxy in front of it.")
    if address.is_unspecified:
        host = "127.0.0.1" if address.version == 4 else "::1"
    url = f"http://{host if address.version == 4 else f'[{host}]'}:{port}/"
    with replacing(service.home / "url") as draft:
        draft.write_text(url + "\n")
    log.info("Serving", url=url, token_file=str(service.home / "token"))
    # Logs are kept and shared, so only a terminal is shown the token.
    if sys.stdout.isatty():
        print(f"Open {url}#token={service.token}")
