"""Index arithmetic for arrays that hold a different number of items for each row."""

import numpy as np
from numpy.typing import ArrayLike


class Ragged:
    def __init__(self, counts: ArrayLike) -> None:
        self.counts = np.asarray(counts, dtype=np.int64)
        self.starts = self.counts.cumsum() - self.counts
        self.total = int(self.counts.sum())

    def owners(self) -> np.ndarray:
        """The row of each item."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def items(self, rows: np.ndarray) -> np.ndarray:
        """The positions of those rows' items, in the rows' order."""
        counts = self.counts[rows]
        return np.arange(counts.sum()) + (self.starts[rows] - counts.cumsum() + counts).repeat(counts)

    def split(self, array: np.ndarray) -> list[np.ndarray]:
        return [array[start : start + count] for start, count in zip(self.starts, self.counts, strict=True)]
