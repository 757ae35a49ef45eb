"""Run a range of an encoder's layers. The trunk and the trainable top are both such ranges."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tailfold.devices import best_device
from tailfold.encoding.windows import ID, window_lengths
from tailfold.errors import TailfoldError
from tailfold.ragged import Ragged


class LayerRange(nn.Module):
    """The layers above `bottom`, up to `top`. With no `bottom`, it starts from the token ids.

    The encoder's own forward pass runs over a shortened stack, so its masks and position biases stay its own.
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
        device = best_device()
        windows = Ragged(window_lengths(table))
        order, parts = [], []
        for batch in _batches(windows.counts, self.training):
            tokens = windows.items(batch)
            lengths = windows.counts[batch]
            mask = torch.from_numpy(np.arange(lengths.max()) < lengths[:, None]).to(device)  # (windows, length)
            ids = torch.full(mask.shape, self.padding, device=device)
            ids[mask] = torch.from_numpy(table[tokens, ID]).long().to(device)
            start = None
            if below is not None:
                start = below.new_zeros(*mask.shape, below.shape[1])
                start[mask] = below[tokens]
            states = self._run(ids, mask, start)
            parts.append([states[layer][mask].float() for layer in self.wanted])
            order.append(tokens)
        restore = np.concatenate(order).argsort()
        return {layer: torch.cat([part[i] for part in parts])[restore] for i, layer in enumerate(self.wanted)}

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


def _find_stack(encoder: nn.Module, count: int) -> str | None:
    modules = encoder.named_modules()
    return next((name for name, part in modules if isinstance(part, nn.ModuleList) and len(part) == count), None)


def _batches(lengths: np.ndarray, training: bool) -> Iterator[np.ndarray]:
    if training:
        yield np.arange(len(lengths))
        return
    # On a CPU only windows of one length run together. No time goes on padding, and mixed precision rounds a
    # text the same way whatever it is batched with.
    step, budget = (1, 2048) if best_device().type == "cpu" else (16, 32768)
    buckets = -(-lengths // step)
    for bucket in np.unique(buckets):
        members = np.flatnonzero(buckets == bucket)
        size = max(1, budget // lengths[members].max())
        yield from (members[start : start + size] for start in range(0, len(members), size))
