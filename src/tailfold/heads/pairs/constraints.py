"""JCB's constrained learning (equations 7 to 9), and a ranking loss. Each is a mean over documents."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from tailfold.heads.pairs.layout import Layout, rows, sum_by

# Equation 8 has no lower bound, so a mirrored pair below this probability is pushed no further.
MIRROR_FLOOR = 0.01


def annotation(logits: Tensor, gold: Tensor, layout: Layout, loss: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Equation 7, summed over all of a document's candidates, not only its gold pairs."""
    return loss(logits, gold.float()).sum() / layout.documents


def asymmetry(logits: Tensor, gold: Tensor, layout: Layout) -> Tensor:
    """Equation 8, summed over the gold pairs whose mirror is not gold. That leaves out the diagonal too."""
    one_way = gold & ~rows(gold, layout.mirror)
    log_probabilities = logsigmoid(logits)
    mirrored = rows(log_probabilities, layout.mirror).clamp(min=math.log(MIRROR_FLOOR))
    return ((mirrored - log_probabilities) * one_way).sum() / layout.documents


def contrastive(pairs: Tensor, gold: Tensor, negatives: Tensor, layout: Layout, margin: float) -> Tensor:
    """Equation 9, averaged over a document's gold pairs. `negatives` has a pair for each of them, or -1."""
    anchors, emotions, documents = pairs[gold], layout.emotion[gold], layout.pair_document[gold]
    clauses = layout.clauses.total
    centres = rows(sum_by(anchors, emotions, clauses), emotions) / rows(emotions.bincount(), emotions)[:, None]
    near = torch.linalg.vector_norm(anchors - centres, dim=1)
    far = torch.linalg.vector_norm(anchors - rows(pairs, negatives.clamp(min=0)), dim=1)
    triplets = torch.relu(near - far + margin) * (negatives >= 0)
    return (triplets / rows(documents.bincount(), documents)).sum() / layout.documents


def sample_negatives(gold: Tensor, layout: Layout) -> Tensor:
    """For each gold pair, a random pair of its document that is wrong or has another emotion; -1 if none is."""
    same_document = layout.pair_document[gold][:, None] == layout.pair_document  # (gold pairs, pairs)
    same_cluster = (layout.emotion[gold][:, None] == layout.emotion) & gold
    allowed = same_document & ~same_cluster
    drawn = ((torch.rand(allowed.shape, device=gold.device) + 1) * allowed).argmax(dim=1)
    return torch.where(allowed.any(dim=1), drawn, -1)


def ranking(logits: Tensor, gold: Tensor, layout: Layout) -> Tensor:
    """Not in the paper: the cross-entropy of a softmax over a document's candidates, averaged over its gold."""
    documents = layout.pair_document[gold]
    rivals = logits.masked_fill(documents[:, None] != layout.pair_document, -torch.inf)  # (gold pairs, pairs)
    losses = rivals.logsumexp(dim=1) - logits[gold]
    return (losses / rows(documents.bincount(), documents)).sum() / layout.documents
