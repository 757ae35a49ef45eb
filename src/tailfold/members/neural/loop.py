"""The training loop: epochs of length-grouped batches, stopped early on the validation rows."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch

from tailfold.config.schema import Neural
from tailfold.data.dataset import Example
from tailfold.data.task import precision_recall_f1, ratio
from tailfold.encoders.features import Features
from tailfold.errors import TailfoldError
from tailfold.members.neural.checkpoint import Epoch, History, resume, save_checkpoint
from tailfold.members.neural.network import Network
from tailfold.members.neural.stepper import Stepper

# Hears the share of the steps that are done, and the curve so far.
Report = Callable[[float, list[Epoch]], None]


def fit(
    network: Network,
    recipe: Neural,
    features: Features,
    rows: np.ndarray,
    examples: Sequence[Example],
    monitor: Callable[[Network], Epoch],
    report: Report,
    checkpoint: Path | None = None,
) -> tuple[list[Epoch], int]:
    """Train on `rows`, whose examples are `examples`. Return the curve, and the epoch whose weights are kept."""
    random = np.random.default_rng(torch.initial_seed())
    with torch.no_grad():
        sample = _sample(features, rows, random, 16384)
        objective = network.head.prepare(lambda: network.eval().read(features.take(sample)), examples)
    # Small tables need small batches to get enough steps.
    batch_size = int(np.clip(len(rows) // 100, 8, 128)) if recipe.batch_size == "auto" else recipe.batch_size
    planned = recipe.epochs * math.ceil(len(rows) / batch_size)
    steps = min(planned, recipe.max_steps or planned)
    stepper = Stepper(network, recipe, steps, lambda batch: objective(network(features.take(rows[batch])), batch))
    history = resume(checkpoint, stepper, random) if checkpoint else History()
    curve = history.curve

    while stepper.step < steps:
        network.train()
        batches, losses = length_grouped_batches(features.sizes[rows].sum(axis=1), batch_size, random), []
        for batch in batches[: steps - stepper.step]:
            losses.append(stepper(batch))
            report(stepper.step / steps, curve)
        epoch, mean_loss = len(curve) + 1, torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise TailfoldError(f"the loss became {mean_loss} in epoch {epoch}. Lower the learning rates.")
        curve.append({"epoch": epoch, "loss": mean_loss, **monitor(network)})
        if recipe.patience is not None:
            scores = [each[f"validation_{recipe.monitor}"] for each in curve]
            # A tie goes to the later epoch: F1 can sit at zero while a model warms up.
            if scores[-1] == max(scores):
                history.kept_epoch = epoch
                history.kept_state = {
                    name: value.to("cpu", copy=True) for name, value in network.learnt_state().items()
                }
            elif epoch - history.kept_epoch >= recipe.patience:
                break
        if checkpoint and stepper.step < steps:
            save_checkpoint(checkpoint, stepper, history, random)
    if history.kept_state:
        network.restore(history.kept_state)
    return curve, history.kept_epoch or len(curve)


def validation_scores(probabilities: np.ndarray, targets: np.ndarray) -> Epoch:
    """Means over the columns that have a positive. F1 is taken at 0.5."""
    from sklearn.metrics import average_precision_score

    present = targets.any(axis=0)
    probabilities, targets = np.nan_to_num(probabilities[:, present]), targets[:, present]
    decisions = probabilities >= 0.5
    f1 = precision_recall_f1((decisions & targets).sum(0), decisions.sum(0), targets.sum(0))["f1"]
    precision = sum(map(average_precision_score, targets.T, probabilities.T))
    return {
        "validation_average_precision": float(ratio(precision, present.sum())),
        "validation_f1": float(ratio(f1.sum(), present.sum())),
    }


def length_grouped_batches(lengths: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Shuffle, then sort within runs of 20 batches: little padding, and still random enough."""
    shuffled = random.permutation(len(lengths))
    runs = np.split(shuffled, range(20 * size, len(lengths), 20 * size))
    order = np.concatenate([run[np.argsort(lengths[run], kind="stable")] for run in runs])
    batches = np.split(order, range(size, len(order), size))
    return [batches[index] for index in random.permutation(len(batches))]


def _sample(features: Features, rows: np.ndarray, random: np.random.Generator, budget: int) -> np.ndarray:
    """Enough random rows to measure the features' spread."""
    shuffled = random.permutation(rows)[:4096]
    return shuffled[: np.searchsorted(features.sizes[shuffled].sum(axis=1).cumsum(), budget) + 1]
