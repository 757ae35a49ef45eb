"""What a head reads, and the first layers that both tasks' heads share."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.encoding.dropout import Dropout
from tailfold.encoding.spec import Spec
from tailfold.heads.maximum import projected_maximum


@dataclass
class Spans:
    counts: np.ndarray  # (texts,) spans in each text
    vectors: Tensor  # (spans, vector size)
    tokens: Tensor | None  # (tokens, hidden), with a token layer
    token_spans: np.ndarray  # (tokens,)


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
