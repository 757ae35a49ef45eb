"""Ridge regression over sparse features: exact for small data, by dual block coordinate descent for large."""

from functools import partial

import numpy as np
from scipy.sparse import csr_array

from tailfold.members import dual
from tailfold.members.batches import Batch, Batches, fit_folds, in_threads, label_runs, shuffles
from tailfold.members.dual import HeldOut
from tailfold.members.linear import Linear, column_lengths, prune

_BATCH = 256
_EPOCHS = 4
_COMMON = 1 / 40  # a column in this share of the rows is quicker to multiply densely
_STRIPE = 512


def fit_words(
    features: csr_array, targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut, penalty: float
) -> tuple[Linear, list[np.ndarray]]:
    """The model of all rows, and for each tuple of blocks, its rows' scores by a model that never saw its labels."""
    if len(targets) > dual.MAX_EXACT_ROWS:
        invert, descend = partial(_invert, penalty=penalty), partial(_descend, penalty=penalty)
        return fit_folds(features, targets, blocks, held_out, _BATCH, invert, descend)
    coefficients, means, scores = dual.solve_dual(_gram(features), penalty, targets, blocks, held_out)
    lengths = column_lengths(features)
    parts = [prune(features.T @ coefficients[:, run], lengths, len(means)) for run in label_runs(len(means))]
    return Linear.join(parts, means), scores


def _gram(features: csr_array) -> np.ndarray:
    """Only the upper triangle is complete, and only that is read."""
    rows = features.shape[0]
    frequency = np.bincount(features.indices, minlength=features.shape[1])
    common = frequency > max(_COMMON * rows, 32)
    dense, sparse = features[:, common].toarray(), features[:, ~common]
    gram = np.zeros((rows, rows), np.float32)

    def fill(start: int) -> None:
        part = slice(start, start + _STRIPE)
        gram[part, start:] = dense[part] @ dense[start:].T + (sparse[start:] @ sparse[part].T).toarray().T

    in_threads(fill, range(0, rows, _STRIPE))
    return gram


def _invert(batch: Batch, penalty: float) -> np.ndarray:
    return np.linalg.inv(batch.gram() + penalty * np.eye(len(batch.rows))).astype(np.float32)


def _descend(solvers: Batches, targets: np.ndarray, width: int, penalty: float) -> tuple[np.ndarray, np.ndarray]:
    """The weights after a fixed number of passes. Each step solves exactly for one batch's dual coefficients."""
    means = targets[np.concatenate([batch.rows for batch, _ in solvers])].mean(axis=0, dtype=np.float32)
    weights = np.zeros((width, len(means)), np.float32)
    # For each row, its centred target less the penalty times its coefficient: what its score should be.
    wanted = [targets[batch.rows] - means for batch, _ in solvers]
    for epoch, order in enumerate(shuffles(len(solvers), _EPOCHS), 1):
        for position, number in enumerate(order):
            batch, inverse = solvers[number]
            local = weights.take(batch.columns, axis=0)
            step = inverse @ (wanted[number] - batch.features @ local)
            if epoch == _EPOCHS:
                # Tapering off keeps the last few batches from pulling the common features their way.
                step *= 1 - position / len(order)
            wanted[number] -= penalty * step
            local += batch.features.T @ step
            weights[batch.columns] = local
    return weights, means
