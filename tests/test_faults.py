"""Faults in the real pipeline. One project meets them all, in order, and must end where an unbroken run does."""

import os
import re
import shutil
import signal
import sqlite3
from contextlib import closing

import pandas as pd
import psutil
import pytest

from support import Workspace, environment, free_port, save_tiny_encoder, shell, stages_run, wait_for

pytestmark = pytest.mark.slow
EPOCHS = 6


def arguments(root, encoder):
    """Texts long enough for several shards, and a member that fine-tunes."""
    workspace = Workspace(root, encoder)
    workspace.params["active"] = ["arguments"]
    settings = workspace.params["datasets"]["arguments"]
    settings["prepare"]["views"]["rewrite"] = "{premise} " * 10
    settings["encode"]["features"]["tuned"] = workspace.features(view="premise", trainable_layers=1)
    settings["split"]["folds"] = 2
    settings["train"] |= {"epochs": EPOCHS, "patience": None, "width": 256, "kinds": ["neural"]}
    return workspace


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return arguments(
        tmp_path_factory.mktemp("faults"), save_tiny_encoder(tmp_path_factory.mktemp("own"))
    ).make_project()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, project):
    workspace = arguments(tmp_path_factory.mktemp("unbroken"), project.encoder)
    workspace.run("arguments")
    return result(workspace)


def result(workspace):
    """model.json holds the checksum of all the weights."""
    return workspace.predictions("arguments"), (workspace.model("arguments") / "model.json").read_text()


def count(database, query):
    try:
        with closing(sqlite3.connect(f"file:{database}?mode=ro", uri=True, timeout=0)) as connection:
            return connection.execute(f"select count(*) from {query}").fetchone()[0]
    except sqlite3.Error:
        return 0


