"""The frozen part of an encoder. Training and prediction both get their features here."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.compute.devices import DTYPES, autocast, best_device, resolve_precision
from tailfold.data.dataset import Segments
from tailfold.encoders.features import Features, concatenate
from tailfold.encoders.layers import LayerRange
from tailfold.encoders.ops import pool_layers
from tailfold.encoders.pretrained import load_encoder, load_tokenizer
from tailfold.encoders.spec import Spec
from tailfold.encoders.windows import SPAN, Windower

_HALF_MAX = float(np.finfo(np.float16).max)


class Trunk:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.precision = resolve_precision(spec.precision)
        self.pooled_layers = [layer for layer in spec.layers if spec.is_frozen(layer)]
        self.layers = None
        if spec.frozen_layers is not None:
            wanted = sorted({*self.pooled_layers, *spec.stored_token_layers})
            self.layers = LayerRange(load_encoder(spec), None, spec.frozen_layers, wanted)
            self.layers.to(best_device()).eval()
            # Cast once here, or autocast does it in every batch. Norms and residual sums stay in fp32.
            for module in self.layers.modules():
                if isinstance(module, nn.Linear):
                    module.to(DTYPES[self.precision])

    @cached_property
    def windower(self) -> Windower:
        return load_windower(self.spec)

    def encode(self, texts: Sequence[Segments]) -> Features:
        tables = self.windower(texts)
        groups = list(shards(tables))
        parts = [self.encode_tables([tables[row] for row in rows]) for rows in groups]
        return concatenate(parts).take(np.concatenate(groups).argsort())

    @torch.inference_mode()
    def encode_tables(self, tables: Sequence[np.ndarray]) -> Features:
        spec, table = self.spec, np.concatenate(tables)
        sizes = np.array([(part[:, SPAN].max() + 1, len(part)) for part in tables])
        empty = np.zeros((len(table), 0, spec.hidden_size), np.float16)
        features = Features(sizes, np.zeros((sizes[:, 0].sum(), 0), np.float16), table, empty)
        if self.layers is not None:
            with autocast(self.precision):
                states = self.layers(table, None)
            if self.pooled_layers:
                pooled = pool_layers([states[layer] for layer in self.pooled_layers], spec.pooling, features)
                features.vectors = _half(torch.cat(pooled, dim=1))
            if spec.stored_token_layers:
                features.states = _half(torch.stack([states[layer] for layer in spec.stored_token_layers], 1))
        if spec.fine_tunes or spec.token_layer is not None:
            return features
        return Features(sizes * [1, 0], features.vectors, table[:0], empty[:0])


def load_windower(spec: Spec) -> Windower:
    return Windower(load_tokenizer(spec), spec.max_tokens, spec.pools_segments)


def shards(tables: Sequence[np.ndarray]) -> Iterator[list[int]]:
    """Group tokenized texts by length.

    Where a shard ends depends on its own texts alone. So a resumed run makes the same shards of what is left,
    and rounds as an unbroken run does.
    """
    budget = 8192 if best_device().type == "cpu" else 65536
    shard, tokens = [], 0
    for row in sorted(range(len(tables)), key=lambda row: -len(tables[row])):
        shard.append(row)
        tokens += len(tables[row])
        if tokens >= budget:
            yield shard
            shard, tokens = [], 0
    if shard:
        yield shard


def _half(tensor: Tensor) -> np.ndarray:
    return tensor.clamp(-_HALF_MAX, _HALF_MAX).half().cpu().numpy()
