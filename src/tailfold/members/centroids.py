"""The cosine of a text's features with the mean of each label's rows.

Ridge regression shrinks a label with two rows nearly to nothing. A cosine has the same scale for every label.
"""

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.batches import label_runs
from tailfold.members.dual import HeldOut
from tailfold.members.linear import Linear, column_lengths, prune


def fit_centroids(
    features: csr_array, targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut
) -> tuple[Linear, list[np.ndarray]]:
    """The model of all rows, and for each tuple of blocks, its rows' scores by a model that never saw its labels."""
    gold, labels = csr_array(targets).astype(np.float32), targets.shape[1]

    def centroids(rows: np.ndarray) -> csr_array:
        sums = csr_array(features[rows].T @ gold[rows])  # (features, labels)
        sums.data /= column_lengths(sums)[sums.indices]
        return sums

    masks = [np.isin(blocks, held) for held in held_out]
    scores = [Linear.join([centroids(~held)], np.zeros(labels)).predict(features[held]) for held in masks]
    whole, lengths = centroids(np.ones(len(blocks), bool)), column_lengths(features)
    parts = [prune(whole[:, run].toarray(), lengths, labels) for run in label_runs(labels)]
    return Linear.join(parts, np.zeros(labels)), scores
