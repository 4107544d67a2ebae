"""A real service in a process of its own, on a free loopback port."""

import subprocess
from contextlib import contextmanager

import httpx
from genome_samples import ALLKIN, fasta, wait_for


class Client(httpx.Client):
    def __init__(self, folder, process):
        self.folder, self.process = folder, process
        self.token = (folder / "service" / "token").read_text().strip()
        super().__init__(
            base_url=(folder / "service" / "url").read_text().strip(),
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=200,
            trust_env=False,
        )

    def ask(self, path, **query):
        return self.get(f"/api/{path}", params=query).raise_for_status().json()

    def upload(self, name, records, **query):
        return self.put(f"/api/genomes/{name}", content=fasta(records), params=query)

    def settle(self):
        """Wait until no job is pending."""
        wait_for(lambda: not (jobs := self.ask("status")["jobs"])["queued"] + jobs["running"])

    def genome_names(self):
        return [genome["name"] for genome in self.ask("genomes")["items"]]


@contextmanager
def serving(folder, *options, **popen):
    url = folder / "service" / "url"
    url.unlink(missing_ok=True)
    arguments = [*ALLKIN, "serve", folder, "--port", "0", "--threads", "1", *options]
    with subprocess.Popen(arguments, **popen) as process:
        try:
            wait_for(lambda: url.exists() or process.poll() is not None)
            with Client(folder, process) as client:
                yield client
        finally:
            process.terminate()
            process.wait(30)
