"""Count hits, predictions and gold items by kind, in a form that is quick to resample."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array

from tailfold.ragged import Ragged
from tailfold.tasks.base import Items


class Tally:
    def __init__(
        self, answers: Iterable[tuple[Items, Items]], kinds: Sequence[str], folds: Sequence[int] | None = None
    ) -> None:
        """`answers` has each row's gold and predicted items."""
        index = {kind: position for position, kind in enumerate(kinds)}
        slots = [
            [
                3 * index.setdefault(kind, len(index)) + slot
                for slot, items in enumerate((true & guess, guess, true))
                for kind in sorted(kind for kind, _ in items)
            ]
            for true, guess in answers
        ]
        self.kinds = list(index)  # those given, then any that only the answers have
        rows = Ragged([len(own) for own in slots]).owners()
        names, fold_of = np.unique(np.zeros(len(slots)) if folds is None else folds, return_inverse=True)
        self._shape = (len(names), len(index), 3)
        cells = fold_of[rows] * 3 * len(index) + np.fromiter(chain.from_iterable(slots), int)
        self._counts = csr_array((np.ones(len(rows)), (cells, rows)), shape=(np.prod(self._shape), len(slots)))

    def by_fold(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(folds, 3, kinds): hits, predicted and gold. `weights` says how many times each row counts."""
        counted = np.ones(self._counts.shape[1]) if weights is None else weights
        return (self._counts @ counted).reshape(self._shape).mT

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        return self.by_fold(weights).sum(axis=0)
