"""The baseline for pairs: how often a pair is gold, given its distance and where its emotion is in the document."""

import numpy as np

from tailfold.compute.files import Arrays
from tailfold.data.dataset import Dataset
from tailfold.members.per_fold import PerFold

_REACH, _PLACES = 4, 5


class PositionMember(PerFold):
    def learn(self, rows: Dataset) -> Arrays:
        cells, size = self._cells(rows), (2 * _REACH + 1) * _PLACES
        return {"rates": np.bincount(cells, rows.targets[:, 0], size) / (np.bincount(cells, minlength=size) + 1)}

    def score(self, weights: Arrays, rows: Dataset) -> np.ndarray:
        return weights["rates"][self._cells(rows), None].astype(np.float32)

    def _cells(self, rows: Dataset) -> np.ndarray:
        cells = []
        for example in rows.examples:
            emotion, cause = self.task.candidates(example).T
            place = (emotion - 1) * _PLACES // len(example.views["text"])
            cells.append(((cause - emotion).clip(-_REACH, _REACH) + _REACH) * _PLACES + place)
        return np.concatenate(cells)
