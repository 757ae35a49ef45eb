"""Scores of predicted answers against the gold ones, and their 95% intervals."""

from collections.abc import Callable, Sequence
from itertools import chain
from statistics import fmean
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from tailfold.data.dataset import Answer
from tailfold.data.ragged import Ragged
from tailfold.data.task import Task, precision_recall_f1

RESAMPLES = 1000


class Scorer:
    """Counts hits, predicted items and gold items once, in a form that is quick to resample."""

    def __init__(
        self, task: Task, gold: Sequence[Answer], predicted: Sequence[Answer], folds: Sequence[int] | None = None
    ) -> None:
        """`folds` says which test fold each row was scored in."""
        self.task, self.gold, self.predicted = task, gold, predicted
        index = {kind: position for position, kind in enumerate(task.kinds)}
        slots = [
            [
                3 * index.setdefault(kind, len(index)) + slot
                for slot, items in enumerate((true & guess, guess, true))
                for kind in sorted(kind for kind, _ in items)
            ]
            for true, guess in zip(map(task.items, gold, gold), map(task.items, predicted, gold), strict=True)
        ]
        self._kinds = list(index)  # the task's, then any that only the answers have
        rows = Ragged([len(own) for own in slots]).owners()
        names, fold_of = np.unique(np.zeros(len(slots)) if folds is None else folds, return_inverse=True)
        self._shape = (len(names), len(index), 3)
        cells = fold_of[rows] * 3 * len(index) + np.fromiter(chain.from_iterable(slots), int)
        self._counts = csr_array((np.ones(len(rows)), (cells, rows)), shape=(np.prod(self._shape), len(slots)))

    def score(self, weights: np.ndarray | None = None) -> dict[str, float]:
        """`weights` says how many times each row counts."""
        if not self.task.averages_folds:
            return self.task.measures(self._by_fold(weights).sum(axis=0))
        folds = self.fold_scores(weights)
        return {name: fmean(fold[name] for fold in folds) for name in folds[0]}

    def rounded(self, names: Sequence[str] = ()) -> dict[str, float]:
        scores = self.score()
        return {name: round(scores[name], 4) for name in names or scores}

    def fold_scores(self, weights: np.ndarray | None = None) -> list[dict[str, float]]:
        return [self.task.measures(totals) for totals in self._by_fold(weights)]

    def breakdown(self) -> list[dict[str, Any]]:
        """Support, precision, recall and F1 for each label, or each kind of pair."""
        totals, shown = self._by_fold(None).sum(axis=0), set(self.task.breakdown(self._kinds))
        scores = precision_recall_f1(*totals)
        return [
            {"name": kind, "support": int(totals[2, n]), **{k: round(float(v[n]), 4) for k, v in scores.items()}}
            for n, kind in enumerate(self._kinds)
            if kind in shown
        ]

    def _by_fold(self, weights: np.ndarray | None) -> np.ndarray:
        """(folds, 3, kinds): hits, predicted and gold."""
        return (self._counts @ (np.ones(len(self.gold)) if weights is None else weights)).reshape(self._shape).mT


def intervals(
    measure: Callable[[np.ndarray], dict[str, float]], groups: Sequence[int] | np.ndarray
) -> dict[str, tuple[float, float]]:
    """By resampling whole groups of rows. `measure` is given how many times each row was drawn."""
    names, group_of = np.unique(groups, return_inverse=True)
    random = np.random.default_rng(0)
    draws = [
        measure(np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[group_of])
        for _ in range(RESAMPLES)
    ]
    return {
        name: tuple(np.quantile([draw[name] for draw in draws], [0.025, 0.975]).round(4).tolist()) for name in draws[0]
    }


def reliability(scores: np.ndarray, targets: np.ndarray) -> list[dict[str, float]]:
    """For each tenth of the range: how many decisions have such a score, their mean score, and the share that is gold.

    The lowest tenth is left out. With rare labels it holds nearly every decision, and would hide the others' error.
    """
    kept = scores >= 0.1
    scores, targets = scores[kept].astype(float), targets[kept]
    bins = (10 * scores).astype(int).clip(1, 9)
    return [
        {"decisions": int(own.sum()), "score": float(scores[own].mean()), "gold": float(targets[own].mean())}
        for own in (bins == number for number in np.unique(bins))
    ]


def calibration_error(bins: Sequence[dict[str, float]]) -> float:
    """The mean gap between a score and how often such a score is right."""
    gaps = sum(own["decisions"] * abs(own["score"] - own["gold"]) for own in bins)
    return round(gaps / max(sum(own["decisions"] for own in bins), 1), 4)
