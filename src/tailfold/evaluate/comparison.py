"""Tell a real change in score from noise, by a paired bootstrap over the rows that two runs share."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailfold.data.task import Task
from tailfold.evaluate.scores import Scorer, intervals


@dataclass
class Change:
    before: float
    after: float
    low: float
    high: float

    @property
    def verdict(self) -> str:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "within noise"


@dataclass
class Comparison:
    rows: tuple[int, int]  # in each run
    shared: int
    changes: dict[str, Change]
    moved: list[tuple[str, int, float, float]]  # name, support, F1 before and after; the largest move first


def compare_runs(tasks: tuple[Task, Task], first: dict[str, Any], second: dict[str, Any]) -> Comparison:
    """`first` and `second` are what `evaluate` stored of the same part of two runs."""
    positions = [_positions(run["keys"]) for run in (first, second)]
    shared = [key for key in positions[0] if key in positions[1]]
    sizes = (len(positions[0]), len(positions[1]))
    if not shared:
        return Comparison(sizes, 0, {}, [])
    before, after = (
        Scorer(task, *([run[name][at[key]] for key in shared] for name in ("gold", "predicted", "folds")))
        for task, run, at in zip(tasks, (first, second), positions, strict=True)
    )
    names = [name for name in tasks[0].headline if name in tasks[1].headline]

    def differences(weights: np.ndarray) -> dict[str, float]:
        old, new = before.score(weights), after.score(weights)
        return {name: new[name] - old[name] for name in names}

    bounds = intervals(differences, [first["clusters"][positions[0][key]] for key in shared])
    changes = {name: Change(before.score()[name], after.score()[name], *bounds[name]) for name in names}
    later = {row["name"]: row["f1"] for row in after.breakdown()}
    moved = [
        (row["name"], row["support"], row["f1"], later[row["name"]]) for row in before.breakdown() if row["support"]
    ]
    moved = sorted((row for row in moved if row[2] != row[3]), key=lambda row: -abs(row[3] - row[2]))
    return Comparison(sizes, len(shared), changes, moved)


def _positions(keys: list[str]) -> dict[tuple[str, int], int]:
    """A row may be validated in several folds, so each of its turns has a key of its own."""
    turns: Counter[str] = Counter()
    positions = {}
    for position, key in enumerate(keys):
        positions[key, turns[key]] = position
        turns[key] += 1
    return positions
