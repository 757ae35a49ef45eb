"""One optimizer step: AdamW with warm-up and polynomial decay, over a batch that is split if it must be."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from tailfold.compute.devices import best_device
from tailfold.config.schema import Neural
from tailfold.errors import TailfoldError
from tailfold.members.neural.network import Network


class Stepper:
    def __init__(self, network: Network, recipe: Neural, steps: int, loss: Callable[[np.ndarray], Tensor]) -> None:
        self.network, self.recipe, self.steps, self.loss = network, recipe, steps, loss
        self.optimizer = _optimizer(network, recipe)
        self.scaler = torch.amp.GradScaler(best_device().type, enabled=network.precision == "fp16")
        self.step = 0
        self.parts = 1  # into which a batch is split

    def __call__(self, batch: np.ndarray) -> Tensor:
        loss = self.backward(batch)
        if self.network.top:
            self.scaler.unscale_(self.optimizer)
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1.0)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * rate_factor(self.step, self.steps, self.recipe)
        self.scaler.step(self.optimizer)
        self.scaler.update()
        self.step += 1
        return loss

    def backward(self, batch: np.ndarray) -> Tensor:
        """Every loss is a mean over examples, so parts weighted by their size give the whole batch's gradient."""
        while True:
            self.optimizer.zero_grad()
            parts = np.array_split(batch, min(self.parts, len(batch)))
            try:
                return torch.stack([self._add_gradient(part, len(part) / len(batch)) for part in parts]).sum()
            except torch.OutOfMemoryError:
                if self.parts >= len(batch):
                    raise TailfoldError(
                        "one example does not fit in the GPU's memory. Lower max_tokens or trainable_layers."
                    ) from None
            self.parts *= 2

    def _add_gradient(self, part: np.ndarray, share: float) -> Tensor:
        loss = self.loss(part) * share
        self.scaler.scale(loss).backward()
        return loss.detach()


def rate_factor(step: int, steps: int, recipe: Neural) -> float:
    """Linear warm-up, then polynomial decay. A `warmup` below 1 is a share of the steps."""
    warmup = round(recipe.warmup * steps if recipe.warmup < 1 else recipe.warmup)
    if step < warmup:
        return (step + 1) / warmup
    return (1 - (step - warmup) / max(steps - warmup, 1)) ** recipe.decay_power


def _optimizer(network: Network, recipe: Neural) -> torch.optim.Optimizer:
    groups = []
    for part, rate in ((network.head, recipe.learning_rate), (network.top, recipe.encoder_learning_rate)):
        trainable = [p for p in part.parameters() if p.requires_grad] if part else []
        for decays in (True, False):  # biases and norms do not decay
            if parameters := [p for p in trainable if (p.ndim > 1) == decays]:
                groups.append({"params": parameters, "peak": rate, "weight_decay": recipe.weight_decay * decays})
    return torch.optim.AdamW(groups, fused=True)
