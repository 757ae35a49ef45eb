import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tailfold.tasks.multilabel.losses import BalancedLoss

NAMES = ["bce", "focal", "cb", "cb_ntr", "db"]


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def slow_loss(name, logits, targets, training, beta):
    counts = [sum(column) for column in zip(*training, strict=True)]
    total = 0
    for row_logits, row in zip(logits, targets, strict=True):
        for z, y, n in zip(row_logits, row, counts, strict=True):
            weight = 1
            if name in ("cb_ntr", "db"):
                z += -0.05 * math.log(len(training) / n - 1)
                z, weight = (z, 1) if y else (2 * z, 0.5)
            p = sigmoid(z if y else -z)
            loss = -math.log(p) * (1 if name == "bce" else 0.5 * (1 - p) ** 2)
            if name in ("cb", "cb_ntr"):
                weight /= 1 - beta**n
            if name == "db":
                rho = (1 / n) / sum(y_j / n_j for y_j, n_j in zip(row, counts, strict=True))
                weight *= 0.1 + sigmoid(10 * (rho - 0.9))
            total += weight * loss
    return total / (len(logits) * len(counts))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("bce", 0.693147), ("focal", 0.086643), ("cb", 0.456018), ("cb_ntr", 0.342013), ("db", 0.054004)],
)
def test_worked_values(name, expected):
    # Two of four rows have each label, so NTR's bias is 0, CB's weight 1 / 0.19 and DB's 0.1 + sigmoid(1).
    training = torch.tensor([[1.0, 0], [1, 0], [0, 1], [0, 1]])
    loss = BalancedLoss(name, training, beta=0.9)(torch.zeros(1, 2), training[:1])
    assert loss.item() == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("name", NAMES)
@given(seed=st.integers(0, 10**6), beta=st.sampled_from([0.9, 0.999]))
def test_equals_the_slow_version(name, seed, beta):
    torch.manual_seed(seed)
    training = torch.cat([torch.eye(4), (torch.rand(20, 4) < torch.rand(4)).float()]).double()
    logits, targets = 3 * torch.randn(4, 4).double(), (training[:4] + training[4:8]).clamp(max=1)
    expected = slow_loss(name, logits.tolist(), targets.tolist(), training.tolist(), beta)
    assert BalancedLoss(name, training, beta)(logits, targets).item() == pytest.approx(expected)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("training", [[[0.0, 0]] * 3, [[1.0, 0]] * 3, [[1.0, 1], [0, 0], [1, 0]]])
def test_finite_with_empty_rows_and_constant_labels(name, training):
    targets = torch.tensor(training)
    logits = torch.tensor([[200.0, -200], [-200, 200], [0, 0]], requires_grad=True)
    loss = BalancedLoss(name, targets, 0.9)(logits, targets)
    loss.backward()
    assert loss.isfinite() and logits.grad.isfinite().all()
