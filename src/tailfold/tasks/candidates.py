"""Where each example's candidates lie in a (units, columns) matrix over many examples."""

from collections.abc import Iterator, Sequence

import numpy as np

from tailfold.examples import Answer, Example
from tailfold.ragged import Ragged
from tailfold.tasks.base import Task


class Candidates:
    def __init__(self, task: Task, examples: Sequence[Example]) -> None:
        self.task = task
        self.examples = examples
        self.layout = Ragged([task.unit_count(example) for example in examples])

    def targets(self) -> np.ndarray:
        return np.concatenate([self.task.targets(example) for example in self.examples])

    def answers(self, decisions: np.ndarray) -> list[Answer]:
        parts = self.layout.split(decisions)
        return [self.task.answer(example, part) for example, part in zip(self.examples, parts, strict=True)]

    def predictions(self, decisions: np.ndarray, scores: np.ndarray) -> Iterator[dict[str, object]]:
        """The lines of predictions.jsonl."""
        rounded = self.layout.split(scores.astype(float).round(4))
        for example, answer, part in zip(self.examples, self.answers(decisions), rounded, strict=True):
            yield {"id": example.id, self.task.answer_key: answer, "scores": self.task.named_scores(example, part)}
