"""Members that are quick to fit without torch, and are simply fitted again for each fold. Both baselines are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from tailfold.compute.files import Arrays
from tailfold.data.dataset import Dataset
from tailfold.data.split import Split
from tailfold.members.base import Fit, FoldScores, Job, Predictor


@dataclass
class PerFold:
    task: Any
    recipe: Any
    view: str
    spec: None = None

    uses_encoder: ClassVar[bool] = False
    needs: ClassVar[Literal["here"]] = "here"

    def learn(self, rows: Dataset) -> Arrays:
        raise NotImplementedError

    def score(self, weights: Arrays, rows: Dataset) -> np.ndarray:
        raise NotImplementedError

    def plan(self, split: Split) -> list[list[int]]:
        return [[fold] for fold in range(len(split.folds))]

    def disk_bytes(self) -> int:
        return 0

    def fit(self, job: Job, features: Any, report: Callable[..., None]) -> Fit:
        (fold,) = job.folds
        weights = self.learn(job.dataset.take(job.training_rows(job.split.folds[fold]["train"])))
        rows = [job.split.rows(fold, role) for role in ("validate", "test")]
        return Fit(weights, {fold: FoldScores(rows[0], *(self.score(weights, job.dataset.take(own)) for own in rows))})

    def load(self, models: Sequence[Callable[[], Arrays]]) -> Predictor:
        weights = [read() for read in models]
        return lambda rows, features: (self.score(own, rows) for own in weights)
