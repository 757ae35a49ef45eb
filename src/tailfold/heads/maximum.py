"""The maximum over each span's projected tokens, which is most of what a head costs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.encoding.pooling import pool


def projected_maximum(tokens: Tensor, project: nn.Linear, spans: np.ndarray, span_count: int) -> Tensor:
    """(tokens, hidden) to (spans, width), leaving out tokens whose span is -1."""
    if tokens.requires_grad or tokens.device.type != "cpu":
        return pool(project(tokens), spans, span_count, "max")
    kept = np.flatnonzero(spans >= 0)
    starts = np.searchsorted(spans[kept], np.arange(span_count))
    return (
        _OverFrozenTokens.apply(tokens, project.weight, torch.from_numpy(kept), torch.from_numpy(starts)) + project.bias
    )


class _OverFrozenTokens(torch.autograd.Function):
    """Only one token wins each span and unit. Autograd would multiply all the others by a gradient of zero."""

    @staticmethod
    def forward(context: Any, tokens: Tensor, weight: Tensor, kept: Tensor, starts: Tensor) -> Tensor:
        projected = nn.functional.linear(tokens, weight).float()
        maxima, _, _, winners = torch.embedding_bag(projected, kept, starts, False, 2)  # mode 2 is max
        context.save_for_backward(tokens, winners)
        return maxima

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor, None, None]:
        tokens, winners = context.saved_tensors  # winners: (spans, width)
        by_unit = nn.functional.embedding_bag(winners.T, tokens, mode="sum", per_sample_weights=gradient.T)
        return None, by_unit, None, None
