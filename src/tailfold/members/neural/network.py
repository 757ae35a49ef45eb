"""One model of an ensemble: a task's head, over whichever encoder layers train."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.compute.devices import autocast, best_device, resolve_precision, to_device
from tailfold.config.schema import Neural
from tailfold.data.task import Task
from tailfold.encoders.features import Features
from tailfold.encoders.layers import LayerRange
from tailfold.encoders.ops import pool_layers
from tailfold.encoders.spec import Spec
from tailfold.members.neural.head import Head, Output, Spans, quicken_dropout


class Network(nn.Module):
    def __init__(self, task: Task, recipe: Neural, spec: Spec) -> None:
        super().__init__()
        self.spec = spec
        self.precision = resolve_precision(recipe.precision)
        self.head: Head = task.head(recipe, spec)
        self.top = None
        if spec.fine_tunes:
            from tailfold.encoders.pretrained import load_encoder  # a frozen trunk's heads need no transformers

            read = {*spec.layers, spec.token_layer}
            wanted = sorted(layer for layer in read if layer is not None and not spec.is_frozen(layer))
            self.top = LayerRange(load_encoder(spec), spec.frozen_layers, spec.depth, wanted)
            quicken_dropout(self.top)
        self.to(best_device())

    def forward(self, features: Features) -> Output:
        spans = self.read(features)
        with autocast(self.precision):
            return self.head(spans)

    def read(self, features: Features) -> Spans:
        """Join what the trunk stored with what the trainable layers add."""
        spec = self.spec
        vectors, stored = to_device(features.vectors).float(), to_device(features.states).float()
        states: dict[Any, Tensor] = dict(zip(spec.stored_token_layers, stored.unbind(1), strict=True))
        if self.top is not None:
            with autocast(self.precision):
                states |= self.top(features.table, states.get(spec.frozen_layers))
            trained = [states[layer] for layer in spec.layers if not spec.is_frozen(layer)]
            vectors = torch.cat([vectors, *pool_layers(trained, spec.pooling, features)], dim=1)
        return Spans(features.spans.counts, vectors, states.get(spec.token_layer), features.token_spans())

    def predict(self, features: Features, rows: np.ndarray) -> np.ndarray:
        """Those rows' probabilities, as (units, columns)."""
        return self.eval().predict_with([self.head], features, rows)[0]

    @torch.no_grad()
    def predict_with(self, heads: Sequence[Head], features: Features, rows: np.ndarray) -> np.ndarray:
        """(heads, units, columns), from one reading of the features. Heads stay in full precision here, so that a
        prediction barely depends on its batch."""
        load = features.sizes[rows].sum(axis=1).cumsum()
        # On a CPU, a batch's projected tokens should stay in the cache until their maximum is taken.
        budget = 1024 if best_device().type == "cpu" and self.top is None else 8192
        # A batch is padded to its longest document, so one with very many clauses goes alone.
        long = features.spans.counts[rows] > 128
        batches = np.split(rows, np.flatnonzero((np.diff(load // budget) > 0) | long[1:] | long[:-1]) + 1)
        read = (self.read(features.take(batch)) for batch in batches)
        logits = [torch.stack([head(spans).logits for head in heads]) for spans in read]
        return torch.cat(logits, dim=1).sigmoid().cpu().numpy()

    def learnt_state(self) -> dict[str, Tensor]:
        """What training changes, which is all that a saved model has to hold."""
        trainable = {name for name, parameter in self.named_parameters() if parameter.requires_grad}
        state = self.state_dict()
        return {name: state[name] for name in state if name in trainable or name.startswith("head.")}

    def restore(self, state: dict[str, Tensor]) -> None:
        if state.keys() != self.learnt_state().keys():
            raise ValueError("the weights do not fit the network")
        self.load_state_dict(state, strict=False)
