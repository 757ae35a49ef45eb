import sys

import pytest
import torch

from tailfold.compute import workers
from tailfold.compute.cluster import Cluster
from tailfold.errors import TailfoldError


@pytest.mark.parametrize(
    ("device", "jobs", "heads", "fine_tuning"),
    [
        ("cpu", "", ["cpu"] * 6, ["cpu"]),
        ("cpu", "2", ["cpu"] * 2, ["cpu"]),
        ("mps", "2", ["mps"], ["mps"]),
        ("cuda", "", ["cuda:0", "cuda:1"] * 3, ["cuda:0", "cuda:1"]),
        ("cuda:1", "", ["cuda:1"] * 4, ["cuda:1"]),
        ("cuda:1", "2", ["cuda:1"] * 2, ["cuda:1"] * 2),
    ],
)
def test_jobs_are_shared_out_over_six_cores_and_two_cards(monkeypatch, device, jobs, heads, fine_tuning):
    monkeypatch.setenv("TAILFOLD_JOBS", jobs)
    monkeypatch.setattr(workers, "best_device", lambda: torch.device(device))
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(workers.os, "sched_getaffinity", lambda _: range(6), raising=False)
    assert (workers.worker_devices(True), workers.worker_devices(False)) == (heads, fine_tuning)


def test_an_address_that_would_start_a_cluster_is_refused():
    with pytest.raises(TailfoldError, match="must name a running cluster"):
        Cluster("local")


def test_a_missing_ray_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(TailfoldError, match="Install tailfold's `ray` extra"):
        Cluster("127.0.0.2:6379")
