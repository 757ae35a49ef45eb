"""Exact kernel ridge regression, with every held-out block's scores from one inverse."""

from collections.abc import Sequence

import numpy as np

HeldOut = Sequence[tuple[int, ...]]

MAX_EXACT_ROWS = 12_000  # the inverse takes 4 bytes times the square of this, and its cube in operations
_STRIPE = 256


def pairs_are_cheap(rows: int) -> bool:
    """Whether holding out every pair of blocks costs about as much as holding out each block."""
    return rows <= MAX_EXACT_ROWS


def label_means(targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut) -> list[np.ndarray]:
    """Each label's share of the rows outside each tuple of blocks."""
    numbers, sizes = np.unique(blocks, return_counts=True)
    counts = np.array([targets[blocks == number].sum(axis=0) for number in numbers])
    kept = [~np.isin(numbers, held) for held in held_out]
    return [(counts[chosen].sum(axis=0) / max(1, sizes[chosen].sum())).astype(np.float32) for chosen in kept]


def solve_dual(
    gram: np.ndarray, penalty: float, targets: np.ndarray, blocks: np.ndarray, held_out: HeldOut
) -> tuple[np.ndarray, np.ndarray, list[np.ndarray]]:
    """The dual coefficients and intercepts of the fit to all rows, and the held-out scores. Overwrites `gram`."""
    from scipy.linalg import cho_factor, cho_solve

    inverse = _invert(gram, penalty)
    *means, overall = label_means(targets, blocks, [*held_out, ()])
    scores = []
    for held, mean in zip(held_out, means, strict=True):
        rows = np.flatnonzero(np.isin(blocks, held))
        # With G the inverse, the scores are -inverse(G[b, b]) G[b, rest] Y[rest]. The usual form, Y[b] minus a
        # residual, is equal, but lets the held-out labels in through rounding.
        centred = targets - mean
        centred[rows] = 0
        stripe = inverse[rows]
        factor = cho_factor(stripe.take(rows, axis=1).T, lower=True, overwrite_a=True, check_finite=False)
        scores.append((mean - cho_solve(factor, stripe @ centred, check_finite=False)).astype(np.float16, order="C"))
    return inverse @ (targets - overall), overall, scores


def _invert(gram: np.ndarray, penalty: float) -> np.ndarray:
    from scipy.linalg import cho_factor, lapack

    gram.flat[:: len(gram) + 1] += penalty
    factor, _ = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    inverse = lapack.spotri(factor, lower=True, overwrite_c=True)[0].T
    # LAPACK fills one triangle. Stripes mirror it without a second copy.
    for start in range(0, len(inverse), _STRIPE):
        part = slice(start, start + _STRIPE)
        inverse[part, part] = np.triu(inverse[part, part]) + np.triu(inverse[part, part], 1).T
        inverse[part.stop :, part] = inverse[part, part.stop :].T
    return inverse
