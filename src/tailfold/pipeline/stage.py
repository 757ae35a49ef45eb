"""What every stage is given: its dataset's name, its own section, and where its files go."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tailfold.examples import Example, Segments, read_examples
from tailfold.files import read_json, write_json
from tailfold.tasks import Task, load_task

DATASET_STAGES = ("fetch", "prepare", "split", "augment", "encode", "train", "ensemble", "evaluate")
# Its folder among those of the members, none of which can have this name.
BASELINE = "baseline.folds"


def project_root() -> Path:
    """The real workspace, even when an experiment runs in a temporary copy of it."""
    return Path(os.environ.get("DVC_ROOT", ".")).resolve()


def store(name: str) -> Path:
    """A git-ignored folder that outlives DVC's outputs, shared by all experiments."""
    return project_root() / ".tailfold" / name


def stores_lock() -> Any:
    """Stages hold it for reading while they use the stores, and clearing them takes it for writing."""
    from filelock import ReadWriteLock

    store("").mkdir(exist_ok=True)
    return ReadWriteLock(store("stores.lock"))


@dataclass(frozen=True)
class Paths:
    dataset: str

    def work(self, stage: str) -> Path:
        return Path("work", self.dataset, stage)

    def metrics(self, name: str) -> Path:
        return Path("metrics", self.dataset, f"{name}.json")

    def plot(self, name: str) -> Path:
        return Path("metrics", self.dataset, "plots", f"{name}.json")

    def output(self, name: str) -> Path:
        return Path("outputs", self.dataset, name)

    def write_metrics(self, name: str, metrics: dict[str, Any]) -> None:
        write_json(self.metrics(name), metrics)

    def prepared(self) -> tuple[Task, list[Example]]:
        folder = self.work("prepare")
        return load_task(read_json(folder / "task.json")), read_examples(folder / "examples.jsonl")

    def texts(self, view: str) -> list[Segments]:
        """What is encoded for a view."""
        return [example.views[view] for example in self.prepared()[1] + self.joined(view)[0]]

    def joined(self, view: str) -> tuple[list[Example], list[int]]:
        """The joined rows of a view, and their blocks. Their features follow those of the examples."""
        folder = self.work("augment")
        rows = read_examples(folder / "joined.jsonl")
        return (rows, read_json(folder / "blocks.json")) if rows and view in rows[0].views else ([], [])
