"""Choose decision thresholds on validation scores: fixed, one for all labels, or one for each."""

import numpy as np

from tailfold.config.schema import Ensemble
from tailfold.data.task import precision_recall_f1

_STEPS = 200
_COMMON = 30  # positives; past these, labels count as alike
GRID = np.arange(1, _STEPS) / _STEPS


def threshold_curves(scores: np.ndarray, targets: np.ndarray) -> dict[str, np.ndarray]:
    """Each column's precision, recall and F1 at each threshold of the grid, as (thresholds, columns)."""
    columns = scores.shape[1]
    counts = np.zeros((2, _STEPS * columns), int)
    size = max(1, 2**22 // columns)  # rows at a time, to bound the memory
    for rows in (slice(start, start + size) for start in range(0, len(scores), size)):
        bins = (scores[rows].astype(np.float32) * _STEPS).astype(int).clip(0, _STEPS - 1) * columns + np.arange(columns)
        counts += [np.bincount(chosen, minlength=_STEPS * columns) for chosen in (bins[targets[rows]], bins.ravel())]
    hits, predicted = counts.reshape(2, _STEPS, columns)[:, ::-1].cumsum(axis=1)[:, ::-1][:, 1:]
    return precision_recall_f1(hits, predicted, targets.sum(axis=0))


def fit_thresholds(scores: np.ndarray, targets: np.ndarray, settings: Ensemble) -> np.ndarray:
    from scipy.ndimage import gaussian_filter1d

    positives = targets.sum(axis=0)
    if settings.thresholds == "fixed" or not positives.any():
        return np.full(len(positives), settings.threshold)
    # The exact peak of an F1 curve is mostly noise; the peak of the smoothed curve carries over better.
    curves = gaussian_filter1d(threshold_curves(scores, targets)["f1"], sigma=4, axis=0, mode="nearest")
    if settings.thresholds == "global":
        return np.full(len(positives), _peak(curves.sum(axis=1)))
    # A rare label's scores are low, so it borrows from labels that are about as rare, not from the common ones.
    sizes = np.log(np.minimum(positives.clip(min=positives[positives > 0].min()), _COMMON))
    alike = np.exp(-((sizes[:, None] - sizes) ** 2) / 2)
    own, borrowed = (np.array([_peak(curve) for curve in each.T]) for each in (curves, curves @ alike))
    trust = positives / np.maximum(positives + settings.shrinkage, 1e-9)
    return (trust * own + (1 - trust) * borrowed).round(4)


def _peak(curve: np.ndarray) -> float:
    """The middle of the best thresholds, which leaves the widest margin when classes separate."""
    best = np.flatnonzero(curve >= curve.max() - 1e-9)
    return float(GRID[best[len(best) // 2]])
