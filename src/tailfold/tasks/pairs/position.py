"""The baseline for pairs: how often a pair is gold, given its distance and where its emotion is in the document."""

import numpy as np

from tailfold.compute.files import Arrays
from tailfold.data.dataset import Dataset
from tailfold.members.all_folds import AllFolds, Problem, Score

_REACH, _PLACES = 4, 5


class Position(AllFolds):
    nests = False

    def solve(self, problem: Problem) -> tuple[Arrays, list[np.ndarray]]:
        cells, gold, size = self._cells(problem.dataset), problem.dataset.targets[:, 0], (2 * _REACH + 1) * _PLACES

        def rates(kept: np.ndarray | slice) -> np.ndarray:
            counts = np.bincount(cells[kept], minlength=size)
            return (np.bincount(cells[kept], gold[kept], size) / (counts + 1)).astype(np.float32)

        masks = [np.isin(problem.blocks, held).repeat(problem.dataset.layout.counts) for held in problem.held_out]
        return {"rates": rates(slice(None))}, [rates(~held)[cells[held], None] for held in masks]

    def restore(self, weights: Arrays) -> Score:
        return lambda rows: weights["rates"][self._cells(rows.dataset), None]

    def _cells(self, rows: Dataset) -> np.ndarray:
        cells = []
        for example in rows.examples:
            emotion, cause = self.task.candidates(example).T
            place = (emotion - 1) * _PLACES // len(example.views["text"])
            cells.append(((cause - emotion).clip(-_REACH, _REACH) + _REACH) * _PLACES + place)
        return np.concatenate(cells)
