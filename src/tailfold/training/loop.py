"""The training loop: AdamW with warm-up and polynomial decay, stopped early on the validation rows."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch

from tailfold.devices import best_device
from tailfold.encoding.features import Features
from tailfold.errors import TailfoldError
from tailfold.examples import Example
from tailfold.heads.network import Network
from tailfold.settings.sections import Recipe
from tailfold.training.monitor import Monitor

Epoch = dict[str, float]


def fit(
    network: Network,
    recipe: Recipe,
    features: Features,
    rows: np.ndarray,
    examples: Sequence[Example],
    monitor: Monitor,
    report: Callable[[float, Epoch | None], None],
) -> tuple[list[Epoch], int]:
    """Train on `rows`, whose examples are `examples`. Return the curve, and the epoch whose weights are kept.

    `report` hears the share of the steps that are done, and each finished epoch.
    """
    random = np.random.default_rng(torch.initial_seed())
    with torch.no_grad():
        sample = _sample(features, rows, random, 16384)
        objective = network.head.prepare(network.eval().read(features.take(sample)), examples)
    # Small tables need small batches to get enough steps.
    batch_size = int(np.clip(len(rows) // 100, 8, 128)) if recipe.batch_size == "auto" else recipe.batch_size
    planned = recipe.epochs * math.ceil(len(rows) / batch_size)
    steps = min(planned, recipe.max_steps or planned)
    optimizer = _optimizer(network, recipe)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: rate_factor(step, steps, recipe))
    scaler = torch.amp.GradScaler(best_device().type, enabled=network.precision == "fp16")

    curve: list[Epoch] = []
    step, kept_epoch, kept_score, kept_state = 0, 0, -math.inf, {}
    while step < steps:
        network.train()
        losses = []
        for batch in length_grouped_batches(features.sizes[rows].sum(axis=1), batch_size, random)[: steps - step]:
            loss = objective(network(features.take(rows[batch])), batch)
            scaler.scale(loss).backward()
            if network.top:
                scaler.unscale_(optimizer)
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            optimizer.zero_grad()
            schedule.step()
            losses.append(loss.detach())
            step += 1
            report(step / steps, None)
        epoch, mean_loss = len(curve) + 1, torch.stack(losses).mean().item()
        if not math.isfinite(mean_loss):
            raise TailfoldError(f"the loss became {mean_loss} in epoch {epoch}. Lower the learning rates.")
        scores = monitor(network)
        curve.append({"epoch": epoch, "loss": mean_loss, **scores})
        report(step / steps, curve[-1])
        if recipe.patience is None:
            continue
        # A tie goes to the later epoch: F1 can sit at zero while a model warms up.
        if (score := scores[f"validation_{recipe.monitor}"]) >= kept_score:
            kept_epoch, kept_score = epoch, score
            kept_state = {name: value.to("cpu", copy=True) for name, value in network.learnt_state().items()}
        elif epoch - kept_epoch >= recipe.patience:
            break
    if kept_state:
        network.restore(kept_state)
    return curve, kept_epoch or len(curve)


def rate_factor(step: int, steps: int, recipe: Recipe) -> float:
    """Linear warm-up, then polynomial decay. A `warmup` below 1 is a share of the steps."""
    warmup = round(recipe.warmup * steps if recipe.warmup < 1 else recipe.warmup)
    if step < warmup:
        return (step + 1) / warmup
    return (1 - (step - warmup) / max(steps - warmup, 1)) ** recipe.decay_power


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


def _optimizer(network: Network, recipe: Recipe) -> torch.optim.Optimizer:
    groups = []
    for part, rate in ((network.head, recipe.learning_rate), (network.top, recipe.encoder_learning_rate)):
        trainable = [p for p in part.parameters() if p.requires_grad] if part else []
        for decays in (True, False):  # biases and norms do not decay
            if parameters := [p for p in trainable if (p.ndim > 1) == decays]:
                groups.append({"params": parameters, "lr": rate, "weight_decay": recipe.weight_decay * decays})
    return torch.optim.AdamW(groups, fused=True)
