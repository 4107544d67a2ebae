import subprocess

import pytest
from genome_samples import ALLKIN, fasta
from harness import browser
from harness.nginx import NGINX, Nginx
from harness.service import serving
from harness.trial import until
from strain_samples import strains


@pytest.fixture(scope="package")
def service(tmp_path_factory):
    """It has the strains, and its only worker is a remote one."""
    folder = tmp_path_factory.mktemp("browser") / "project"
    options = ("--listen", "127.0.0.1", "--workers", "0", "--threads", "1")
    with serving(folder, *options) as client:
        for name, records in strains().items():
            client.upload(name, fasta(records)).raise_for_status()
        until((folder / "connect.json").exists)
        command = [*ALLKIN, "worker", "--connect", folder / "connect.json", "--threads", "1"]
        with subprocess.Popen(command) as worker:
            try:
                client.settle()
                yield client
            finally:
                worker.terminate()


@pytest.fixture(scope="package")
def nginx(service, tmp_path_factory):
    if not NGINX:
        pytest.skip("needs nginx")
    proxy = Nginx(tmp_path_factory.mktemp("nginx"), service.base_url.port)
    proxy.start()
    yield proxy
    proxy.stop()


@pytest.fixture(scope="package", params=browser.PROGRAMS)
def driver(request, tmp_path_factory):
    if not browser.is_installed(request.param):
        pytest.skip(f"needs {' and '.join(browser.PROGRAMS[request.param])} on the PATH")
    downloads = tmp_path_factory.mktemp("downloads")
    with browser.launch(request.param, downloads) as launched:
        launched.downloads = downloads
        yield launched


@pytest.fixture(params=[1280, 390], ids=["desktop", "phone"])
def tab(driver, request):
    return browser.Tab(driver, request.param, driver.downloads)
