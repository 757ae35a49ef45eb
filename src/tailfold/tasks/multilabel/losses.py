"""PAI's five losses: BCE, focal, class-balanced (CB), CB-NTR and distribution-balanced (DB)."""

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


def bce(logits: Tensor, targets: Tensor) -> Tensor:
    return binary_cross_entropy_with_logits(logits, targets, reduction="none")


def focal(logits: Tensor, targets: Tensor) -> Tensor:
    entropy = bce(logits, targets)
    return 0.5 * (1 - torch.exp(-entropy)) ** 2 * entropy


class BalancedLoss:
    """One of the five, as a mean over rows and labels. Label counts come from the training rows alone."""

    def __init__(self, name: str, training_targets: Tensor, beta: float) -> None:
        self.per_decision = {"bce": bce, "focal": focal, "cb": self.cb, "cb_ntr": self.cb_ntr, "db": self.db}[name]
        rows = len(training_targets)
        # A label with no positive or no negative counts as having one, which keeps every term finite.
        self.positives = training_targets.sum(dim=0).clamp(min=1)
        negatives = (rows - training_targets.sum(dim=0)).clamp(min=1)
        self.class_weights = 1 / (1 - beta**self.positives)
        self.bias = -0.05 * torch.log(negatives / self.positives)

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.per_decision(logits, targets).mean()

    def cb(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.class_weights * focal(logits, targets)

    def cb_ntr(self, logits: Tensor, targets: Tensor) -> Tensor:
        return self.class_weights * self.negative_tolerant(logits, targets)

    def db(self, logits: Tensor, targets: Tensor) -> Tensor:
        # A row with no label divides by zero, and the sigmoid takes that to its limit of 1.
        rho = (1 / self.positives) / (targets / self.positives).sum(dim=1, keepdim=True)
        return (0.1 + torch.sigmoid(10 * (rho - 0.9))) * self.negative_tolerant(logits, targets)

    def negative_tolerant(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Focal loss with NTR: a negative's logit is doubled and its weight halved."""
        scale = 2 - targets
        return focal(scale * (logits + self.bias), targets) / scale
