"""Index a batch's clauses and candidate pairs. Both are flat, so that cost follows the candidates."""

import numpy as np
from torch import Tensor

from tailfold.compute.devices import to_device
from tailfold.data.ragged import Ragged
from tailfold.encoders.ops import Grid
from tailfold.tasks.pairs.task import candidate_pairs


class Layout:
    def __init__(self, clause_counts: np.ndarray, max_distance: int | None) -> None:
        candidates = [candidate_pairs(int(count), max_distance) for count in clause_counts]
        self.clauses = Ragged(clause_counts)
        self.pairs = Ragged([len(pairs) for pairs in candidates])
        self.documents = len(clause_counts)
        self.ends = ends = np.concatenate(candidates) + self.clauses.starts.repeat(self.pairs.counts)[:, None]
        self.emotion, self.cause = map(to_device, ends.T.copy())  # (pairs,) positions among clauses
        # Pairs are sorted by emotion and then cause, so sorting them the other way round finds each mirror.
        self.mirror = to_device(np.lexsort((ends[:, 0], ends[:, 1])))
        self.clause_document, self.pair_document = to_device(self.clauses.owners()), to_device(self.pairs.owners())
        self.clause_counts, self.pair_counts = to_device(self.clauses.counts), to_device(self.pairs.counts)
        # The distance filter is symmetric, so a clause is the cause in as many pairs as it is the emotion.
        self.pairs_of_clause = to_device(np.bincount(ends[:, 0]))
        self.grid = Grid(clause_counts)


class Gold:
    """A batch's gold pairs. They are found on the host, since a mask would make each step wait for the GPU."""

    def __init__(self, targets: np.ndarray, layout: Layout) -> None:
        self.mask = to_device(targets)  # (pairs,)
        self.positions = to_device(np.flatnonzero(targets))  # (gold pairs,), like the rest
        emotions, documents = layout.ends[targets, 0], layout.pairs.owners()[targets]
        self.emotions, self.documents = to_device(emotions), to_device(documents)
        self.count_in_emotion = to_device(np.bincount(emotions)[emotions])
        self.count_in_document = to_device(np.bincount(documents)[documents])


def sum_by(values: Tensor, owners: Tensor, count: int) -> Tensor:
    """Add up the rows of `values` that have the same owner."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, owners, values)


def rows(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]`, with a backward pass that is several times quicker on a CPU."""
    return values.index_select(0, index)
