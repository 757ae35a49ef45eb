"""Where a project keeps things, and what its stages hand to the core."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from tailfold.compute.files import write_json
from tailfold.compute.runtime import Runtime

DATASET_STAGES = ("fetch", "prepare", "split", "augment", "encode", "train", "ensemble", "evaluate")
VERSION_FILE, MLFLOW_STORE = "work/tailfold.json", "mlflow.db"


def project_root() -> Path:
    """The real workspace, even when an experiment runs in a temporary copy of it."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def cache_folder(name: str = "") -> Path:
    """A git-ignored folder that outlives DVC's outputs, shared by all experiments."""
    return project_root() / ".tailfold" / name


def cache_lock() -> Any:
    """Stages hold it for reading while they use the cache, and clearing the cache takes it for writing."""
    from filelock import ReadWriteLock

    cache_folder().mkdir(exist_ok=True)
    return ReadWriteLock(cache_folder("stores.lock"))


@contextmanager
def stage_runtime() -> Iterator[Runtime]:
    settings = "".join(path.read_text(encoding="utf-8") for path in (project_root() / ".dvc").glob("config*"))
    # A model lies in our cache, in two stages' outputs and in DVC's cache, unless DVC links them.
    copies = 1 if "hardlink" in settings else 4
    with cache_lock().read_lock():
        yield Runtime(cache_folder(), partial(print, flush=True), copies=copies)


@dataclass(frozen=True)
class Paths:
    dataset: str

    def work(self, stage: str) -> Path:
        return Path("work", self.dataset, stage)

    def metrics(self, name: str) -> Path:
        return Path("metrics", self.dataset, f"{name}.json")

    def output(self, name: str) -> Path:
        return Path("outputs", self.dataset, name)

    def write_metrics(self, name: str, metrics: Any) -> None:
        write_json(self.metrics(name), metrics)
