"""The tasks by name. All that is particular to one is in its folder."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from tailfold.config.schema import Prepare
from tailfold.data.dataset import Dataset
from tailfold.data.reading import Reader, read_parts
from tailfold.data.records import Source
from tailfold.data.task import Task
from tailfold.tasks.multilabel.reader import RowReader
from tailfold.tasks.multilabel.task import MultilabelTask
from tailfold.tasks.pairs.reader import DocumentReader
from tailfold.tasks.pairs.task import PairTask

_TASKS: dict[str, Any] = {"multilabel": MultilabelTask, "ecpe": PairTask}
_READERS: dict[str, Any] = {"multilabel": RowReader, "ecpe": DocumentReader}


def read_dataset(settings: Prepare, files: Mapping[str, Source], folds: Sequence[Path] = ()) -> tuple[Dataset, Prepare]:
    """The dataset, and the settings by which its model should read later files."""
    reader: Reader = _READERS[settings.task].for_training(settings, files)
    return read_parts(reader, files, folds), reader.settings


def model_reader(settings: Prepare, task: Task, views: Sequence[str]) -> Reader:
    """A trained model's reader, which builds only the views that it uses."""
    return _READERS[settings.task](settings, task, views)


def dump_task(task: Task) -> dict[str, Any]:
    return {"name": task.name, **vars(task)}


def load_task(stored: dict[str, Any]) -> Task:
    return _TASKS[stored["name"]](**{key: value for key, value in stored.items() if key != "name"})
