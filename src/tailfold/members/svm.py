"""The baseline: a class-weighted, one-vs-rest linear SVM with the squared hinge loss.

It minimizes what scikit-learn's `LinearSVC(class_weight="balanced")` does for each label, but for many labels at once.
"""

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.batches import Batches, fit_folds, shuffles
from tailfold.members.dual import HeldOut
from tailfold.members.linear import Linear

COST = 0.3
_BATCH = 128
_EPOCHS = 3  # more change the margins a little, and the F1 not at all
_LEAST_STEPS = 100
_INNER_STEPS = 8
_BIAS = 0.2  # the value of the constant feature; a larger one would shorten every step


def fit_svm(
    features: csr_array, targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut
) -> tuple[Linear, list[np.ndarray]]:
    """The model of all rows, and each tuple of blocks' held-out scores. Scores are margins."""
    bias = np.float32(_BIAS**2)
    return fit_folds(features, targets, blocks, held_out, _BATCH, lambda batch: batch.gram() + bias, _descend)


def _descend(batches: Batches, targets: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Dual block coordinate descent, with a few steps of projected gradient in each batch."""
    rows, labels = sum(len(batch.rows) for batch, _ in batches), targets.shape[1]
    positives = sum(targets[batch.rows].sum(axis=0) for batch, _ in batches)
    # The dual's diagonal is 1 / (2 * cost * class weight), and a class weighs rows / (2 * its rows).
    for_positives, for_negatives = (np.array([positives, rows - positives]) / (COST * rows)).astype(np.float32)
    weights, intercepts = np.zeros((width, labels), np.float32), np.zeros(labels, np.float32)
    coefficients = [np.zeros((len(batch.rows), labels), np.float32) for batch, _ in batches]  # signed
    for order in shuffles(len(batches), max(_EPOCHS, _LEAST_STEPS // len(batches))):
        for number in order:
            (batch, gram), old = batches[number], coefficients[number]
            gold = targets[batch.rows]
            signs, diagonal = gold * np.float32(2) - 1, np.where(gold, for_positives, for_negatives)
            local = weights.take(batch.columns, axis=0)
            wanted = signs - batch.features @ local - intercepts + gram @ old
            rates = 1 / (gram.sum(axis=1, keepdims=True) + diagonal)  # safe, by Gershgorin's bound
            new = ahead = old
            for step in range(_INNER_STEPS):
                moved = ahead + rates * (wanted - gram @ ahead - diagonal * ahead)
                moved *= moved * signs > 0
                new, ahead = moved, moved + step / (step + 3) * (moved - new)
            coefficients[number] = new
            local += batch.features.T @ (new - old)
            weights[batch.columns] = local
            intercepts += _BIAS**2 * (new - old).sum(axis=0)
    return weights, intercepts
