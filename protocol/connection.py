"""Where a master is and the keys that open it: the content of a connection file."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import msgspec
import zmq

from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.protocol.address import Address


@dataclass(frozen=True)
class Connection:
    """The keys are CURVE keys in Z85. They are empty inside one process."""

    tasks: str
    master_public_key: str = ""
    worker_secret_key: str = field(default="", repr=False)
    ended: str = ""  # when the run ended

    @classmethod
    def read(cls, path: Path) -> Connection:
        try:
            connection = msgspec.json.decode(path.read_bytes(), type=cls)
            for key in (connection.master_public_key, connection.worker_secret_key):
                public_key(key)
            if connection.tasks != Address.parse(connection.tasks).endpoint:
                raise ValueError(connection.tasks)
        except (ValueError, msgspec.DecodeError, zmq.ZMQError, AllkinError) as error:
            raise AllkinError(
                f"{path} is not a connection file. Use the one that `allkin run --listen` wrote."
            ) from error
        return connection

    def write(self, path: Path) -> None:
        write_secret(path, json.dumps(asdict(self), indent=2) + "\n")


# Sockets inside a process are known only to their context, so every run can use this name.
IN_PROCESS = Connection("inproc://tasks")


def new_secret_key() -> str:
    return zmq.curve_keypair()[1].decode()


def public_key(secret_key: str) -> str:
    return zmq.curve_public(secret_key.encode()).decode()
