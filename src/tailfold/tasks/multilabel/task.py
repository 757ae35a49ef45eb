"""Multi-label classification: a decision for each row and label."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from tailfold.data.dataset import Answer, Dataset, Example
from tailfold.data.task import Items, answer_counts, precision_recall_f1, ratio, shown_scores

# The report holds this many mistakes, so that it stays quick on any test set.
_MISTAKES, _MISTAKES_FOR_A_LABEL, _LONGEST_TEXT = 2000, 25, 2000
# Past this many labels, a line of predictions.jsonl holds only so many scores besides those of its answer.
_MANY_LABELS, _BEST_SCORES = 100, 10
_WHOLE_ANSWER = ""  # the kind of item that accuracy counts; no label has this name


@dataclass
class MultilabelTask:
    labels: list[str]
    label_names: list[str] = field(default_factory=list)  # what numbered labels stand for
    descriptions: dict[str, str] = field(default_factory=dict)
    # Only the scores use these.
    rare: list[str] = field(default_factory=list)  # the third of the labels that have the fewest training rows
    has_classes: bool = False  # the training rows have one label each

    name: ClassVar[str] = "multilabel"
    title: ClassVar[str] = "Multi-label classification"
    answer_key: ClassVar[str] = "labels"
    pools_segments: ClassVar[bool] = False
    # A rare label is absent from many folds, so per-fold scores would leave it out.
    averages_folds: ClassVar[bool] = False

    @classmethod
    def of(cls, labels: list[str], training: Sequence[Example], **known: Any) -> Self:
        counts = Counter(label for example in training for label in example.gold)
        rare = sorted(labels, key=counts.__getitem__)[: len(labels) // 3]
        has_classes = len(labels) > 1 and answer_counts(training)[1]
        return cls(labels, rare=rare, has_classes=has_classes, **known)

    @property
    def columns(self) -> list[str]:
        return self.labels

    @property
    def kinds(self) -> list[str]:
        return [_WHOLE_ANSWER, *self.labels]

    @property
    def identity(self) -> Any:
        return self.labels, self.descriptions

    @property
    def label_texts(self) -> list[str]:
        from tailfold.members.names import is_meaningful, spell_out

        parts = ((spell_out(label) * is_meaningful(label), self.descriptions.get(label)) for label in self.labels)
        return [": ".join(filter(None, own)) for own in parts]

    @property
    def headline(self) -> tuple[str, ...]:
        return ("macro_f1", "micro_f1", "official_f1", *["rare_f1"] * bool(self.rare), *["accuracy"] * self.has_classes)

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

    def named_scores(self, example: Example, scores: np.ndarray, kept: Answer | None = None) -> dict[str, float]:
        if kept is None or len(self.labels) <= _MANY_LABELS:
            return dict(zip(self.labels, shown_scores(scores[0]), strict=True))
        best = scores[0].argpartition(-_BEST_SCORES)[-_BEST_SCORES:].tolist()
        columns = sorted({*best, *map(self.labels.index, kept)})
        return dict(zip(map(self.labels.__getitem__, columns), shown_scores(scores[0, columns]), strict=True))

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
        return {(_WHOLE_ANSWER, frozenset(answer)), *((label, label) for label in answer)}

    def measures(self, totals: np.ndarray) -> dict[str, float]:
        whole, totals = totals[:, 0], totals[:, 1:]
        present = totals[:, totals[2] > 0]  # a label with no gold positive is skipped
        macro = {name: ratio(each.sum(), len(each)) for name, each in precision_recall_f1(*present).items()}
        scores = {
            **{f"macro_{name}": value for name, value in macro.items()},
            **{f"micro_{name}": value for name, value in precision_recall_f1(*totals.sum(axis=1)).items()},
            # ValueEval's own measure, which is not the mean of the labels' F1.
            "official_f1": ratio(2 * macro["precision"] * macro["recall"], macro["precision"] + macro["recall"]),
            "accuracy": ratio(whole[0], whole[2]),
        }
        if self.rare:
            chosen = set(self.rare)
            rare = totals[:, [column for column, label in enumerate(self.labels) if label in chosen]]
            scores["rare_f1"] = ratio(precision_recall_f1(*rare)["f1"].sum(), np.count_nonzero(rare[2]))
        return {name: float(value) for name, value in scores.items()}

    def breakdown(self, kinds: list[str]) -> list[str]:
        return kinds[1:]

    def confusions(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> list[dict[str, Any]]:
        pairs = zip(gold, predicted, strict=True) if self.has_classes else ()
        counts = Counter((*true, *guess) for true, guess in pairs if len(true) == len(guess) == 1 and true != guess)
        return [{"gold": true, "predicted": guess, "rows": rows} for (true, guess), rows in counts.most_common(10)]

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
