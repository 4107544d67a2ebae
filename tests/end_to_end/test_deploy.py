"""The commands in the Dockerfile, the compose file and the systemd unit, run as plain processes.

A temporary folder stands for the container's root, and loopback for its network.
"""

import json
import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import urllib.request
from configparser import ConfigParser
from pathlib import Path

import pytest
import yaml
from harness.trial import Trial, digests, until

import allkin

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
CONTAINER_PATH = re.compile(r"(?<![\w./])/(?=(opt|src|cache|keys|project|proteomes|tmp|var)\b)")


class Image:
    """Carries out the Dockerfile, but for the base images and the change of user."""

    def __init__(self, root):
        self.root, self.environment, self.folder = root, dict(os.environ), root
        (root / "tmp").mkdir()
        for line in (ROOT / "deploy" / "Dockerfile").read_text().splitlines():
            instruction, _, text = self.moved(line).partition(" ")
            self._carry_out(instruction, text)
        subprocess.run([*self.entry_point[1:], "--help"], env=self.environment, check=True)
        # Numba's cache is tied to the files it compiled. From here on the image's libraries run
        # the tests' own copy of allkin, which spares each process a minute.
        self.environment["PYTHONDONTWRITEBYTECODE"] = ""
        self.environment["PYTHONPATH"] = str(Path(allkin.__file__).parents[1])
        cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
        self.environment["XDG_CACHE_HOME"] = str(cache)

    def moved(self, text):
        return CONTAINER_PATH.sub(f"{self.root}/", text)

    def _carry_out(self, instruction, text):
        match instruction, text.split():
            case "ENV", settings:
                for name, value in (setting.split("=") for setting in settings):
                    self.environment[name] = value.replace("$PATH", os.environ["PATH"])
            case "COPY", [".", target]:
                for name in re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M):
                    Path(target).mkdir(exist_ok=True)
                    subprocess.run(["cp", "-r", ROOT / name, target], check=True)
            case "COPY", [source, target] if not source.startswith("--from"):
                shutil.copy(ROOT / source, target)
            case "WORKDIR", [folder]:
                self.folder = folder
            case "RUN", _:
                quick = {"UV_COMPILE_BYTECODE": "0", "UV_PYTHON": sys.executable}
                environment = self.environment | quick
                subprocess.run(text, shell=True, check=True, cwd=self.folder, env=environment)
            case "ENTRYPOINT", _:
                self.entry_point = json.loads(text)

    def adapt(self, words, ports):
        text = self.moved(shlex.join(words))
        text = re.sub(r"0\.0\.0\.0|(?<=--advertise )\w+", "127.0.0.1", text)
        # The change of user has a test of its own.
        words = shlex.split(re.sub(r"\b(7460|8750)\b", lambda port: ports[port[0]], text))
        return words[1:] if words[0] == "as-owner" else words

    def start(self, trial, service, ports):
        command = re.sub(r"\$\{\w+:-(.*?)\}", r"\1", SERVICES[service]["command"]).split()
        words = self.adapt([*self.entry_point, *command], ports)
        extra = trial.options if service == "master" else []
        return trial.spawn(*words, *extra, env=self.environment, cwd=self.root)

    def is_healthy(self, service, ports):
        check = self.adapt(SERVICES[service]["healthcheck"]["test"][1:], ports)
        return not subprocess.run(check, env=self.environment, capture_output=True).returncode


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if not shutil.which("uv"):
        pytest.skip("needs uv")
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def image(built):
    for name in ("project", "keys", "tmp"):
        shutil.rmtree(built.root / name)
        (built.root / name).mkdir()
    return built


@pytest.fixture
def ports():
    """In place of the fixed ones. 0 lets the master choose its two."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        return {"7460": "0", "8750": str(server.getsockname()[1])}


def test_compose_accepts_the_file():
    for compose in (["docker", "compose"], ["docker-compose"]):
        program = shutil.which(compose[0])
        if program and not subprocess.run([*compose, "version"], capture_output=True).returncode:
            command = [*compose, "--profile", "service", "config", "--services"]
            assert set(subprocess.check_output(command, cwd=ROOT, text=True).split()) == {*SERVICES}
            return
    pytest.skip("needs docker compose")


def test_a_run(image, ports, clean, tmp_path):
    (image.root / "proteomes").symlink_to(clean.data)
    assert not image.is_healthy("master", ports)
    assert not image.is_healthy("worker", ports)
    with Trial(tmp_path, clean.data, clean.options) as trial:
        for process in [image.start(trial, name, ports) for name in ("worker", "worker", "master")]:
            trial.finish(process)
    assert image.is_healthy("master", ports)
    assert image.is_healthy("worker", ports)
    assert digests(image.root / "project") == clean.digests()


def test_the_service(image, ports, clean, tmp_path):
    assert not image.is_healthy("service", ports)
    with Trial(tmp_path, clean.data) as trial:
        service, worker = (
            image.start(trial, name, ports) for name in ("service", "service-worker")
        )
        until(lambda: service.poll() is not None or image.is_healthy("service", ports))
        shutil.copy(clean.data / "a.faa.gz", image.root / "project" / "inbox")
        until(lambda: "Published" in trial.log.read_text())
        assert "worker joined" in trial.log.read_text()
        assert image.is_healthy("service-worker", ports)
        service.terminate()
        trial.finish(service)
        trial.finish(worker)


def test_the_systemd_unit(image, ports, tmp_path):
    text = image.moved((ROOT / "deploy" / "allkin.service").read_text())
    (unit := ConfigParser()).read_string(text)
    command = unit["Service"]["ExecStart"].replace("$ALLKIN_OPTIONS", f"--port {ports['8750']}")
    with Trial(tmp_path, tmp_path) as trial:
        service = trial.spawn(*command.split(), env=image.environment)
        until(lambda: service.poll() is not None or image.is_healthy("service", ports))
        assert urllib.request.urlopen(f"http://127.0.0.1:{ports['8750']}/health").status == 200
        service.terminate()
        trial.finish(service)
    if shutil.which("systemd-analyze"):
        (tmp_path / "allkin.service").write_text(text)
        verify = ["systemd-analyze", "verify", tmp_path / "allkin.service"]
        assert "allkin" not in subprocess.run(verify, capture_output=True, text=True).stderr


@pytest.mark.skipif(os.geteuid() or not shutil.which("setpriv"), reason="needs root and setpriv")
def test_the_entry_point_becomes_the_owner():
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        (root / "project").mkdir()
        (root / "owner").touch()
        os.chown(root / "owner", 1234, 567)
        script = re.sub(
            r" /(owner|project)", rf" {root}/\1", (ROOT / "deploy/as-owner.sh").read_text()
        )
        subprocess.run(["sh", "-c", script, "as-owner", "touch", root / "project/x"], check=True)
        for path in (root / "project", root / "project/x"):
            assert (path.stat().st_uid, path.stat().st_gid) == (1234, 567)
