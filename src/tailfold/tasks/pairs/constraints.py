"""JCB's constrained learning (equations 7 to 9), and a ranking loss. Each is a mean over documents."""

import math
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from tailfold.tasks.pairs.layout import Gold, Layout, rows, sum_by

# Equation 8 has no lower bound, so a mirrored pair below this probability is pushed no further.
MIRROR_FLOOR = 0.01


def annotation(logits: Tensor, gold: Gold, layout: Layout, loss: Callable[[Tensor, Tensor], Tensor]) -> Tensor:
    """Equation 7, summed over all of a document's candidates, not only its gold pairs."""
    return loss(logits, gold.mask.float()).sum() / layout.documents


def asymmetry(logits: Tensor, gold: Gold, layout: Layout) -> Tensor:
    """Equation 8, summed over the gold pairs whose mirror is not gold. That leaves out the diagonal too."""
    one_way = gold.mask & ~rows(gold.mask, layout.mirror)
    log_probabilities = logsigmoid(logits)
    mirrored = rows(log_probabilities, layout.mirror).clamp(min=math.log(MIRROR_FLOOR))
    return ((mirrored - log_probabilities) * one_way).sum() / layout.documents


def contrastive(pairs: Tensor, gold: Gold, negatives: Tensor, layout: Layout, margin: float) -> Tensor:
    """Equation 9, averaged over a document's gold pairs. `negatives` has a pair for each of them, or -1."""
    anchors = rows(pairs, gold.positions)
    totals = sum_by(anchors, gold.emotions, layout.clauses.total)
    centres = rows(totals, gold.emotions) / gold.count_in_emotion[:, None]
    near = torch.linalg.vector_norm(anchors - centres, dim=1)
    far = torch.linalg.vector_norm(anchors - rows(pairs, negatives.clamp(min=0)), dim=1)
    triplets = torch.relu(near - far + margin) * (negatives >= 0)
    return (triplets / gold.count_in_document).sum() / layout.documents


def sample_negatives(gold: Gold, layout: Layout) -> Tensor:
    """For each gold pair, a random pair of its document that is wrong or has another emotion; -1 if none is."""
    same_document = gold.documents[:, None] == layout.pair_document  # (gold pairs, pairs)
    same_cluster = (gold.emotions[:, None] == layout.emotion) & gold.mask
    allowed = same_document & ~same_cluster
    drawn = ((torch.rand(allowed.shape, device=allowed.device) + 1) * allowed).argmax(dim=1)
    return torch.where(allowed.any(dim=1), drawn, -1)


def ranking(logits: Tensor, gold: Gold, layout: Layout) -> Tensor:
    """Not in the paper: the cross-entropy of a softmax over a document's candidates, averaged over its gold."""
    rivals = logits.masked_fill(gold.documents[:, None] != layout.pair_document, -torch.inf)  # (gold pairs, pairs)
    losses = rivals.logsumexp(dim=1) - rows(logits, gold.positions)
    return (losses / gold.count_in_document).sum() / layout.documents
