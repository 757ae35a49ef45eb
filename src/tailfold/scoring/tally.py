"""Count hits, predictions and gold items by kind, in a form that is quick to resample."""

from collections.abc import Sequence

import numpy as np

from tailfold.tasks.base import Items


class Tally:
    def __init__(self, gold: Sequence[Items], predicted: Sequence[Items], kinds: Sequence[str]) -> None:
        index = {kind: position for position, kind in enumerate(kinds)}
        entries = [
            (row, 3 * index.setdefault(kind, len(index)) + slot)
            for row, (true, guess) in enumerate(zip(gold, predicted, strict=True))
            for slot, items in enumerate((true & guess, guess, true))
            for kind, _ in sorted(items)
        ]
        self.kinds = list(index)  # those given, then any that only the answers have
        self._rows, self._slots = np.array(entries, dtype=int).reshape(-1, 2).T

    def totals(self, weights: np.ndarray | None = None) -> np.ndarray:
        """(3, kinds): hits, predicted and gold. `weights` says how many times each row counts."""
        chosen = None if weights is None else weights[self._rows]
        return np.bincount(self._slots, chosen, minlength=3 * len(self.kinds)).reshape(-1, 3).T
