"""What is particular to each task, apart from its reader and its network."""

from typing import Any

from tailfold.tasks.base import Task
from tailfold.tasks.multilabel import MultilabelTask
from tailfold.tasks.pairs import PairTask

_TASKS: dict[str, Any] = {task.name: task for task in (MultilabelTask, PairTask)}


def dump_task(task: Task) -> dict[str, Any]:
    return {"name": task.name, **vars(task)}


def load_task(stored: dict[str, Any]) -> Task:
    return _TASKS[stored["name"]](**{key: value for key, value in stored.items() if key != "name"})
