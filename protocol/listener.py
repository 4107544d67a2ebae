"""Opening a master's sockets to the network: addresses, CURVE keys and the connection file."""

import json
import resource
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import structlog
import zmq
from zmq.auth.thread import ThreadAuthenticator

from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.protocol.address import Address
from allkin.protocol.connection import Connection, new_secret_key, public_key

log = structlog.get_logger()

_DOMAIN = "allkin"


class _Doorkeeper:
    """Without it, CURVE would admit anybody who knows the master's public key."""

    def __init__(self, worker_public_key: str) -> None:
        self._admitted = worker_public_key.encode()

    def callback(self, domain: str, key: bytes) -> bool:
        if key != self._admitted:
            log.warning("unknown key refused")
        return key == self._admitted


@contextmanager
def listening(
    tasks: zmq.Socket,
    broadcasts: zmq.Socket,
    *,
    bind: Address,
    advertise: Address | None,
    key_file: Path,
    connection_file: Path,
) -> Iterator[Connection]:
    """Accept the workers that have the connection file, for as long as the block lasts."""
    _allow_many_connections()
    master_key, worker_key = _keys(key_file)
    authenticator = ThreadAuthenticator(tasks.context)
    authenticator.configure_curve_callback(_DOMAIN, _Doorkeeper(public_key(worker_key)))
    authenticator.start()
    try:
        ports = []
        for k, server in enumerate((tasks, broadcasts)):
            server.curve_secretkey = master_key.encode()
            server.curve_server = True
            server.zap_domain = _DOMAIN.encode()
            wanted = [bind.port + k] if bind.port else [*_former_ports(connection_file)[k:][:1], 0]
            port = _bind(server, bind.host, wanted)
            ports.append(advertise.port + k if advertise and advertise.port else port)
        host = (advertise or bind).reachable_host
        first, second = (f"tcp://{Address(host, port)}" for port in ports)
        connection = Connection(first, second, public_key(master_key), worker_key)
        connection.write(connection_file)
        log.info("listening for workers", address=first, connection_file=str(connection_file))
        try:
            yield connection
        finally:
            # This tells the workers that had not joined yet. It must not hide the run's own error.
            with suppress(OSError):
                replace(connection, ended=datetime.now(UTC).isoformat()).write(connection_file)
    finally:
        authenticator.stop()


def _allow_many_connections() -> None:
    """A worker takes two descriptors, and the usual soft limit is 1,024."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):  # macOS does not grant an unlimited hard limit
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def _keys(path: Path) -> tuple[str, str]:
    """The master's and the workers' secret keys. They last, so copies of the file stay good."""
    if not path.exists():
        write_secret(path, json.dumps({"master": new_secret_key(), "worker": new_secret_key()}))
    try:
        keys = json.loads(path.read_bytes())
        for role in ("master", "worker"):
            public_key(keys[role])
    except (ValueError, LookupError, TypeError, AttributeError, zmq.ZMQError) as error:
        raise AllkinError(f"{path} is damaged. Delete it to have new keys made.") from error
    return keys["master"], keys["worker"]


def _former_ports(connection_file: Path) -> list[int]:
    with suppress(OSError, AllkinError):
        former = Connection.read(connection_file)
        endpoints = former.tasks, former.broadcasts
        return [Address.parse(endpoint).port for endpoint in endpoints]
    return []


def _bind(server: zmq.Socket, host: str, ports: list[int]) -> int:
    """Bind the first of these ports that is free. 0 stands for any."""
    for port in ports:
        try:
            # ZeroMQ binds numbers and interfaces but not host names.
            numeric = host if ":" in host else socket.gethostbyname(host)
            server.ipv6 = ":" in host
            server.bind(f"tcp://{Address(numeric, port)}")
            return int(server.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        except (OSError, zmq.ZMQError) as error:
            reason = error.strerror
    raise AllkinError(f"Cannot listen on {Address(host, port)}: {reason}")
