"""A master's address as users write it."""

import re
import socket
from dataclasses import dataclass
from typing import Self

from allkin.core.errors import AllkinError

EVERY_INTERFACE = "0.0.0.0"

_FORM = re.compile(
    r"(?:tcp://)?(?:(?P<name>[\w-]{1,63}(?:\.[\w-]{1,63})*|\*|)|\[(?P<ipv6>[\da-fA-F:.]+)\])"
    r"(?::(?P<port>\d{1,5}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Address:
    host: str
    port: int = 0  # 0 stands for any

    @classmethod
    def parse(cls, text: str) -> Self:
        match = _FORM.fullmatch(text)
        if not text or not match or int(match["port"] or 0) > 65535 or text.isdecimal():
            raise AllkinError(
                f"{text!r} is not an address. Write HOST or HOST:PORT, as in node1, "
                "0.0.0.0:7460 or [::1]:7460."
            )
        host = match["ipv6"] or match["name"].strip("*") or EVERY_INTERFACE
        return cls(host, int(match["port"] or 0))

    @property
    def reachable_host(self) -> str:
        """What another machine calls a server that is bound here."""
        return socket.gethostname() if self.host in (EVERY_INTERFACE, "::") else self.host

    @property
    def needs_ipv6(self) -> bool:
        """Whether the host, or for every interface this machine's name, has no IPv4 address."""
        try:
            return ":" in self.host or ":" in _resolve(self.reachable_host)
        except OSError:
            return False

    @property
    def numeric_host(self) -> str:
        """What to bind."""
        if self.host == EVERY_INTERFACE:
            return "::" if self.needs_ipv6 else self.host
        return _resolve(self.host)

    @property
    def endpoint(self) -> str:
        return f"tcp://{self}"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


def _resolve(host: str) -> str:
    """Its IPv4 address if it has one. Master and workers so agree on a name that has both."""
    found = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return str(min(found, key=lambda entry: entry[0] != socket.AF_INET)[4][0])
