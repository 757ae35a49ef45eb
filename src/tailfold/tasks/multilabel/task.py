"""Multi-label classification: a decision for each row and label."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from tailfold.data.dataset import Answer, Dataset, Example
from tailfold.data.task import Items, precision_recall_f1, ratio

# The report holds this many mistakes, so that it stays quick on any test set.
_MISTAKES, _MISTAKES_FOR_A_LABEL, _LONGEST_TEXT = 2000, 25, 2000


@dataclass
class MultilabelTask:
    labels: list[str]
    label_names: list[str] = field(default_factory=list)  # what numbered labels stand for

    name: ClassVar[str] = "multilabel"
    title: ClassVar[str] = "Multi-label classification"
    answer_key: ClassVar[str] = "labels"
    pools_segments: ClassVar[bool] = False
    # A rare label is absent from many folds, so per-fold scores would leave it out.
    averages_folds: ClassVar[bool] = False

    @property
    def columns(self) -> list[str]:
        return self.labels

    kinds = identity = columns

    @property
    def headline(self) -> tuple[str, ...]:
        return ("macro_f1", "micro_f1", "official_f1")

    def unit_count(self, example: Example) -> int:
        return 1

    def targets(self, examples: Sequence[Example]) -> np.ndarray:
        columns = {label: column for column, label in enumerate(self.labels)}
        cells = [(row, columns[label]) for row, own in enumerate(examples) for label in own.gold if label in columns]
        targets = np.zeros((len(examples), len(columns)), bool)
        targets[*np.array(cells, int).reshape(-1, 2).T] = True
        return targets

    strata = targets

    def head(self, recipe: Any, spec: Any) -> Any:
        from tailfold.tasks.multilabel.head import LabelHead

        return LabelHead(self, recipe, spec)

    def answer(self, example: Example, decisions: np.ndarray) -> Answer:
        return [self.labels[column] for column in decisions[0].nonzero()[0]]

    def named_scores(self, example: Example, scores: np.ndarray) -> dict[str, float]:
        return dict(zip(self.labels, scores[0].tolist(), strict=True))

    def probabilities(self, scores: list[Any], given: Any) -> Any:
        import pandas as pd

        index = given.index if isinstance(given, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(scores, columns=self.labels, index=index)

    def table(self, texts: list[str], predictions: Any) -> Iterator[list[Any]]:
        yield ["id", *texts, "labels", *(f"score:{label}" for label in self.labels)]
        for record, line in predictions:
            yield [line["id"], *map(record.text, texts), "|".join(line["labels"]), *line["scores"].values()]

    def signature(self, texts: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        return dict.fromkeys(texts, str), {"labels": [str], "scores": {str: float}}

    def items(self, answer: Answer, gold: Answer) -> Items:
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

    def breakdown(self, kinds: list[str]) -> list[str]:
        return kinds

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        counts = Counter(dict.fromkeys(self.labels, 0))
        counts.update(label for example in examples for label in example.gold)
        return {
            "label_counts": dict(counts.most_common()),
            "rows_without_label": sum(not example.gold for example in examples),
        }

    def mistakes(self, rows: Dataset, decisions: np.ndarray, scores: np.ndarray) -> tuple[list[dict[str, Any]], int]:
        """The most confident wrong decisions, overall and for each label."""
        wrong, columns = np.nonzero(decisions != rows.targets)
        scores, said_yes = scores[wrong, columns], decisions[wrong, columns]
        confidence = np.where(said_yes, scores, 1 - scores)
        ranks, shown = np.zeros(len(wrong), dtype=int), np.zeros(len(wrong), dtype=bool)
        # Under a low threshold every miss looks surer than any false alarm, so the two kinds take turns.
        for kind in map(np.flatnonzero, (said_yes, ~said_yes)):
            order = kind[np.argsort(-confidence[kind], kind="stable")]
            ranks[order] = np.arange(len(order))
            shown[order[: _MISTAKES // 2]] = True
            for column in np.unique(columns):
                shown[order[columns[order] == column][:_MISTAKES_FOR_A_LABEL]] = True
        return [
            {
                "id": (example := rows.examples[wrong[index]]).id,
                "label": self.labels[columns[index]],
                "mistake": "false alarm" if said_yes[index] else "missed",
                "score": round(float(scores[index]), 3),
                "text": " · ".join(next(iter(example.views.values())))[:_LONGEST_TEXT],
                "gold": " | ".join(example.gold),
            }
            for index in np.flatnonzero(shown)[ranks[shown].argsort(kind="stable")]
        ], len(wrong)
