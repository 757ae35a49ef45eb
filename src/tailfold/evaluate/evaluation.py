"""Score a run's predictions against the original gold, so a pair that the distance filter lost is a miss."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from tailfold.compute.files import digest
from tailfold.config.schema import BASELINE, Evaluate
from tailfold.data.dataset import Dataset
from tailfold.data.split import Split
from tailfold.ensemble.fitting import VOTE, Predictions
from tailfold.evaluate.scores import Scorer, calibration_error, intervals, reliability
from tailfold.members.fitting import FittedMember


class Scored:
    """Predictions beside their rows."""

    def __init__(self, dataset: Dataset, split: Split, predictions: Predictions) -> None:
        self.predictions, self.rows = predictions, dataset.take(predictions.rows)
        self.groups = split.groups[predictions.rows]
        self.repeated = np.isin(predictions.rows, split.repeated)
        gold = [example.gold for example in self.rows.examples]
        self.scorer = Scorer(dataset.task, gold, predictions.answers, predictions.outer_folds.tolist())

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        return intervals(self.scorer.score, self.groups)

    @cached_property
    def decisions(self) -> np.ndarray:
        answered = zip(self.rows.examples, self.predictions.answers, strict=True)
        return self.rows.task.targets([replace(example, gold=answer) for example, answer in answered])

    @cached_property
    def reliability(self) -> list[dict[str, float]]:
        return reliability(self.predictions.scores, self.rows.targets)

    def overlap(self) -> dict[str, Any]:
        """How many of the rows repeat training rows, and the scores of the others if there are some of each."""
        found: dict[str, Any] = {"test_rows_in_training": int(self.repeated.sum())}
        if self.repeated.any() and not self.repeated.all():
            scores = self.scorer.score((~self.repeated).astype(float))
            found["without_overlap"] = {name: round(scores[name], 4) for name in self.rows.task.headline}
        return found

    def details(self) -> dict[str, Any]:
        headline = self.rows.task.headline
        return {
            **self.scorer.rounded(),
            "intervals": {name: dict(zip(("low", "high"), self.intervals[name], strict=True)) for name in headline},
            "labels": {row.pop("name"): row for row in self.scorer.breakdown()},
            "calibration_error": calibration_error(self.reliability),
            "confusions": self.rows.task.confusions(self.scorer.gold, self.scorer.predicted),
            "folds": {
                f"fold{number}": {name: round(fold[name], 4) for name in headline}
                for number, fold in enumerate(self.scorer.fold_scores(), 1)
            },
        }

    def for_comparing(self) -> dict[str, Any]:
        """What `tailfold compare` reads, in this release and later ones. It pairs rows by file, id and gold."""
        return {
            "keys": [digest(example.part, example.id, example.gold)[:16] for example in self.rows.examples],
            "clusters": self.groups.tolist(),
            "folds": self.predictions.outer_folds.tolist(),
            "gold": self.scorer.gold,
            "predicted": self.scorer.predicted,
        }


@dataclass
class Evaluation:
    dataset: Dataset
    vote: dict[str, Scored]  # by part: validation, then test unless that is not scored
    baseline: dict[str, Scored]
    alone: dict[str, dict[str, Scored]]  # each member without the others
    members: Mapping[str, FittedMember]
    thresholds: dict[str, float]
    test: Predictions

    @property
    def voters(self) -> list[str]:
        return [name for name in self.members if name != BASELINE]

    @property
    def part(self) -> str:
        """The rows whose details are shown."""
        return list(self.vote)[-1]

    @property
    def shown(self) -> Scored:
        return self.vote[self.part]

    def scores(self) -> dict[str, Any]:
        """The content of scores.json."""
        headline = self.dataset.task.headline
        scores: dict[str, Any] = {"validation": self.vote["validation"].scorer.rounded(headline)}
        if "test" in self.vote:
            scores |= self.vote["test"].scorer.rounded()
            scores["calibration_error"] = calibration_error(self.vote["test"].reliability)
            scores["baseline"] = self.baseline["test"].scorer.rounded(headline)
            scores |= self.vote["test"].overlap()
        return scores

    def test_lines(self, all_scores: bool) -> Iterator[dict[str, Any]]:
        """The lines of predictions.jsonl, in the order of the input."""
        rows = self.dataset.take(self.test.rows)
        scores = rows.layout.split(self.test.scores)
        return (
            rows.line(row, self.test.answers[row], scores[row], all_scores) for row in self.test.rows.argsort().tolist()
        )


def evaluate(
    dataset: Dataset,
    split: Split,
    members: Mapping[str, FittedMember],
    predictions: Mapping[str, Mapping[str, Predictions]],
    thresholds: Sequence[float],
    settings: Evaluate,
) -> Evaluation:
    parts = ["validation", "test"] if settings.score_test else ["validation"]
    scored = {name: {part: Scored(dataset, split, own[part]) for part in parts} for name, own in predictions.items()}
    by_column = dict(zip(dataset.task.columns, thresholds, strict=True))
    return Evaluation(
        dataset, scored.pop(VOTE), scored.pop(BASELINE), scored, members, by_column, predictions[VOTE]["test"]
    )
