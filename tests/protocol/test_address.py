import socket

import pytest

from allkin.protocol.address import Address


@pytest.mark.parametrize(
    ("text", "host", "port", "reachable"),
    [
        ("node-1.lab", "node-1.lab", 0, "node-1.lab"),
        ("tcp://10.0.0.2:7460", "10.0.0.2", 7460, "10.0.0.2"),
        ("[::1]:7460", "::1", 7460, "::1"),
        ("*:7460", "0.0.0.0", 7460, socket.gethostname()),
        (":7460", "0.0.0.0", 7460, socket.gethostname()),
    ],
)
def test_addresses(text, host, port, reachable):
    assert Address.parse(text) == Address(host, port)
    assert Address.parse(text).reachable_host == reachable
