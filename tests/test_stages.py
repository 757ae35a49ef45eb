"""The stages' own behaviour, without DVC."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import yaml

import tailfold
from support import ROOT, Workspace, read_lines, shell, write_lines
from tailfold.cli.main import main
from tailfold.compute.files import link
from tailfold.pipeline.launch import launch
from tailfold.pipeline.project import DATASET_STAGES, cache_lock


def test_scores_and_predictions_have_their_documented_shape(trained):
    labels, pairs = (trained.metrics(name, "scores") for name in ("arguments", "stories"))
    assert all(0 <= labels[name] <= 1 for name in ("macro_f1", "micro_f1", "official_f1", "macro_precision"))
    assert all(0 <= pairs[f"{kind}_{name}"] <= 1 for kind in ("pair", "emotion", "cause") for name in ("f1", "recall"))
    assert [list(trained.predictions(name)[0]) for name in ("arguments", "stories")] == [
        ["id", "labels", "scores"],
        ["id", "pairs", "scores"],
    ]
    assert [line["id"] for line in trained.predictions("stories")] == [
        story["id"] for story in read_lines(trained.root / "data/test.jsonl")
    ]


def test_new_folds_and_members_encode_nothing_and_keep_finished_jobs(workspace, capsys):
    settings = workspace.params["datasets"]["stories"]
    workspace.run("stories", last="train")
    capsys.readouterr()
    settings["train"]["members"]["three"] = {"graph_layers": 2}
    workspace.run("stories", last="train")
    settings["split"]["seed"] = 1
    workspace.run("stories", last="encode")
    said = capsys.readouterr().out
    assert said.count("encoded 0 new texts") == 2 and "trained 3 new models of 9" in said


def test_the_number_of_parallel_jobs_changes_nothing(trained, tmp_path, monkeypatch):
    monkeypatch.setenv("TAILFOLD_JOBS", "3")
    again = Workspace(tmp_path, trained.encoder)
    again.run("stories")
    assert again.predictions("stories") == trained.predictions("stories")


def test_a_sweep_can_leave_the_test_set_unscored(workspace):
    workspace.params["datasets"]["arguments"]["evaluate"]["score_test"] = False
    workspace.run("arguments")
    assert [list(workspace.metrics("arguments", name)) for name in ("scores", "evaluate")] == [["validation"]] * 2


def test_one_label_and_hardly_any_rows(workspace):
    (workspace.root / "data/tiny.csv").write_text("text,urgent\nnow!,1\nlater,0\n,0\nsoon,0\n")
    workspace.params["datasets"]["arguments"] |= {
        "fetch": {"train": "data/tiny.csv"},
        "prepare": {},
        "encode": {"features": {"main": workspace.features()}},
    }
    workspace.run("arguments")
    assert [list(line["scores"]) for line in workspace.predictions("arguments")] == [["urgent"]] * 4


@pytest.mark.parametrize(("with_none", "forced"), [(0, True), (6, False)])
def test_forcing_a_pair_is_learnt_from_the_training_data(workspace, with_none, forced):
    stories = [story for story in read_lines(workspace.root / "data/train.jsonl") if story["pairs"]]
    write_lines(
        workspace.root / "data/train.jsonl", [s | {"pairs": []} for s in stories[:with_none]] + stories[with_none:]
    )
    workspace.params["datasets"]["stories"]["ensemble"] = {"thresholds": "fixed", "threshold": 1}
    workspace.run("stories")
    assert {len(line["pairs"]) for line in workspace.predictions("stories")} == {int(forced)}


def test_too_little_disk_stops_a_stage_before_its_work(workspace):
    full = shutil.disk_usage(workspace.root)._replace(free=1000)
    for message in ("The features need", "The models need"):
        with mock.patch("shutil.disk_usage", return_value=full), pytest.raises(SystemExit, match=message):
            workspace.run("stories")
        workspace.run("stories", last="encode")
    assert not (workspace.root / ".tailfold/jobs").exists()


def test_a_damaged_output_never_reaches_the_saved_model(workspace, monkeypatch):
    workspace.run("stories", last="train")
    monkeypatch.chdir(workspace.root)
    os.truncate("work/stories/train/one/fold2/weights.safetensors", 100)
    with pytest.raises(SystemExit, match="one/fold2 was damaged"):
        launch("ensemble", "stories")
    workspace.run("stories", last="ensemble")
    assert tailfold.load(workspace.model("stories")).predict([""]) == [[]]


def test_a_collapsed_member_is_reported(workspace, capsys):
    workspace.params["datasets"]["arguments"]["train"] |= {
        "epochs": 8,
        "members": {"sound": {}, "flat": {"weight_decay": 90}},
    }
    workspace.run("arguments", last="ensemble")
    assert workspace.metrics("arguments", "ensemble")["collapsed"] == [f"flat/fold{n}" for n in (1, 2, 3)]
    assert "Collapsed" in capsys.readouterr().out


def test_clearing_the_caches_keeps_just_what_the_current_result_needs(workspace, capsys, monkeypatch):
    settings = workspace.params["datasets"]["arguments"]
    settings["encode"]["features"]["other"] = workspace.features(view="premise", layers=[1])
    workspace.run("arguments", last="train")
    del settings["encode"]["features"]["other"]
    settings["augment"] = {}
    workspace.run("arguments", last="train")
    monkeypatch.chdir(workspace.root)
    (workspace.root / "dvc.yaml").touch()
    sizes = {path: path.stat().st_size for path in (workspace.root / ".tailfold/features").iterdir()}
    main(["cache"])
    before = len(list((workspace.root / ".tailfold/jobs").iterdir()))
    with cache_lock().read_lock():
        assert "A stage is using the caches" in shell("tailfold cache --clear", workspace.root, check=False)
    main(["cache", "--clear"])
    (kept,) = (workspace.root / ".tailfold/features").iterdir()
    # Three heads, seven other members, and the baseline.
    assert kept.stat().st_size < sizes[kept] and before > len(list((workspace.root / ".tailfold/jobs").iterdir())) == 11
    assert ".tailfold/features" in capsys.readouterr().out
    workspace.run("arguments", last="train")
    said = capsys.readouterr().out
    assert "encoded 0 new" in said and "trained 0 new" in said


def test_a_link_never_writes_through_an_old_one(tmp_path):
    for name in ("old", "new"):
        (tmp_path / name).write_text(name)
        link(tmp_path / name, tmp_path / "output")
    assert [(tmp_path / name).read_text() for name in ("old", "output")] == ["old", "new"]


def code_dependencies(stage):
    deps = [ROOT / dep for dep in yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"][stage]["deps"]]
    return {file for dep in deps for file in (dep, *dep.rglob("*")) if file.suffix == ".py"}


@pytest.mark.slow
def test_what_a_stage_imports_is_among_its_dependencies(workspace):
    workspace.run("arguments")
    # These hold messages and the version.
    harmless = {ROOT / "src/tailfold" / name for name in ("__init__.py", "errors.py")}
    listing = "[m.__file__ for name, m in [*sys.modules.items()] if name.startswith('tailfold')]"
    for stage in DATASET_STAGES:
        code = (
            f"import sys, tailfold.pipeline.launch as l; l.launch('{stage}', 'arguments'); print(*{listing}, sep='|')"
        )
        found = subprocess.check_output([sys.executable, "-c", code], cwd=workspace.root, text=True).splitlines()[-1]
        used = {path for path in map(Path, found.split("|")) if path.name != "__init__.py" or path.stat().st_size > 200}
        assert len(used) > 5 and used - harmless - code_dependencies(stage) == set(), stage


def test_training_does_not_depend_on_the_vote_or_the_report():
    assert not {path.parent.name for path in code_dependencies("train")} & {"ensemble", "report", "evaluate"}


def test_one_module_imports_mlflow_and_training_needs_neither_it_nor_dvc():
    importers = [path.name for path in (ROOT / "src").rglob("*.py") if "import mlflow" in path.read_text()]
    assert importers == ["tracker.py"]
    modules = "tailfold.pipeline.training_stages, tailfold.members.neural.member"
    code = f"import sys; sys.modules.update(dvc=None, mlflow=None, ray=None); import {modules}"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
