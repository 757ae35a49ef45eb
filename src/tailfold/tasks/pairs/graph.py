"""JCB's relational graph convolution (equation 5), over emotion, cause, pair and global nodes."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from tailfold.tasks.pairs.layout import Layout, rows, sum_by


class Nodes(NamedTuple):
    emotions: Tensor  # (clauses, width)
    causes: Tensor  # (clauses, width)
    pairs: Tensor  # (pairs, width)
    documents: Tensor  # (documents, width): the global nodes


class GraphLayer(nn.Module):
    """A node's neighbours are:

    - for an emotion or a cause: the document's other nodes of its kind, its pairs, and the global node;
    - for a pair: its emotion, its cause, and the global node;
    - for the global node: every other node.

    Each relation's map is linear, so neighbours are summed first and no adjacency matrix is built.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.itself = nn.Linear(width, width)
        self.emotion_emotion = nn.Linear(width, width)
        self.cause_cause = nn.Linear(width, width)
        self.emotion_pair = nn.Linear(width, width)
        self.cause_pair = nn.Linear(width, width)
        self.global_edge = nn.Linear(width, width)

    def forward(self, nodes: Nodes, layout: Layout) -> Nodes:
        from_global = self.global_edge(nodes.documents)
        peers = rows(layout.clause_counts, layout.clause_document)[:, None] - 1
        own_pairs = layout.pairs_of_clause[:, None]

        def to_clauses(clauses: Tensor, among: nn.Linear, with_pair: nn.Linear, end: Tensor) -> Tensor:
            totals = sum_by(clauses, layout.clause_document, layout.documents)
            messages = (
                _map_sum(among, rows(totals, layout.clause_document) - clauses, peers)
                + _map_sum(with_pair, sum_by(nodes.pairs, end, len(clauses)), own_pairs)
                + rows(from_global, layout.clause_document)
            )
            return messages / (peers + own_pairs + 1)

        to_pairs = (
            rows(self.emotion_pair(nodes.emotions), layout.emotion)
            + rows(self.cause_pair(nodes.causes), layout.cause)
            + rows(from_global, layout.pair_document)
        )
        everything = sum_by(nodes.emotions + nodes.causes, layout.clause_document, layout.documents)
        everything = everything + sum_by(nodes.pairs, layout.pair_document, layout.documents)
        messages = Nodes(
            to_clauses(nodes.emotions, self.emotion_emotion, self.emotion_pair, layout.emotion),
            to_clauses(nodes.causes, self.cause_cause, self.cause_pair, layout.cause),
            to_pairs / 3,
            self.global_edge(everything / (2 * layout.clause_counts + layout.pair_counts)[:, None]),
        )
        return Nodes(*(torch.relu(self.itself(own) + heard) for own, heard in zip(nodes, messages, strict=True)))


def _map_sum(relation: nn.Linear, total: Tensor, count: Tensor) -> Tensor:
    """The sum of `relation` over `count` neighbours, given their sum."""
    return relation(total) + (count - 1) * relation.bias
