"""One training job: one member on one fold. It needs neither DVC nor MLflow, and can run in any process."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from tailfold.encoding.features import Features
from tailfold.encoding.spec import Spec
from tailfold.errors import TailfoldError
from tailfold.examples import Example
from tailfold.files import write_arrays, write_json
from tailfold.heads.network import Network
from tailfold.sealed import sealing
from tailfold.settings.sections import Recipe
from tailfold.tasks import Task
from tailfold.training.checkpoint import Epoch
from tailfold.training.loop import Report, fit
from tailfold.training.monitor import Monitor


@dataclass
class Job:
    """It holds the gold of its training and validation rows, and never that of its test rows."""

    name: str
    task: Task
    recipe: Recipe
    spec: Spec
    seed: int
    features: Path
    rows: dict[str, np.ndarray]  # positions among the features, by role
    training: list[Example]
    validation_targets: np.ndarray
    folder: Path  # appears only once the job has finished


def run_job(job: Job, features: Features, report: Report) -> None:
    torch.manual_seed(job.seed)
    network = Network(job.task, job.recipe, job.spec)
    monitor = Monitor(features, job.rows["validate"], job.validation_targets)
    checkpoint = job.folder.with_suffix(".checkpoint")
    try:
        # A head over a frozen trunk is quick enough to start again.
        resumable = checkpoint if job.spec.fine_tunes else None
        curve, kept_epoch = fit(
            network, job.recipe, features, job.rows["train"], job.training, monitor, _seldom(report), resumable
        )
        probabilities = {role: network.predict(features, job.rows[role]) for role in ("validate", "test")}
        if any(np.isnan(part).any() for part in probabilities.values()):
            raise TailfoldError("the predictions became nan in the last step. Lower the learning rates.")
    except TailfoldError as error:
        raise TailfoldError(f"{job.name}: {error}") from None
    with sealing(job.folder) as folder:
        write_json(folder / "curve.json", {"kept_epoch": kept_epoch, "epochs": curve})
        write_arrays(folder / "probabilities.safetensors", probabilities)
        weights = {name: value.cpu().numpy() for name, value in network.learnt_state().items()}
        write_arrays(folder / "weights.safetensors", weights)
    checkpoint.unlink(missing_ok=True)


def _seldom(report: Report) -> Report:
    """Pass on at most two reports a second, since they may have far to go."""
    last = 0.0

    def limited(done: float, curve: list[Epoch]) -> None:
        nonlocal last
        if time.monotonic() - last > 0.5:
            last = time.monotonic()
            report(done, curve)

    return limited
