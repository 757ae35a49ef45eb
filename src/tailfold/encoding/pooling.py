"""Turn token states into one vector for each span."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from tailfold.encoding.features import Features
from tailfold.encoding.windows import LEADS


def pool(states: Tensor, spans: np.ndarray, span_count: int, how: str) -> Tensor:
    """(tokens, hidden) to (spans, hidden) by `mean` or `max`, leaving out tokens whose span is -1."""
    kept = np.flatnonzero(spans >= 0)
    states = states if len(kept) == len(spans) else states[kept]
    index = torch.from_numpy(spans[kept]).long().to(states.device)
    pooled = states.new_zeros(span_count, states.shape[1])
    if how == "max":
        return pooled.scatter_reduce(0, index[:, None].expand_as(states), states, "amax", include_self=False)
    return pooled.index_add(0, index, states) / index.bincount(minlength=span_count)[:, None]


def pool_layers(layers: Sequence[Tensor], poolings: Sequence[str], features: Features) -> list[Tensor]:
    spans = features.token_spans()
    leading = np.where(features.table[:, LEADS] == 1, spans, -1)
    # A long text has a first token in each window, and `first` is their mean.
    ways = {"mean": (spans, "mean"), "max": (spans, "max"), "first": (leading, "mean")}
    chosen = [ways[pooling] for pooling in poolings]
    return [pool(states, owners, features.spans.total, how) for states in layers for owners, how in chosen]
