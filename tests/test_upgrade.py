"""A project that release 0.1.0 made and ran, with its DVC cache and MLflow store, on today's code."""

import json
import sqlite3
import tarfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import tailfold
from support import COMMIT, ROOT, read_lines, served, shell

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("upgrade")
    with tarfile.open(ROOT / "tests/saved/project-0.1.0.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    root = folder / "tickets"
    # The store is kept as SQL. It and the logged model name the project's folder, which is PROJECT there.
    with closing(sqlite3.connect(root / "mlflow.db")) as store:
        store.executescript((root / "mlflow.sql").read_text().replace("PROJECT", str(root)))
    (root / "mlflow.sql").unlink()
    for path in root.glob("mlartifacts/models/*/artifacts/MLmodel"):
        path.write_text(path.read_text().replace("PROJECT", str(root)))
    return root


@pytest.fixture(scope="module")
def recorded(project):
    return read_lines(project / "outputs/tickets/predictions.jsonl")


def scores(lines):
    return [list(line["scores"].values()) for line in lines]


def test_its_model_predicts_what_it_did(project, recorded):
    found = tailfold.load(project / "outputs/tickets/model").annotate(project / "data/test.csv")
    assert [line["labels"] for line in found] == [line["labels"] for line in recorded]
    np.testing.assert_allclose(scores(found), scores(recorded), atol=1e-3)


def test_it_reruns_unedited_into_the_same_store_and_compares_with_its_old_result(project, recorded):
    output = shell("dvc repro && tailfold compare recorded workspace", project)
    assert "No parameter differs" in output and "validation macro_f1, workspace is better than recorded" in output
    with closing(sqlite3.connect(project / "mlflow.db")) as store:
        assert store.execute("select count(*) from tags where key = 'tailfold.result'").fetchone() == (2,)


def test_its_logged_model_is_still_served(project, recorded):
    uri = "m-4a7dea7b812c4b1eaee590221836519d"
    rows = pd.read_csv(project / "data/test.csv")[["premise"]].to_dict("records")
    np.testing.assert_allclose(scores(served(f"models:/{uri}", project, rows)), scores(recorded), atol=1e-3)


def test_another_loss_still_changes_its_result(project):
    before = json.loads((project / "metrics/tickets/scores.json").read_text())
    shell(f"{COMMIT} && dvc exp run evaluate -S datasets.tickets.train.loss=focal", project)
    assert json.loads((project / "metrics/tickets/scores.json").read_text()) != before
