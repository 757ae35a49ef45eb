"""Examples, and a dataset of them, whatever the task."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from tailfold.data.ragged import Ragged
from tailfold.data.task import Task

# What a text is to the encoder: a row's pieces, which it joins with its separator, or a document's clauses.
Segments = list[str]
# Label names, or 1-based [emotion, cause] pairs.
Answer = list[Any]


@dataclass
class Example:
    id: str
    views: dict[str, Segments]
    gold: Answer = field(default_factory=list)
    part: str = "train"  # the file that it came from: train, valid or test
    group: str | None = None
    fold: str | None = None  # a published fold's name

    @property
    def is_empty(self) -> bool:
        """An empty text gets no answer, and scores of 0."""
        return not any(map(any, self.views.values()))


@dataclass
class Dataset:
    task: Task
    examples: list[Example]
    notes: dict[str, Any] = field(default_factory=dict)  # what reading found out, for the summary
    # Work that members share, such as tokenizing. Datasets that are taken from this one share it too.
    memo: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @cached_property
    def layout(self) -> Ragged:
        """Where each example's units lie in a (units, columns) matrix over all of them."""
        return Ragged([self.task.unit_count(example) for example in self.examples])

    @cached_property
    def targets(self) -> np.ndarray:
        return self.task.targets(self.examples)

    def take(self, rows: np.ndarray) -> "Dataset":
        return Dataset(self.task, [self.examples[row] for row in rows.tolist()], memo=self.memo)

    def texts(self, view: str) -> list[Segments]:
        return [example.views[view] for example in self.examples]

    def answers(self, decisions: np.ndarray) -> list[Answer]:
        return list(map(self.task.answer, self.examples, self.layout.split(decisions)))

    def line(self, row: int, answer: Answer, scores: np.ndarray, all_scores: bool = True) -> dict[str, Any]:
        """A row's prediction, as a line of predictions.jsonl."""
        named = self.task.named_scores(self.examples[row], scores, None if all_scores else answer)
        return {"id": self.examples[row].id, self.task.answer_key: answer, "scores": named}
