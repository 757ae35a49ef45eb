"""What the vote decided on some rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from tailfold.examples import Example
from tailfold.files import write_arrays
from tailfold.scoring.answers import Answers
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

    def answers(self, task: Task, examples: Sequence[Example]) -> Answers:
        """Against the original gold, so a pair that the distance filter lost is a miss."""
        predicted = self.candidates(task, examples).answers(self.decisions)
        return Answers(task, [examples[row].gold for row in self.rows], predicted, self.contests.tolist())

    def save(self, path: Path) -> None:
        write_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> "Outcome":
        return cls(**safetensors.numpy.load_file(path))

    @classmethod
    def join(cls, parts: Sequence["Outcome"]) -> "Outcome":
        return cls(**{name: np.concatenate([vars(part)[name] for part in parts]) for name in vars(parts[0])})
