"""A real nginx on a loopback port, with the TLS settings that docs/service.md gives."""

import re
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from harness.trial import until

NGINX = shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")
_DOCUMENT = Path(__file__).resolve().parents[2] / "docs" / "service.md"


class Nginx:
    def __init__(self, folder: Path, service_port: int) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self._port = free.getsockname()[1]
        self.url = f"https://127.0.0.1:{self._port}/"
        self._folder = folder
        files = ["-keyout", folder / "privkey.pem", "-out", folder / "fullchain.pem"]
        request = ["openssl", "req", "-x509", "-nodes", "-subj", "/CN=localhost", *files]
        subprocess.run(request, check=True, capture_output=True)
        [server] = re.findall(r"```nginx\n(.*?)```", _DOCUMENT.read_text(), re.DOTALL)
        for documented, here in (
            ("listen 443", f"listen 127.0.0.1:{self._port}"),
            ("/etc/ssl/allkin", str(folder)),
            (":8750", f":{service_port}"),
        ):
            assert documented in server
            server = server.replace(documented, here)
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        paths = "".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)
        (folder / "nginx.conf").write_text(
            f"daemon off; master_process off; pid {folder}/pid; events {{}}\n"
            f"http {{ access_log off; {paths}\n{server}}}\n"
        )

    def start(self) -> None:
        assert NGINX
        files = ["-c", self._folder / "nginx.conf", "-e", self._folder / "errors"]
        self._process = subprocess.Popen([NGINX, *map(str, files)])
        until(self._listens)

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def _listens(self) -> bool:
        assert self._process.poll() is None, (self._folder / "errors").read_text()
        with suppress(ConnectionError), socket.create_connection(("127.0.0.1", self._port)):
            return True
        return False
