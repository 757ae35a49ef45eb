"""Index a batch's clauses and candidate pairs. Both are flat, so that cost follows the candidates."""

import numpy as np
import torch
from torch import Tensor

from tailfold.ragged import Ragged
from tailfold.tasks.pairs import candidate_pairs


class Layout:
    def __init__(self, clause_counts: np.ndarray, max_distance: int | None, device: torch.device) -> None:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.from_numpy(array).to(device)

        candidates = [candidate_pairs(int(count), max_distance) for count in clause_counts]
        self.clauses = Ragged(clause_counts)
        self.pairs = Ragged([len(pairs) for pairs in candidates])
        self.documents = len(clause_counts)
        ends = np.concatenate(candidates) + self.clauses.starts.repeat(self.pairs.counts)[:, None]
        self.emotion, self.cause = tensor(ends[:, 0]), tensor(ends[:, 1])  # (pairs,) positions among clauses
        # Pairs are sorted by emotion and then cause, so sorting them the other way round finds each mirror.
        self.mirror = tensor(np.lexsort((ends[:, 0], ends[:, 1])))
        self.clause_document, self.pair_document = tensor(self.clauses.owners()), tensor(self.pairs.owners())
        self.clause_counts, self.pair_counts = tensor(self.clauses.counts), tensor(self.pairs.counts)
        self.mask = tensor(np.arange(clause_counts.max()) < clause_counts[:, None])  # (documents, longest)
        self._slots = self.mask.flatten().nonzero()[:, 0]

    def pad(self, clauses: Tensor) -> Tensor:
        """(clauses, width) to (documents, longest, width)."""
        padded = clauses.new_zeros(self.mask.numel(), clauses.shape[1]).index_copy(0, self._slots, clauses)
        return padded.view(*self.mask.shape, -1)

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._slots)


def sum_by(values: Tensor, owners: Tensor, count: int) -> Tensor:
    """Add up the rows of `values` that have the same owner."""
    return values.new_zeros(count, *values.shape[1:]).index_add(0, owners, values)


def rows(values: Tensor, index: Tensor) -> Tensor:
    """`values[index]`, with a backward pass that is several times quicker on a CPU."""
    return values.index_select(0, index)
