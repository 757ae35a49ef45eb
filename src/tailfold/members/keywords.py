"""A text's most telling word for each label: the highest share of a word's rows that have the label.

In a sum over words, a long text drowns the one word that decides a label.
"""

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.dual import HeldOut
from tailfold.members.linear import Linear

PRIOR_ROWS = 8  # a word starts with this many rows at the label's overall share
LEAST_SHARE = 0.03  # dropping weaker words keeps the model sparse


def fit_keywords(
    features: csr_array, targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut
) -> tuple[Linear, list[np.ndarray]]:
    """The model of all rows, and for each tuple of blocks, its rows' scores by a model that never saw its labels."""
    gold, present = csr_array(targets).astype(np.float32), features.sign()

    def fit(rows: np.ndarray) -> Linear:
        own, overall = present[rows], gold[rows].mean(axis=0)
        shares = csr_array(own.T @ gold[rows])  # (features, labels)
        sizes = own.sum(axis=0).repeat(np.diff(shares.indptr))
        shares.data = (shares.data + PRIOR_ROWS * overall[shares.indices]) / (sizes + PRIOR_ROWS)
        shares.data *= shares.data >= LEAST_SHARE
        shares.eliminate_zeros()
        return Linear.join([shares], np.zeros(len(overall)))

    masks = [np.isin(blocks, held) for held in held_out]
    return fit(np.ones(len(blocks), bool)), [fit(~held).strongest(features[held]) for held in masks]
