"""95% intervals by resampling. Rows that share a group or a text are drawn together."""

from collections.abc import Callable, Sequence

import numpy as np

RESAMPLES = 1000


def intervals(
    measure: Callable[[np.ndarray], dict[str, float]], clusters: Sequence[int] | np.ndarray
) -> dict[str, tuple[float, float]]:
    """`measure` is given how many times each row was drawn."""
    names, cluster_of = np.unique(clusters, return_inverse=True)
    random = np.random.default_rng(0)
    draws = [
        measure(np.bincount(random.integers(len(names), size=len(names)), minlength=len(names))[cluster_of])
        for _ in range(RESAMPLES)
    ]
    return {
        name: tuple(np.quantile([draw[name] for draw in draws], [0.025, 0.975]).round(4).tolist()) for name in draws[0]
    }
