"""The stages' own behaviour, without DVC."""

import ast
import os
import shutil
import subprocess
import sys
from unittest import mock

import pytest
import yaml

import tailfold
from support import ROOT, Workspace, read_lines, shell
from tailfold.cli.main import main
from tailfold.pipeline.launch import launch
from tailfold.pipeline.project import DATASET_STAGES, stores_lock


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


def test_too_little_disk_stops_a_stage_before_its_work(workspace):
    full = shutil.disk_usage(workspace.root)._replace(free=1000)
    for message in ("The features need", "The 6 models need"):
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
    assert len(list((workspace.root / ".tailfold/jobs").iterdir())) == 9 + 1
    with stores_lock().read_lock():
        assert "A stage is using the caches" in shell("tailfold cache --clear", workspace.root, check=False)
    main(["cache", "--clear"])
    (kept,) = (workspace.root / ".tailfold/features").iterdir()
    assert kept.stat().st_size < sizes[kept] and len(list((workspace.root / ".tailfold/jobs").iterdir())) == 3 + 1
    assert ".tailfold/features" in capsys.readouterr().out
    workspace.run("arguments", last="train")
    said = capsys.readouterr().out
    assert "encoded 0 new" in said and "trained 0 new" in said


def imported_files(path, found):
    """This file, and every source file that it imports, even inside functions."""
    if path not in found:
        found.add(path)
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("tailfold"):
                for name in (node.module, *(f"{node.module}.{alias.name}" for alias in node.names)):
                    base = ROOT / "src" / name.replace(".", "/")
                    if base.with_suffix(".py").exists():
                        imported_files(base.with_suffix(".py"), found)
                    # The top package imports the model only when `load` is called.
                    for package in (folder / "__init__.py" for folder in (base, *base.parents)):
                        if package.exists():
                            found.add(package) if package.parent.name == "tailfold" else imported_files(package, found)
    return found


def code_dependencies(stage):
    deps = [ROOT / dep for dep in yaml.safe_load((ROOT / "dvc.yaml").read_text())["stages"][stage]["deps"]]
    return {file for dep in deps for file in (dep, *dep.rglob("*")) if file.suffix == ".py"}


@pytest.mark.parametrize("stage", DATASET_STAGES)
def test_a_stages_imports_are_among_its_dependencies(stage):
    found = set()
    for entry in (f"stages/{stage}.py", "stages/checkout.py", f"src/tailfold/pipeline/{stage}.py"):
        imported_files(ROOT / entry, found)
    assert found - code_dependencies(stage) == set()


def test_training_does_not_depend_on_the_vote_or_the_report():
    assert not {path.parent.name for path in code_dependencies("train")} & {"voting", "report", "scoring"}


def test_one_module_imports_mlflow_and_training_needs_neither_it_nor_dvc():
    importers = [path.name for path in (ROOT / "src").rglob("*.py") if "import mlflow" in path.read_text()]
    assert importers == ["client.py"]
    code = "import sys; sys.modules.update(dvc=None, mlflow=None, ray=None); import tailfold.pipeline.train"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
