"""Logistic regression over (row, label) cells, in which a label's weights are `shared + slope * trait + own`.

scikit-learn would need a column for each label and input, and hundreds of steps where Newton's method takes ten.
"""

from itertools import pairwise

import numpy as np

_SHARED, _SLOPE, _OWN = 3.0, 10.0, 15.0  # penalties
_SHARED_BIAS, _OWN_BIAS = 0.01, 3.0
_STEPS = 40
_TOLERANCE = 0.5  # in nats, over the whole data


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-40, 40)))


def fit_logistic(
    inputs: np.ndarray, targets: np.ndarray, counts: np.ndarray, starts: np.ndarray, traits: np.ndarray
) -> np.ndarray:
    """The (inputs, labels) weights. `inputs` is (inputs, cells), and its first row is all ones.

    Cells are sorted by label, and each label's begin at `starts`. `counts` is how many cells each one stands for.
    """
    size, labels = len(inputs), len(traits)
    parts = [slice(*ends) for ends in pairwise(starts)]
    basis = np.stack([np.ones(labels), traits - traits.mean()])  # (2, labels)
    penalty, own = np.repeat([_SHARED, _SLOPE], size), np.full(size, _OWN)
    penalty[::size], own[0] = _SHARED_BIAS, _OWN_BIAS

    def evaluate(common: np.ndarray, local: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        weights = (basis.T @ common.reshape(2, size) + local).astype(np.float32)
        logits = np.concatenate([row @ inputs[:, part] for row, part in zip(weights, parts, strict=True)])
        losses = np.where(targets, -logits, logits).clip(min=0) + np.log1p(np.exp(-np.abs(logits).clip(max=40)))
        loss = (counts * losses).sum(dtype=np.float64) + (penalty @ common**2 + (local**2 @ own).sum()) / 2
        return loss, sigmoid(logits), weights

    common, local = np.zeros(2 * size), np.zeros((labels, size))
    common[0] = np.log((counts[targets].sum() + 1) / (counts[~targets].sum() + 1))
    loss, chances, weights = evaluate(common, local)
    for _ in range(_STEPS):
        errors, curvature = counts * (chances - targets), counts * chances * (1 - chances)
        gradients = np.array([inputs[:, part] @ errors[part] for part in parts], np.float64)
        hessians = np.array([(inputs[:, part] * curvature[part]) @ inputs[:, part].T for part in parts], np.float64)
        gradient, local_gradients = (basis @ gradients).ravel() + penalty * common, gradients + own * local
        # The labels' own weights meet only through the shared ones, so a Schur complement removes them.
        inverses = np.linalg.inv(hessians + np.diag(own))
        coupling = hessians @ inverses
        reduced = np.einsum("al,bl,lij->aibj", basis, basis, coupling * own).reshape(2 * size, -1) + np.diag(penalty)
        step = np.linalg.solve(reduced, gradient - (basis @ _apply(coupling, local_gradients)).ravel())
        local_step = _apply(inverses, local_gradients - _apply(hessians, basis.T @ step.reshape(2, size)))
        if gradient @ step + (local_gradients * local_step).sum() < _TOLERANCE:
            break
        for length in 0.5 ** np.arange(20):
            trial = evaluate(common - length * step, local - length * local_step)
            if trial[0] < loss:
                break
        common, local = common - length * step, local - length * local_step
        loss, chances, weights = trial
    return weights.T.copy()


def _apply(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("lij,lj->li", matrices, vectors)
