"""The baseline: a class-weighted, one-vs-rest linear SVM with the squared hinge loss.

It minimizes what scikit-learn's `LinearSVC(class_weight="balanced")` does for each label, but for many labels at once.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.batches import Batch, in_threads, label_runs, make_batches, shuffles

COST = 0.3
_CHUNK = 8192  # rows
_BATCH = 128
_EPOCHS = 5
_LEAST_STEPS = 100
_INNER_STEPS = 8
_BIAS = 0.2  # the value of the constant feature; a larger one would shorten every step


@dataclass
class Svm:
    weights: np.ndarray  # (features, labels)
    intercepts: np.ndarray  # (labels,)

    def predict(self, features: csr_array) -> np.ndarray:
        """A sigmoid of the margin: 0.5 on the boundary, 0.12 and 0.88 on the margins."""
        scores = np.empty((features.shape[0], len(self.intercepts)), np.float16)
        for start in range(0, len(scores), _CHUNK):
            margins = features[start : start + _CHUNK] @ self.weights + self.intercepts
            scores[start : start + _CHUNK] = (1 + np.tanh(margins)) / 2
        return scores


def fit_svm(features: csr_array, targets: np.ndarray, cost: float = COST) -> Svm:
    (rows, width), labels = features.shape, targets.shape[1]
    batches = make_batches(features, np.arange(rows), _BATCH)
    grams = [gram + np.float32(_BIAS**2) for gram in in_threads(Batch.gram, batches)]
    model = Svm(np.empty((width, labels), np.float32), np.empty(labels, np.float32))

    def solve(run: slice) -> None:
        model.weights[:, run], model.intercepts[run] = _descend(batches, grams, targets[:, run], width, cost)

    in_threads(solve, label_runs(labels))
    return model


def _descend(
    batches: list[Batch], grams: list[np.ndarray], targets: np.ndarray, width: int, cost: float
) -> tuple[np.ndarray, np.ndarray]:
    """Dual block coordinate descent, with a few steps of projected gradient in each batch."""
    rows, labels = targets.shape
    positives = targets.sum(axis=0)
    # The dual's diagonal is 1 / (2 * cost * class weight), and a class weighs rows / (2 * its rows).
    for_positives, for_negatives = (np.array([positives, rows - positives]) / (cost * rows)).astype(np.float32)
    weights, intercepts = np.zeros((width, labels), np.float32), np.zeros(labels, np.float32)
    coefficients = [np.zeros((len(batch.rows), labels), np.float32) for batch in batches]  # signed
    for order in shuffles(len(batches), max(_EPOCHS, _LEAST_STEPS // len(batches))):
        for number in order:
            batch, gram, old = batches[number], grams[number], coefficients[number]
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
