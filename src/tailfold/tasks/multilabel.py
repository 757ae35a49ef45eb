"""Multi-label classification: a decision for each row and label."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, ClassVar

import numpy as np

from tailfold.examples import Answer, Example
from tailfold.tasks.base import precision_recall_f1, ratio, tally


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

    def score(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]:
        present = [row for row in self.breakdown(gold, predicted) if row["support"]]
        precision, recall, f1 = (
            sum(row[name] for row in present) / max(len(present), 1) for name in ("precision", "recall", "f1")
        )
        return {
            "macro_precision": precision,
            "macro_recall": recall,
            "macro_f1": f1,
            **tally([set(labels) for labels in gold], [set(labels) for labels in predicted], "micro_"),
            # ValueEval's own measure, which is not the mean of the labels' F1.
            "official_f1": float(ratio(2 * precision * recall, precision + recall)),
        }

    def breakdown(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> list[dict[str, Any]]:
        support, guesses = Counter(chain(*gold)), Counter(chain(*predicted))
        hits = Counter(
            label for true, guess in zip(gold, predicted, strict=True) for label in true if label in guess
        )
        rows = []
        # A gold label that the model never learnt is still a miss.
        for label in dict.fromkeys([*self.labels, *support]):
            scores = precision_recall_f1(hits[label], guesses[label], support[label])
            rows.append(
                {"name": label, "support": support[label], **{k: float(v) for k, v in scores.items()}}
            )
        return rows

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        counts = Counter(dict.fromkeys(self.labels, 0))
        counts.update(label for example in examples for label in example.gold)
        return {
            "label_counts": dict(counts.most_common()),
            "rows_without_label": sum(not example.gold for example in examples),
        }