def stop(project, when, how):
    """Start `dvc repro`, and stop it as soon as `when` holds. No process may be left."""
    # Under a shell's background job, Ctrl-C would be ignored.
    own_terminal = {"start_new_session": True, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with psutil.Popen(["dvc", "repro", "-q"], cwd=project.root, env=environment(), **own_terminal) as dvc:
        wait_for(lambda: when() or dvc.poll() is not None)
        assert dvc.poll() is None
        family = dvc.children(recursive=True)
        if how == "kill dvc alone":
            dvc.kill()
        else:
            os.killpg(dvc.pid, {"kill": signal.SIGKILL, "ctrl-c": signal.SIGINT}[how])
        assert dvc.wait(60) != 0
    wait_for(lambda: not any(map(is_alive, family)), 10)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def with_a_full_disk(project, tmp_path):
    """DVC starts a stage through $SHELL, and this one lets no file grow past 50 kB."""
    (tmp_path / "cramped").write_text('#!/bin/bash\nulimit -f 50\nexec bash "$@"\n')
    (tmp_path / "cramped").chmod(0o755)
    output = shell("dvc repro", project.root, check=False, SHELL=str(tmp_path / "cramped"))
    assert "Traceback" not in output
    return output


def test_stops_and_a_full_disk_in_every_stage_lose_nothing(project, unbroken, tmp_path):
    root, jobs = project.root, project.root / ".tailfold/jobs"

    def stop_in(stage, how):
        stop(project, (root / "work/arguments" / stage).exists, how)

    def encoded():
        return sum(count(path, "texts") for path in root.glob(".tailfold/features/*.sqlite"))

    for stage, how in (("fetch", "kill"), ("prepare", "ctrl-c"), ("split", "kill"), ("augment", "ctrl-c")):
        stop_in(stage, how)
    stop(project, encoded, "kill")
    assert re.search(r"Cannot write .*sqlite: disk I/O error", with_a_full_disk(project, tmp_path))
    new, texts = re.search(r"rewrite: encoded (\d+) new texts of (\d+)", shell("dvc repro encode", root)).groups()
    assert 0 < int(new) < int(texts) - 5

    assert re.search(r"Cannot write .*weights.safetensors.*too large", with_a_full_disk(project, tmp_path))
    stop(project, lambda: any(jobs.glob("[!.]*/")), "kill dvc alone")
    stop(project, lambda: any(jobs.glob("[!.]*.checkpoint")), "ctrl-c")
    finished = {path: path.stat().st_mtime_ns for path in jobs.glob("[!.]*/*")}
    (first,) = jobs.glob("[!.]*.checkpoint")
    stop(project, lambda: set(jobs.glob("[!.]*.checkpoint")) - {first}, "kill")
    stop_in("ensemble", "kill")
    stop_in("evaluate", "ctrl-c")
    stop(project, lambda: count(root / "mlflow.db", "runs where name = 'arguments/split'"), "kill")

    assert stages_run(shell("dvc repro", root)) == ["publish"]
    assert result(project) == unbroken
    assert len(finished) >= 8 and all(path.stat().st_mtime_ns == time for path, time in finished.items())
    assert not any(jobs.glob("[!.]*.checkpoint"))
    runs = project.tracked()[1]
    assert "RUNNING" not in {run.info.status for run in runs}
    assert sum("tailfold.result" in run.data.tags for run in runs) == 1


def test_truncated_files_are_named_and_made_again(project, unbroken):
    # The weights are links to the job store and to DVC's cache, so those are cut short too.
    for path in (
        project.root / "work/arguments/train/tuned/fold1/weights.safetensors",
        next(project.root.glob(".tailfold/features/*.sqlite")),
    ):
        mode = path.stat().st_mode
        path.chmod(0o644)
        os.truncate(path, path.stat().st_size // 2)
        path.chmod(mode)
    assert "sqlite was damaged" in shell("dvc repro --force --single-item encode", project.root, check=False)
    assert "is damaged, and is made again" in shell("dvc repro --force --downstream encode", project.root)
    assert result(project) == unbroken
    assert shell(f"tailfold predict {project.model('arguments')} data/test.csv", project.root).count("scores") == 40


def test_with_the_tracking_server_down_training_finishes_and_the_next_run_publishes(project):
    project.params["datasets"]["arguments"]["train"] |= {"kinds": "auto", "members": {"rewrite": {"seed": 1}}}
    project.save_params()
    output = shell("dvc repro", project.root, check=False, MLFLOW_TRACKING_URI=f"http://127.0.0.1:{free_port()}")
    assert "trained 2 new models" in output and "MLflow failed" in output and "Traceback" not in output
    assert stages_run(shell("dvc repro", project.root)) == ["publish"]
    client, runs = project.tracked()
    assert runs[-1].info.run_name == "arguments/rewrite/fold2"
    assert len(client.get_metric_history(runs[-1].info.run_id, "loss")) == EPOCHS


def test_a_changed_encoder_piece_of_code_or_file_gets_no_stale_result(project, tmp_path):
    root, weights = project.root, project.encoder / "model.safetensors"
    original = weights.read_bytes()
    shutil.copy(save_tiny_encoder(tmp_path, initializer_range=0.05) / "model.safetensors", weights)
    assert "has changed since arguments was encoded" in shell("dvc repro", root, check=False)
    weights.write_bytes(original)

    for path, line, expected in (
        ("encoders/trunk.py", "# A comment.", ("rewrite: encoded 0 new", "trained 0 new models")),
        ("members/neural/head.py", "CHANGED = True", ("rewrite: encoded 0 new", "trained 2 new models")),
    ):
        with (root / "src/tailfold" / path).open("a") as source:
            source.write(f"{line}\n")
        output = shell("dvc repro train", root)
        assert all(part in output for part in expected)

    rows = pd.read_csv(root / "data/test.csv")
    rows.loc[0, "premise"] = "A new premise."
    rows.to_csv(root / "data/test.csv", index=False)
    output = shell("dvc repro train", root)
    assert "tuned: encoded 1 new" in output and "trained 2 new models" in output
