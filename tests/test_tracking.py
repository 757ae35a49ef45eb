"""The MLflow store itself: stopped while it is built, and damaged."""

import subprocess
import sys

import pytest

from tailfold.errors import TailfoldError
from tailfold.pipeline.tracker import open_tracker

DIES_IN_A_MIGRATION = """
import os, pathlib, sqlalchemy
from tailfold.pipeline.tracker import Tracker

seen = []

@sqlalchemy.event.listens_for(sqlalchemy.Engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "CREATE TABLE alembic_version" in statement:
        seen.append(statement)
    elif seen and "CREATE TABLE" in statement and "_alembic_tmp" not in statement:
        cursor.connection.commit()
        os._exit(9)

Tracker(pathlib.Path.cwd())
"""


@pytest.fixture(autouse=True)
def own_store(monkeypatch):
    # MLflow sets it once a store is open, and an empty value is restored after the test.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "")


def test_a_kill_while_the_store_is_built_leaves_none_that_cannot_open(tmp_path):
    assert subprocess.run([sys.executable, "-c", DIES_IN_A_MIGRATION], cwd=tmp_path).returncode == 9
    with open_tracker(tmp_path) as tracker:
        tracker.finish(run := tracker.start("first", {"kind": "test"}))
        assert list(tracker.finished_runs("kind", "test")) == [run]
    assert sorted(path.name for path in tmp_path.iterdir()) == [".tailfold", "mlflow.db"]


def test_a_damaged_store_is_named_and_kept(tmp_path):
    (tmp_path / "mlflow.db").write_text("not a database" * 100)
    with pytest.raises(TailfoldError, match=r"(?s)not a database.*mlflow\.db"), open_tracker(tmp_path):
        pass
    assert (tmp_path / "mlflow.db").read_text() == "not a database" * 100


def test_a_projects_path_may_hold_marks_that_addresses_use(tmp_path):
    (root := tmp_path / "why? 100%41").mkdir()
    with open_tracker(root) as tracker:
        tracker.finish(tracker.start("first", {}))
    assert (root / "mlflow.db").exists() and list(tmp_path.iterdir()) == [root]
