import pytest

from allkin.core.errors import AllkinError
from allkin.launch.options import WorkerOptions


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "--threads must be from 1"),
        ({"workers": 0}, "--workers 0 needs --listen"),
        ({"engine": "gpu"}, "--engine must be one of numba, parasail"),
        ({"listen": "7460"}, "'7460' is not an address"),
        ({"listen": ""}, "is not an address"),
        ({"listen": "node:70000"}, "is not an address"),
        ({"listen": "node", "advertise": "$(x)"}, "is not an address"),
        ({"listen": "node", "advertise": "gate:80"}, "needs a port in --listen"),
        ({"advertise": "gate"}, "need --listen"),
        ({"cluster": "slurm"}, "--cluster needs --jobs"),
        ({"jobs": 3}, "need --cluster"),
        ({"cluster": "slurm", "jobs": 1, "dask": "node:8786"}, "exclude each other"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(AllkinError, match=message):
        WorkerOptions(**options)


def test_a_clusters_master_aligns_only_on_request():
    assert WorkerOptions(cluster="slurm", jobs=2).local_workers == []
    assert WorkerOptions(cluster="slurm", jobs=2, workers=2, threads=5).local_workers == [2, 3]
