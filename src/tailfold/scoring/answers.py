"""Gold and predicted answers side by side, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from tailfold.examples import Answer
from tailfold.scoring.tally import Tally
from tailfold.tasks.base import Task, precision_recall_f1


@dataclass
class Answers:
    task: Task
    gold: Sequence[Answer]
    predicted: Sequence[Answer]
    folds: Sequence[int] | None = None  # which test fold each row was scored in

    def score(self, weights: np.ndarray | None = None) -> dict[str, float]:
        if self.folds is None or not self.task.averages_folds:
            return self.task.measures(self._tally.totals(weights))
        folds = self.fold_scores(weights)
        return {name: fmean(fold[name] for fold in folds) for name in folds[0]}

    def rounded(self, names: Sequence[str] = ()) -> dict[str, float]:
        scores = self.score()
        return {name: round(scores[name], 4) for name in names or scores}

    def fold_scores(self, weights: np.ndarray | None = None) -> list[dict[str, float]]:
        return [self.task.measures(totals) for totals in self._tally.by_fold(weights)]

    def breakdown(self) -> list[dict[str, Any]]:
        """Support, precision, recall and F1 for each label, or each kind of pair."""
        tally = self._breakdown_tally
        totals = tally.totals()
        scores = precision_recall_f1(*totals)
        return [
            {"name": kind, "support": int(totals[2, n]), **{k: round(float(v[n]), 4) for k, v in scores.items()}}
            for n, kind in enumerate(tally.kinds)
        ]

    @cached_property
    def _tally(self) -> Tally:
        answers = zip(map(self.task.items, self.gold), map(self.task.items, self.predicted), strict=True)
        return Tally(answers, self.task.kinds, self.folds)

    @cached_property
    def _breakdown_tally(self) -> Tally:
        items, answers = self.task.breakdown_items, zip(self.gold, self.predicted, strict=True)
        return Tally(((items(true, true), items(guess, true)) for true, guess in answers), self.task.breakdown_kinds)
