"""The calibrated vote: a logistic regression over (row, label) cells, shared by all labels, and its thresholds.

A first pass reads the members' scores. A second also reads what the first made of the row's other labels.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tailfold.ensemble.logistic import fit_logistic, sigmoid

_CHUNK = 1 << 16  # cells, few enough for their inputs to stay in the processor's cache
_MAX_READ = 1 << 25  # cells; beyond this, rows are sampled
_NEGATIVES = 120_000  # cells that the regression sees, besides the positives
_LEAST_THRESHOLD = 0.1


@dataclass
class Calibration:
    centres: np.ndarray  # (members, labels) of the scores
    scales: np.ndarray  # (members, labels)
    together: np.ndarray  # (labels, labels): the share of one label's rows that hold the other
    first: np.ndarray  # (inputs, labels) weights
    second: np.ndarray  # (inputs and context, labels) weights
    thresholds: np.ndarray  # (labels,)
    exclusive: np.ndarray  # whether each row has exactly one label

    def probabilities(self, scores: Sequence[np.ndarray]) -> np.ndarray:
        """`scores` holds each member's (rows, labels) array, in the order of the fit."""
        result = np.empty(scores[0].shape, np.float32)
        for rows in _chunks(len(result), scores[0].shape[1]):
            chances = _chances(self.inputs(scores, rows), self.second)
            result[rows] = chances / chances.sum(axis=1, keepdims=True) if self.exclusive else chances
        return result

    def inputs(self, scores: Sequence[np.ndarray], rows: slice | np.ndarray) -> np.ndarray:
        """(inputs, rows, labels), with the context once the first pass is fitted. The factors even out the penalty."""
        values = np.array([member[rows] for member in scores], np.float32)
        unusual = np.arcsinh((values - self.centres[:, None]) / self.scales[:, None])
        gaps = values - values.max(axis=2, keepdims=True)
        own = np.concatenate([np.ones_like(values[:1]), 3 * values, 3 * np.sqrt(values.clip(min=0)), 3 * gaps, unusual])
        if not self.first.size:
            return own
        chances = _chances(own, self.first)
        absent = np.log1p(-0.98 * chances)
        alone = np.exp(absent.sum(axis=1, keepdims=True) - absent)  # the chance that no other label is on
        context = [alone, chances @ self.together, np.tanh(chances @ self.together.T)]
        return np.concatenate([own, 3 * np.array(context)])


def fit_calibration(
    scores: Sequence[np.ndarray],
    targets: np.ndarray,
    exclusive: bool,
    by_name: Sequence[bool] = (),
    support: np.ndarray | None = None,
) -> Calibration:
    """`scores` holds each member's out-of-fold scores for `targets`.

    `by_name` says of each member whether it reads names rather than labelled rows. Those decide a label with no row.
    `support` counts each label's rows, where `targets` is only a sample of them.
    """
    from scipy.sparse import csr_array

    generator, labels = np.random.default_rng(0), targets.shape[1]
    gold = csr_array(targets).astype(np.float32)
    positives, together = gold.sum(axis=0), (gold.T @ gold).toarray(order="C")
    np.fill_diagonal(together, 0)
    support = positives if support is None else support
    # Rows with rare labels are the last to be left out.
    rows, stands_for = _sample(
        gold @ (1 / (positives + 1)) + labels / max(len(targets), 1), _MAX_READ / labels, generator
    )
    targets, empty = targets[rows], np.zeros(0, np.float32)
    centres, scales = np.zeros((2, len(scores), labels), np.float32)
    surprise = np.full(targets.shape, 0.15 * len(scores), np.float32)
    for member, centre, scale in zip(scores, centres, scales, strict=True):
        values = member[rows].astype(np.float32, copy=False)
        centre[:] = stands_for @ values / max(stands_for.sum(), 1)
        values -= centre
        spread = np.sqrt(stands_for @ values**2 / max(stands_for.sum(), 1))
        scale[:] = spread + 0.2 * spread.mean() + 1e-3  # a rare label's own spread is mostly luck
        surprise += (values.clip(min=0) / scale) ** 2
    model = Calibration(centres, scales, together / (positives[:, None] + 2), empty, empty, empty, np.array(exclusive))

    # Most cells are plain negatives, and a few of those can stand for the rest.
    cells, counts = _sample(surprise.ravel(), _NEGATIVES, generator, always=targets.ravel())
    order = np.argsort(cells % labels, kind="stable")
    starts = (cells[order] % labels).searchsorted(np.arange(labels + 1))
    counts, answers = (counts * stands_for[cells // labels])[order], targets.ravel()[cells[order]]

    # A label's only row was scored by members that had no row of it, unlike those that ship. It would teach the vote
    # to distrust them, so such a label is left out, and gets the weights of one with two rows.
    informative = ((support > 1) | (support.max() <= 1)).repeat(np.diff(starts))

    def fit_pass() -> tuple[np.ndarray, np.ndarray]:
        parts = []
        for chunk in _chunks(max(len(targets), 1), labels):
            low, high = cells.searchsorted([chunk.start * labels, chunk.stop * labels])
            dense = model.inputs(scores, rows[chunk])
            parts.append(dense.reshape(len(dense), -1).take(cells[low:high] - chunk.start * labels, axis=1))
        inputs = np.hstack(parts).take(order, axis=1)
        return inputs, fit_logistic(inputs, answers, counts * informative, starts, np.log1p(support.clip(min=2)))

    _, model.first = fit_pass()
    inputs, model.second = fit_pass()
    if any(by_name) and (seen := support > 0).any() and not seen.all():
        # Such a label is treated as the rarest of the others would be, if only its name were known.
        used = np.concatenate([[True], np.tile(by_name, 4), [True, False, False]])[:, None]
        traits = np.log1p(support.clip(min=support[seen].min()))
        weights = fit_logistic(inputs * used, answers, counts * seen.repeat(np.diff(starts)), starts, traits)
        model.second[:, ~seen] = weights[:, ~seen]
    parts = [slice(*ends) for ends in pairwise(starts)]
    best = [_best_f1(sigmoid(w @ inputs[:, part]), counts[part]) for w, part in zip(model.second.T, parts, strict=True)]
    # With calibrated scores, the threshold that gives the best F1 is half of that F1.
    model.thresholds = (np.array(best) / 2).clip(min=_LEAST_THRESHOLD)
    return model


def _chances(inputs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return sigmoid(np.einsum("irl,il->rl", inputs, weights))


def _chunks(rows: int, labels: int) -> Iterator[slice]:
    size = max(64, _CHUNK // labels)
    return (slice(start, start + size) for start in range(0, rows, size))


def _sample(
    worth: np.ndarray, size: float, generator: np.random.Generator, always: np.ndarray | bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """About `size` positions at most, drawn in proportion to their worth, and how many each stands for."""
    chances = np.where(always | (len(worth) <= size), 1, (worth * (size / (worth.sum() or 1))).clip(max=1))
    kept = np.flatnonzero(generator.random(len(worth), np.float32) < chances)
    return kept, (1 / chances[kept]).astype(np.float32)


def _best_f1(chances: np.ndarray, counts: np.ndarray) -> float:
    """The best F1 that the probabilities lead one to expect. It needs no labels, so it holds for rare ones too."""
    order = np.argsort(-chances)
    hits = (chances * counts)[order].cumsum()
    return float((2 * hits / (counts[order].cumsum() + hits[-1:])).max(initial=0))
