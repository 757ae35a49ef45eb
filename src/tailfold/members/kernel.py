"""Kernel ridge regression over an encoder's vectors: exact for small data, by Nyström's method for large."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tailfold.members import dual
from tailfold.members.dual import HeldOut

_LANDMARKS = 4096
_LEVELS = 32  # to a standard deviation, so that a byte spans four each way
_CHUNK = 2048  # rows
_STRIPE = 1024  # anchors
_MAX_KEPT = 1 << 28  # similarities kept between the two passes over large data


@dataclass
class Kernel:
    """The kernel is `exp(cosine - 1)` between standardized vectors."""

    centre: np.ndarray  # (width,)
    scale: np.ndarray  # (width,)
    anchors: np.ndarray  # (anchors, width) bytes: training rows, standardized
    lengths: np.ndarray  # (anchors,)
    coefficients: np.ndarray  # (anchors, labels)
    intercepts: np.ndarray  # (labels,)

    def predict(self, vectors: np.ndarray) -> np.ndarray:
        scores = np.empty((len(vectors), len(self.intercepts)), np.float16)
        for start in range(0, len(vectors), _CHUNK):
            rows = slice(start, start + _CHUNK)
            scores[rows] = self.similarities(vectors[rows]) @ self.coefficients + self.intercepts
        return scores

    def similarities(self, vectors: np.ndarray) -> np.ndarray:
        points = _standardize(vectors, self.centre, self.scale)
        points /= _lengths(points)[:, None]
        cosines = np.empty((len(points), len(self.anchors)), np.float32)
        for start in range(0, len(self.anchors), _STRIPE):
            part = slice(start, start + _STRIPE)
            cosines[:, part] = points @ self.anchors[part].astype(np.float32).T / self.lengths[part]
        return _from_cosines(cosines)


def fit_kernel(
    vectors: np.ndarray, targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut, penalty: float
) -> tuple[Kernel, list[np.ndarray]]:
    """The model of all rows, and for each tuple of blocks, its rows' scores by a model that never saw its labels."""
    from scipy.linalg.blas import ssyrk

    exact = len(vectors) <= dual.MAX_EXACT_ROWS
    chosen = slice(None) if exact else np.sort(np.random.default_rng(0).permutation(len(vectors))[:_LANDMARKS])
    points = vectors[chosen].astype(np.float32)
    centre, spread = points.mean(axis=0), points.std(axis=0)
    # The floor keeps a column that barely varies from being blown up.
    scale = spread.clip(min=0.01 * np.median(spread) + 1e-4) / _LEVELS
    points = _standardize(points, centre, scale).round()
    model = Kernel(centre, scale, points.astype(np.int8), _lengths(points), np.empty(0), np.empty(0))
    points /= model.lengths[:, None]
    if exact:
        gram = _from_cosines(ssyrk(1, points.T, trans=True, lower=True).T)  # the upper triangle
        model.coefficients, model.intercepts, scores = dual.solve_dual(gram, penalty, targets, blocks, held_out)
    else:
        gram = _from_cosines(points @ points.T)
        model.coefficients, model.intercepts, scores = _nystrom(
            model, gram, penalty, vectors, targets, blocks, held_out
        )
    return model, scores


def _nystrom(
    model: Kernel,
    gram: np.ndarray,
    penalty: float,
    vectors: np.ndarray,
    targets: np.ndarray,
    blocks: np.ndarray,
    held_out: HeldOut,
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """Regress on the similarities to the anchors. Each block's sums are made once, and each fold adds up its own."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.linalg.blas import ssyrk

    size, labels = len(gram), targets.shape[1]
    # Without their large common part, the similarities' products are accurate in single precision.
    offsets = (gram.sum(axis=0) - gram.diagonal()) / (size - 1)
    kept: dict[int, np.ndarray] = {}

    def read(number: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        members = np.flatnonzero(blocks == number)
        for rows in np.split(members, range(_CHUNK, len(members), _CHUNK)):
            inputs = kept.pop(rows[0]) if rows[0] in kept else model.similarities(vectors[rows]) - offsets
            if (len(kept) + 1) * _CHUNK * size <= _MAX_KEPT:
                kept[rows[0]] = inputs
            yield rows, inputs

    numbers = np.unique(blocks).tolist()
    squares = {number: np.zeros((size, size), np.float32, order="F") for number in numbers}
    products = {number: np.zeros((size, labels + 1), np.float32) for number in numbers}
    for number in numbers:
        for rows, inputs in read(number):
            squares[number] = ssyrk(1, inputs.T, 1, squares[number], lower=True, overwrite_c=True)
            products[number] += inputs.T @ np.column_stack([targets[rows], np.ones(len(rows), np.float32)])
    total = np.asfortranarray(sum(squares.values(), penalty * gram.T), np.float64)
    total[np.diag_indices(size)] += 1e-4 * total.diagonal().mean()  # outweighs rounding where anchors repeat

    folds = [*held_out, ()]
    means, solutions = dual.label_means(targets, blocks, folds), []
    for held, mean in zip(folds, means, strict=True):
        system, sums = total.copy(order="F"), np.zeros((size, labels + 1))
        for number in numbers:
            if number in held:
                system -= squares[number]
            else:
                sums += products[number]
        factor = cho_factor(system, lower=True, overwrite_a=True, check_finite=False)
        solution = cho_solve(factor, sums[:, :-1] - sums[:, -1:] * mean, check_finite=False)
        solutions.append(solution.astype(np.float32, order="C"))

    places = [np.flatnonzero(np.isin(blocks, held)) for held in held_out]
    scores = [np.empty((len(rows), labels), np.float16) for rows in places]
    for number in numbers:
        wanted = [fold for fold, held in enumerate(held_out) if number in held]
        for rows, inputs in read(number) if wanted else ():
            for fold in wanted:
                scores[fold][places[fold].searchsorted(rows)] = inputs @ solutions[fold] + means[fold]
    return solutions[-1], means[-1] - offsets @ solutions[-1], scores


def _standardize(vectors: np.ndarray, centre: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return ((vectors.astype(np.float32) - centre) / scale).clip(-127, 127)


def _lengths(points: np.ndarray) -> np.ndarray:
    return np.linalg.norm(points, axis=1).clip(min=1)


def _from_cosines(cosines: np.ndarray) -> np.ndarray:
    cosines -= 1
    return np.exp(cosines, out=cosines)
