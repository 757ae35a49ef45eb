"""The contract between a task's head and the training loop, and the layers that both tasks' heads share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.data.dataset import Example
from tailfold.encoders.ops import pool
from tailfold.encoders.spec import Spec


@dataclass
class Spans:
    counts: np.ndarray  # (texts,) spans in each text
    vectors: Tensor  # (spans, vector size)
    tokens: Tensor | None  # (tokens, hidden), with a token layer
    token_spans: np.ndarray  # (tokens,)


@dataclass
class Output:
    logits: Tensor  # (units, columns)


# From a batch's output, and the batch's positions among the training examples, to its loss.
Objective = Callable[[Any, np.ndarray], Tensor]


class Head(nn.Module):
    def prepare(self, sample: Callable[[], Spans], training: Sequence[Example]) -> Objective:
        """Take what is needed from the training examples, before the first step, and return their loss.

        `sample` reads some of them, which costs a pass through any layers that train.
        """
        raise NotImplementedError


class Dropout(nn.Dropout):
    """On a CPU, drawing the mask can cost more than the layer after it, so each draw here serves 8 values."""

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or not self.p:
            return input
        if input.device.type != "cpu":
            return super().forward(input)
        dropped = min(round(256 * self.p), 255)
        draws = torch.empty(input.numel() // 8 + 1, dtype=torch.int64).random_(-(2**63), None)
        kept = draws.view(torch.uint8)[: input.numel()].view(input.shape) >= dropped
        return input * kept.to(input.dtype).mul_(256 / (256 - dropped))


def quicken_dropout(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if type(module) is nn.Dropout:
            model.set_submodule(name, Dropout(module.p).train(module.training))


class Standardize(nn.Module):
    """Give each dimension zero mean and unit variance. A few of an encoder's dimensions dwarf the rest."""

    mean: Tensor
    scale: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("scale", torch.ones(size))

    def fit(self, sample: Tensor) -> None:
        deviation = sample.std(dim=0, correction=0)
        self.mean.copy_(sample.mean(dim=0))
        self.scale.copy_(1 / deviation.clamp(min=0.1 * deviation.mean().item() + 1e-3))

    def forward(self, values: Tensor) -> Tensor:
        return torch.addcmul(-self.mean * self.scale, values, self.scale)


class SpanEmbedder(nn.Module):
    """Project a span's pooled layers, and add the maximum of its projected tokens, which finds telling words."""

    def __init__(self, spec: Spec, width: int, dropout: float) -> None:
        super().__init__()
        self.standardize_vectors = Standardize(spec.vector_size)
        self.project_vectors = nn.Sequential(Dropout(dropout), nn.Linear(spec.vector_size, width))
        if spec.token_layer is not None:
            self.standardize_tokens = Standardize(spec.hidden_size)
            self.project_tokens = nn.Linear(spec.hidden_size, width)

    def fit(self, sample: Spans) -> None:
        self.standardize_vectors.fit(sample.vectors)
        if sample.tokens is not None:
            self.standardize_tokens.fit(sample.tokens)

    def forward(self, spans: Spans) -> Tensor:
        embedded = self.project_vectors(self.standardize_vectors(spans.vectors))  # (spans, width)
        if spans.tokens is None:
            return embedded
        tokens = self.standardize_tokens(spans.tokens)  # (tokens, hidden)
        return embedded + projected_maximum(tokens, self.project_tokens, spans.token_spans, len(embedded))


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
