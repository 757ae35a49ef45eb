"""A real two-node Ray cluster on loopback."""

import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from support import environment, free_port, shell, stages_run, wait_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="Ray clusters need Linux")]
# Given 127.0.0.1, Ray looks for the machine's public address and uses that.
HEAD, SECOND = "127.0.0.2", "127.0.0.3"
PRIVATE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "none",  # or it reports that its statistics are off
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(),
}


def kill(node):
    with suppress(psutil.NoSuchProcess):
        for process in [*node.children(recursive=True), node]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
    node.wait()


def is_working(node):
    with suppress(psutil.Error):
        return any("ray::_on_worker" in " ".join(child.cmdline()) for child in node.children(recursive=True))


@pytest.fixture
def cluster():
    """Its address, and the node that is not the head."""
    nodes, port = [], free_port()
    with tempfile.TemporaryDirectory() as home:  # pytest's own paths are too long for Ray's sockets
        # Without this file, the head asks three cloud metadata services where it is.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        head = f"--head --port={port} --include-dashboard=false --disable-usage-stats --temp-dir={home}"
        shared = "--block --num-cpus=1 --num-gpus=0 --object-store-memory=100000000"
        any_port = "--min-worker-port=0 --max-worker-port=0"
        try:
            for address, own in ((HEAD, head), (SECOND, f"--address={HEAD}:{port}")):
                with (log := Path(home, f"{address}.log")).open("w") as output:
                    command = f"ray start {own} --node-ip-address={address} {shared} {any_port}".split()
                    surroundings = environment(**PRIVATE, HOME=home, PYTHONUNBUFFERED="1")
                    nodes.append(psutil.Popen(command, cwd=home, env=surroundings, stdout=output, stderr=output))
                wait_for(lambda log=log: "runtime started" in log.read_text() or nodes[-1].poll() is not None)
                assert nodes[-1].poll() is None, log.read_text()
            yield f"{HEAD}:{port}", nodes[1]
        finally:
            for node in nodes:
                kill(node)


def test_a_cluster_that_loses_a_node_gives_the_local_predictions(workspace, cluster):
    address, second = cluster
    workspace.params["active"] = ["stories"]
    settings, root = workspace.params["datasets"]["stories"], workspace.root
    settings["encode"]["features"]["tuned"] = workspace.features(trainable_layers=1)
    settings["train"] |= {"members": {"main": {}, "tuned": {}}, "epochs": 3}
    workspace.make_project()
    shell("dvc repro evaluate", root)
    local = workspace.predictions("stories")
    on_ray = {**PRIVATE, "RAY_ADDRESS": address}
    assert stages_run(shell("dvc repro evaluate", root, **on_ray)) == []

    for name in (".tailfold", "outputs"):
        shutil.rmtree(root / name)
    (root / "mlflow.db").unlink()
    assert "encoded 80 new" in shell("dvc repro --force --single-item encode", root, **on_ray)
    command = ["dvc", "repro", "--force", "--downstream", "train"]
    with subprocess.Popen(command, cwd=root, env=environment(**on_ray)) as dvc:
        wait_for(lambda: is_working(second) or dvc.poll() is not None)
        assert is_working(second)
        kill(second)
        assert dvc.wait(300) == 0

    assert workspace.predictions("stories") == local
    client, runs = workspace.tracked()
    folds = [run for run in runs if "/fold" in run.info.run_name]
    assert len(folds) == 6 and {run.info.status for run in runs} == {"FINISHED"}
    for run in folds:
        assert [point.step for point in client.get_metric_history(run.info.run_id, "loss")] == [1, 2, 3]
