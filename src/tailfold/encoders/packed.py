"""Run an encoder of BERT's shape over real tokens alone. Only attention has to know where a window ends."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tailfold.encoders.ops import Grid


def can_pack(config: Any) -> bool:
    shaped_like_bert = config.model_type in ("bert", "camembert", "mpnet", "roberta", "xlm-roberta")
    return shaped_like_bert and not getattr(config, "is_decoder", False)


def embed(encoder: Any, ids: Tensor, grids: Sequence[Grid], padding: int) -> Tensor:
    """(tokens, hidden). The grids share out the tokens."""
    parts = zip(grids, ids.split([grid.items for grid in grids]), strict=True)
    return _join([grid.unpad(encoder.embeddings(input_ids=grid.pad(own, padding))) for grid, own in parts])


def packed_states(encoder: Any, hidden: Tensor, grids: Sequence[Grid]) -> Iterator[Tensor]:
    """The first layer's input, which is `hidden`, and then each layer's output."""
    sizes, heads = [grid.items for grid in grids], encoder.config.num_attention_heads
    yield hidden
    biases = [_attention_bias(encoder, grid) for grid in grids]

    def attend(projections: Sequence[nn.Module], dropout: nn.Dropout, tokens: Tensor) -> Tensor:
        parts = zip(*(project(tokens).unflatten(1, (heads, -1)).split(sizes) for project in projections), strict=True)
        attended = []
        for grid, bias, own in zip(grids, biases, parts, strict=True):
            query, key, value = (grid.pad(part).transpose(1, 2) for part in own)  # (windows, heads, length, size)
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, bias, dropout.p * dropout.training)
            attended.append(grid.unpad(mixed.transpose(1, 2)).flatten(1))
        return _join(attended)

    for layer in encoder.encoder.layer:
        block = layer.attention
        if encoder.config.model_type == "mpnet":
            mixed = attend((block.attn.q, block.attn.k, block.attn.v), block.attn.dropout, hidden)
            hidden = block.LayerNorm(block.dropout(block.attn.o(mixed)) + hidden)
        else:
            mixed = attend((block.self.query, block.self.key, block.self.value), block.self.dropout, hidden)
            hidden = block.output(mixed, hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
        yield hidden


def _attention_bias(encoder: Any, grid: Grid) -> Tensor | None:
    keys = None if grid.is_full else grid.mask[:, None, None]
    if encoder.config.model_type != "mpnet":
        return keys
    by_distance = encoder.encoder.compute_position_bias(grid.mask[:1])  # (1, heads, length, length)
    return by_distance if keys is None else by_distance.masked_fill(~keys, -torch.inf)


def _join(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts) if len(parts) > 1 else parts[0]
