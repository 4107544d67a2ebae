"""Where a master is and the keys that open it: the content of a connection file."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import zmq

from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.protocol.address import Address


@dataclass(frozen=True)
class Connection:
    """The keys are CURVE keys in Z85. They are empty inside one process."""

    tasks: str
    broadcasts: str
    master_public_key: str = ""
    worker_secret_key: str = field(default="", repr=False)
    ended: str = ""  # when the run ended

    @classmethod
    def read(cls, path: Path) -> Connection:
        try:
            connection = cls(**json.loads(path.read_bytes()))
            for key in (connection.master_public_key, connection.worker_secret_key):
                public_key(key)
            for endpoint in (connection.tasks, connection.broadcasts):
                if endpoint != f"tcp://{Address.parse(endpoint)}":
                    raise ValueError(endpoint)
        except (ValueError, TypeError, AttributeError, zmq.ZMQError, AllkinError) as error:
            raise AllkinError(
                f"{path} is not a connection file. Use the one that `allkin run --listen` wrote."
            ) from error
        return connection

    def write(self, path: Path) -> None:
        write_secret(path, json.dumps(asdict(self), indent=2) + "\n")


# Sockets inside a process are known only to their context, so every run can use these names.
IN_PROCESS = Connection("inproc://tasks", "inproc://broadcasts")


def new_secret_key() -> str:
    return zmq.curve_keypair()[1].decode()


def public_key(secret_key: str) -> str:
    return zmq.curve_public(secret_key.encode()).decode()
