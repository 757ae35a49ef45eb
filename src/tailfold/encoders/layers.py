"""Run a range of an encoder's layers. The trunk and the trainable top are both such ranges."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.compute.devices import best_device, to_device
from tailfold.data.ragged import Ragged
from tailfold.encoders.ops import Grid
from tailfold.encoders.packed import can_pack, embed, packed_states
from tailfold.encoders.windows import ID, window_lengths
from tailfold.errors import TailfoldError


class LayerRange(nn.Module):
    """The layers above `bottom`, up to `top`. With no `bottom`, it starts from the token ids.

    Unless its tokens can be packed, the encoder's own forward pass runs over a shortened stack, so that its masks
    and position biases stay its own.
    """

    def __init__(self, encoder: Any, bottom: int | None, top: int, wanted: list[int]) -> None:
        super().__init__()
        self.encoder, self.bottom, self.wanted = encoder, bottom, wanted
        self.count = encoder.config.num_hidden_layers
        self.padding = encoder.config.pad_token_id or 0
        self.stack = _find_stack(encoder, self.count)
        if getattr(encoder, "pooler", None) is not None:
            encoder.pooler = None
        if self.stack is None:
            if bottom is not None:
                raise TailfoldError(
                    f"{encoder.name_or_path} shares weights between layers. Set trainable_layers to 0 or all."
                )
            return
        layers = encoder.get_submodule(self.stack)
        # One layer stays even for the embeddings alone, since they are read as its input.
        del layers[max(top, 1) :]
        del layers[: bottom or 0]
        if bottom is not None:
            encoder.requires_grad_(False)
            layers.requires_grad_(True)
            if top == self.count and hasattr(encoder, "final_norm"):
                encoder.final_norm.requires_grad_(True)

    def forward(self, table: np.ndarray, below: Tensor | None) -> dict[int, Tensor]:
        """The wanted layers' states for every token of `table`, each (tokens, hidden), given those at `bottom`."""
        windows = Ragged(window_lengths(table))
        groups = list(_groups(windows.counts, self.training))
        if can_pack(self.encoder.config):
            run, batches = self._packed, list(_packs(groups, windows.counts))
        else:
            run, batches = self._padded, [[group] for group in groups]
        order, parts = [windows.items(np.concatenate(batch)) for batch in batches], []
        for batch, tokens in zip(batches, order, strict=True):
            start = None if below is None else below.index_select(0, to_device(tokens))
            parts.append(run(table[tokens], [Grid(windows.counts[group]) for group in batch], start))
        restore = to_device(np.concatenate(order).argsort())
        return {
            layer: torch.cat([part[layer] for part in parts]).float().index_select(0, restore) for layer in self.wanted
        }

    def _packed(self, table: np.ndarray, grids: list[Grid], start: Tensor | None) -> dict[int, Tensor]:
        hidden = embed(self.encoder, _ids(table), grids, self.padding) if start is None else start
        states = enumerate(packed_states(self.encoder, hidden, grids), self.bottom or 0)
        return {layer: state for layer, state in states if layer in self.wanted}

    def _padded(self, table: np.ndarray, grids: list[Grid], start: Tensor | None) -> dict[int, Tensor]:
        (grid,) = grids
        states = self._run(grid.pad(_ids(table), self.padding), grid.mask, None if start is None else grid.pad(start))
        return {layer: grid.unpad(states[layer]) for layer in self.wanted}

    def _run(self, ids: Tensor, mask: Tensor, start: Tensor | None) -> dict[int, Tensor]:
        if self.stack is None:
            output = self.encoder(input_ids=ids, attention_mask=mask.long(), output_hidden_states=True)
            return dict(enumerate(output.hidden_states))
        states: list[Tensor] = []

        def enter(_layer: nn.Module, inputs: tuple[Any, ...]) -> tuple[Any, ...]:
            states.append(inputs[0] if start is None else start)
            return (states[0], *inputs[1:])

        def leave(_layer: nn.Module, _inputs: Any, output: Any) -> None:
            states.append(output[0] if isinstance(output, tuple) else output)

        layers = self.encoder.get_submodule(self.stack)
        hooks = [layers[0].register_forward_pre_hook(enter)]
        hooks += [layer.register_forward_hook(leave) for layer in layers]
        try:
            output = self.encoder(input_ids=ids, attention_mask=mask.long())
        finally:
            for hook in hooks:
                hook.remove()
        by_layer = dict(enumerate(states, self.bottom or 0))
        if self.count in by_layer:
            by_layer[self.count] = output.last_hidden_state  # with the final norm, where there is one
        return by_layer


def _ids(table: np.ndarray) -> Tensor:
    return to_device(table[:, ID].astype(np.int64))


def _find_stack(encoder: nn.Module, count: int) -> str | None:
    modules = encoder.named_modules()
    return next((name for name, part in modules if isinstance(part, nn.ModuleList) and len(part) == count), None)


def _groups(lengths: np.ndarray, training: bool) -> Iterator[np.ndarray]:
    """The windows that are padded to one length."""
    if training:
        yield np.arange(len(lengths))
        return
    # On a CPU only windows of one length go together. No time goes on padding, and mixed precision rounds a
    # text the same way whatever it is batched with.
    buckets = -(-lengths // (1 if best_device().type == "cpu" else 16))
    for bucket in np.unique(buckets):
        members = np.flatnonzero(buckets == bucket)
        size = max(1, _token_budget() // lengths[members].max())
        yield from (members[start : start + size] for start in range(0, len(members), size))


def _packs(groups: list[np.ndarray], lengths: np.ndarray) -> Iterator[list[np.ndarray]]:
    """Small groups share a pass, since a matrix product over few tokens waits on its weights."""
    pack: list[np.ndarray] = []
    tokens = 0
    for group in groups:
        if pack and tokens + lengths[group].sum() > _token_budget():
            yield pack
            pack, tokens = [], 0
        pack.append(group)
        tokens += lengths[group].sum()
    yield pack


def _token_budget() -> int:
    return 1024 if best_device().type == "cpu" else 32768
