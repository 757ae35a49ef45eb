"""Tensor operations over flat runs of tokens. Indices come from the host, so that no GPU is waited for."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from tailfold.compute.devices import to_device
from tailfold.encoders.features import Features
from tailfold.encoders.windows import LEADS


class Grid:
    """Moves between a flat run of items and a padded block."""

    def __init__(self, lengths: np.ndarray) -> None:
        real = np.arange(lengths.max()) < lengths[:, None]
        self.items = int(lengths.sum())
        self.mask = to_device(real)  # (rows, longest)
        self.is_full = bool(real.all())
        self._slots = to_device(np.flatnonzero(real))

    def pad(self, flat: Tensor, fill: float = 0) -> Tensor:
        """(items, ...) to (rows, longest, ...)."""
        if not self.is_full:
            flat = flat.new_full((self.mask.numel(), *flat.shape[1:]), fill).index_copy_(0, self._slots, flat)
        return flat.unflatten(0, self.mask.shape)

    def unpad(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat if self.is_full else flat.index_select(0, self._slots)


def pool(states: Tensor, spans: np.ndarray, span_count: int, how: str) -> Tensor:
    """(tokens, hidden) to (spans, hidden) by `mean` or `max`, leaving out tokens whose span is -1."""
    kept = np.flatnonzero(spans >= 0)
    states = states if len(kept) == len(spans) else states.index_select(0, to_device(kept))
    index = to_device(spans[kept].astype(np.int64))
    pooled = states.new_zeros(span_count, states.shape[1])
    if how == "max":
        return pooled.scatter_reduce(0, index[:, None].expand_as(states), states, "amax", include_self=False)
    return pooled.index_add(0, index, states) / to_device(np.bincount(spans[kept], minlength=span_count)[:, None])


def pool_layers(layers: Sequence[Tensor], poolings: Sequence[str], features: Features) -> list[Tensor]:
    spans = features.token_spans()
    leading = np.where(features.table[:, LEADS] == 1, spans, -1)
    # A long text has a first token in each window, and `first` is their mean.
    ways = {"mean": (spans, "mean"), "max": (spans, "max"), "first": (leading, "mean")}
    chosen = [ways[pooling] for pooling in poolings]
    return [pool(states, owners, features.spans.total, how) for states in layers for owners, how in chosen]
