"""What the solvers by dual coordinate descent share: small batches of sparse rows, and threads over labels."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.linear import drop_empty_columns

_Job, _Result = TypeVar("_Job"), TypeVar("_Result")
_WIDTH = 64  # labels solved together, at most
_MAX_THREADS = 8  # each holds dense weights and coefficients for its labels


@dataclass
class Batch:
    rows: np.ndarray
    columns: np.ndarray  # those that the rows use
    features: csr_array  # (rows, columns)

    def gram(self) -> np.ndarray:
        return (self.features @ self.features.T).toarray()


def make_batches(features: csr_array, rows: np.ndarray, size: int) -> list[Batch]:
    shuffled = np.random.default_rng(0).permutation(rows)
    return [
        Batch(part, *drop_empty_columns(features[part])) for part in np.array_split(shuffled, -(-len(rows) // size))
    ]


def shuffles(batches: int, epochs: int) -> Iterator[list[int]]:
    generator = np.random.default_rng(0)
    return (generator.permutation(batches).tolist() for _ in range(epochs))


def label_runs(labels: int) -> list[slice]:
    runs = -(-labels // _WIDTH)
    return [slice(labels * run // runs, labels * (run + 1) // runs) for run in range(runs)]


def in_threads(function: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> list[_Result]:
    """SciPy's sparse products release the interpreter's lock, but use one core each."""
    from concurrent.futures import ThreadPoolExecutor

    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    # BLAS already follows the user's limits, such as OMP_NUM_THREADS.
    cores = min((library["num_threads"] for library in blas.info()), default=os.cpu_count() or 1)
    with blas.limit(limits=1), ThreadPoolExecutor(min(cores, _MAX_THREADS)) as pool:
        return list(pool.map(function, jobs))
