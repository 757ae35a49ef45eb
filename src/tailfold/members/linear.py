"""A linear model over sparse features, pruned so that its size does not grow as features times labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

_BUDGET = 4_000_000  # weights
_LEAST = 8_000  # weights for each label, whatever the budget
_CHUNK = 4096  # rows


@dataclass
class Linear:
    """The weights are a (features, labels) matrix in compressed sparse rows."""

    starts: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def join(cls, parts: Sequence[csr_array], intercepts: np.ndarray) -> "Linear":
        """`parts` are the pruned weights of consecutive runs of labels."""
        matrix = hstack(parts, format="csr")
        labels = matrix.indices.astype(np.min_scalar_type(len(intercepts)))
        return cls(matrix.indptr, labels, matrix.data.astype(np.float16), intercepts.astype(np.float32))

    def predict(self, features: csr_array) -> np.ndarray:
        return self._by_chunk(features, lambda rows, weights: (rows @ weights).toarray())

    def strongest(self, features: csr_array) -> np.ndarray:
        """For each label, the largest weight among the row's features, in the place of their weighted sum."""
        return self._by_chunk(features, _largest)

    def _by_chunk(self, features: csr_array, score: Callable[[csr_array, csr_array], np.ndarray]) -> np.ndarray:
        # Only the weights that these rows use are widened, so one row does not pay for the whole model.
        used, compact = drop_empty_columns(features)
        counts = self.starts[used + 1] - self.starts[used]
        starts = np.concatenate([[0], counts.cumsum()]).astype(self.starts.dtype)
        entries = (self.starts[used] - starts[:-1]).repeat(counts) + np.arange(starts[-1])
        values = self.weights[entries].astype(np.float32)
        weights = csr_array((values, self.labels[entries], starts), shape=(len(used), len(self.intercepts)))
        scores = np.empty((features.shape[0], len(self.intercepts)), np.float16)
        for start in range(0, len(scores), _CHUNK):
            rows = compact[start : start + _CHUNK] if len(scores) > _CHUNK else compact
            scores[start : start + _CHUNK] = score(rows, weights) + self.intercepts
        return scores


def _largest(rows: csr_array, weights: csr_array) -> np.ndarray:
    (count, _), (_, labels), own = rows.shape, weights.shape, weights[rows.indices]
    found, firsts = np.zeros(count * labels, np.float32), np.arange(count) * labels
    np.maximum.at(found, firsts.repeat(np.diff(own.indptr[rows.indptr])) + own.indices, own.data)
    return found.reshape(count, labels)


def drop_empty_columns(features: csr_array) -> tuple[np.ndarray, csr_array]:
    """The columns in use, and the matrix of those alone."""
    present = np.zeros(features.shape[1], bool)
    present[features.indices] = True
    used = np.flatnonzero(present)
    positions = np.empty(len(present), features.indices.dtype)
    positions[used] = np.arange(len(used))
    return used, csr_array(
        (features.data, positions[features.indices], features.indptr), (features.shape[0], len(used))
    )


def column_lengths(features: csr_array) -> np.ndarray:
    squares = csr_array((features.data**2, features.indices, features.indptr), features.shape)
    return np.sqrt(squares.sum(axis=0))


def prune(weights: np.ndarray, lengths: np.ndarray, labels: int) -> csr_array:
    """Keep the weights that move each label's scores most. `weights` may hold only some of the model's `labels`."""
    kept = max(_BUDGET // labels, _LEAST) / max(1, len(weights))
    if kept < 1:
        effects = np.abs(weights) * lengths[:, None]
        # Hashing has shuffled the features, so a sample of them places the cut.
        weights = weights * (effects > np.quantile(effects[::8], 1 - kept, axis=0))
    return csr_array(weights)
