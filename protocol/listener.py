"""Opening a master's socket to the network: addresses, CURVE keys and the connection file."""

import json
import resource
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import structlog
import zmq

from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.protocol.address import Address
from allkin.protocol.connection import Connection, new_secret_key, public_key
from allkin.protocol.sockets import admitting, bind

log = structlog.get_logger()


@contextmanager
def listening(
    server: zmq.Socket,
    *,
    address: Address,
    advertise: Address | None,
    key_file: Path,
    connection_file: Path,
) -> Iterator[Connection]:
    """Accept the workers that have the connection file, for as long as the block lasts."""
    _allow_many_connections()
    master_key, worker_key = _keys(key_file)
    with admitting(server, master_key, worker_key):
        ports = [address.port] if address.port else [*_former_port(connection_file), 0]
        port = _bind_first(server, address.host, ports)
        dialled = advertise or Address(address.host)
        endpoint = Address(dialled.reachable_host, dialled.port or port).endpoint
        connection = Connection(endpoint, public_key(master_key), worker_key)
        connection.write(connection_file)
        log.info("listening for workers", address=endpoint, connection_file=str(connection_file))
        try:
            yield connection
        finally:
            # This tells the workers that had not joined yet. It must not hide the run's own error.
            with suppress(OSError):
                replace(connection, ended=datetime.now(UTC).isoformat()).write(connection_file)


def _allow_many_connections() -> None:
    """A worker takes a descriptor, and the usual soft limit is 1,024."""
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


def _former_port(connection_file: Path) -> Iterator[int]:
    with suppress(OSError, AllkinError):
        yield Address.parse(Connection.read(connection_file).tasks).port


def _bind_first(server: zmq.Socket, host: str, ports: list[int]) -> int:
    """Bind the first of these ports that is free. 0 stands for any."""
    for port in ports:
        try:
            return bind(server, Address(host, port))
        except (OSError, zmq.ZMQError) as error:
            reason = error.strerror
    raise AllkinError(f"Cannot listen on {Address(host, port)}: {reason}")
