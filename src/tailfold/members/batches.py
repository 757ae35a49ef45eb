"""What the solvers by dual coordinate descent share: small batches of sparse rows, and threads over labels."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.dual import HeldOut
from tailfold.members.linear import Linear, column_lengths, drop_empty_columns, prune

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


Batches = list[tuple[Batch, np.ndarray]]  # each with a matrix that its solver needs in every step


def fit_folds(
    features: csr_array,
    targets: np.ndarray,
    blocks: np.ndarray,
    held_out: HeldOut,
    size: int,
    prepare: Callable[[Batch], np.ndarray],
    descend: Callable[[Batches, np.ndarray, int], tuple[np.ndarray, np.ndarray]],
) -> tuple[Linear, list[np.ndarray]]:
    """The model of all rows, and the held-out scores. `descend` gives some labels' weights and intercepts."""
    # A batch lies within one block, so every fold shares its matrix, and a fold just skips the held-out ones.
    shuffled = (np.random.default_rng(0).permutation(np.flatnonzero(blocks == block)) for block in np.unique(blocks))
    parts = (part for rows in shuffled for part in np.array_split(rows, -(-len(rows) // size)))
    batches = [Batch(part, *drop_empty_columns(features[part])) for part in parts]
    prepared = list(zip(batches, in_threads(prepare, batches), strict=True))
    labels, lengths = targets.shape[1], column_lengths(features)
    scores = {held: np.empty((np.isin(blocks, held).sum(), labels), np.float16) for held in held_out}

    def solve(job: tuple[tuple[int, ...], slice]) -> tuple[csr_array, np.ndarray] | None:
        held, run = job
        kept = [(batch, matrix) for batch, matrix in prepared if blocks[batch.rows[0]] not in held]
        weights, intercepts = descend(kept, targets[:, run], features.shape[1])
        if not held:
            return prune(weights, lengths, labels), intercepts
        scores[held][:, run] = features[np.isin(blocks, held)] @ weights + intercepts
        return None

    solved = in_threads(solve, list(product([(), *held_out], label_runs(labels))))
    weights, intercepts = zip(*filter(None, solved), strict=True)
    return Linear.join(weights, np.concatenate(intercepts)), list(scores.values())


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
