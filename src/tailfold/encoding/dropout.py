"""A quicker dropout, for the heads and for the encoder layers that train."""

import torch
from torch import Tensor, nn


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
