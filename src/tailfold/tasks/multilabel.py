"""Multi-label classification: a decision for each row and label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from tailfold.examples import Answer, Example
from tailfold.tasks.base import Items, precision_recall_f1, ratio


@dataclass
class MultilabelTask:
    labels: list[str]

    name: ClassVar[str] = "multilabel"
    answer_key: ClassVar[str] = "labels"
    headline: ClassVar[tuple[str, ...]] = ("macro_f1", "micro_f1", "official_f1")
    pools_segments: ClassVar[bool] = False
    # A rare label is absent from many folds, so per-fold scores would leave it out.
    averages_folds: ClassVar[bool] = False

    @property
    def columns(self) -> list[str]:
        return self.labels

    kinds = breakdown_kinds = columns

    def unit_count(self, example: Example) -> int:
        return 1

    def targets(self, example: Example) -> np.ndarray:
        return np.array([[label in example.gold for label in self.labels]])

    def strata(self, example: Example) -> np.ndarray:
        return self.targets(example)[0]

    def answer(self, example: Example, decisions: np.ndarray) -> Answer:
        return [self.labels[column] for column in decisions[0].nonzero()[0]]

    def named_scores(self, example: Example, scores: np.ndarray) -> dict[str, float]:
        return dict(zip(self.labels, scores[0].tolist(), strict=True))

    def items(self, answer: Answer) -> Items:
        return {(label, label) for label in answer}

    def measures(self, totals: np.ndarray) -> dict[str, float]:
        present = totals[:, totals[2] > 0]  # a label with no gold positive is skipped
        macro = {name: ratio(each.sum(), len(each)) for name, each in precision_recall_f1(*present).items()}
        scores = {
            **{f"macro_{name}": value for name, value in macro.items()},
            **{f"micro_{name}": value for name, value in precision_recall_f1(*totals.sum(axis=1)).items()},
            # ValueEval's own measure, which is not the mean of the labels' F1.
            "official_f1": ratio(2 * macro["precision"] * macro["recall"], macro["precision"] + macro["recall"]),
        }
        return {name: float(value) for name, value in scores.items()}

    def breakdown_items(self, answer: Answer, gold: Answer) -> Items:
        return self.items(answer)

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        counts = Counter(dict.fromkeys(self.labels, 0))
        counts.update(label for example in examples for label in example.gold)
        return {
            "label_counts": dict(counts.most_common()),
            "rows_without_label": sum(not example.gold for example in examples),
        }
