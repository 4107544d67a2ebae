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

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"
