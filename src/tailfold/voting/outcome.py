"""What the vote decided on some rows, and how well that matches their gold."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import numpy as np
import safetensors.numpy

from tailfold.examples import Answer, Example
from tailfold.tasks import Task
from tailfold.tasks.candidates import Candidates


@dataclass
class Outcome:
    rows: np.ndarray  # positions among the examples
    contests: np.ndarray  # for each of those rows, the contest that decided it
    decisions: np.ndarray  # (units of those rows, columns)
    scores: np.ndarray

    def candidates(self, task: Task, examples: Sequence[Example]) -> Candidates:
        return Candidates(task, [examples[row] for row in self.rows])

    def answers(self, task: Task, examples: Sequence[Example]) -> tuple[list[Answer], list[Answer]]:
        """The rows' original gold, and their predictions."""
        return [examples[row].gold for row in self.rows], self.candidates(task, examples).answers(
            self.decisions
        )

    def score(self, task: Task, examples: Sequence[Example]) -> dict[str, float]:
        return overall_score(task, *self.answers(task, examples), self.contests)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        safetensors.numpy.save_file(vars(self), path)

    @classmethod
    def load(cls, path: Path) -> "Outcome":
        return cls(**safetensors.numpy.load_file(path))

    @classmethod
    def join(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})


def fold_scores(
    task: Task, gold: Sequence[Answer], predicted: Sequence[Answer], contests: np.ndarray
) -> list[dict[str, float]]:
    folds = (np.flatnonzero(contests == contest) for contest in np.unique(contests))
    return [task.score([gold[row] for row in rows], [predicted[row] for row in rows]) for rows in folds]


def overall_score(
    task: Task, gold: Sequence[Answer], predicted: Sequence[Answer], contests: np.ndarray
) -> dict[str, float]:
    folds = (
        fold_scores(task, gold, predicted, contests) if task.averages_folds else [task.score(gold, predicted)]
    )
    return {name: round(fmean(fold[name] for fold in folds), 4) for name in folds[0]}
