"""One training job: one member on one fold. It needs neither DVC nor MLflow, and can run in any process."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy
import safetensors.torch
import torch

from tailfold.encoding.features import map_features
from tailfold.encoding.spec import Spec
from tailfold.errors import TailfoldError
from tailfold.examples import Example
from tailfold.files import atomic, write_json
from tailfold.heads.network import Network
from tailfold.settings.sections import Recipe
from tailfold.tasks import Task
from tailfold.training.loop import Epoch, fit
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


def run_job(job: Job, report: Callable[[float, Epoch | None], None]) -> None:
    torch.manual_seed(job.seed)
    features = map_features(job.features)
    network = Network(job.task, job.recipe, job.spec)
    monitor = Monitor(features, job.rows["validate"], job.validation_targets)
    try:
        curve, kept_epoch = fit(network, job.recipe, features, job.rows["train"], job.training, monitor, report)
    except TailfoldError as error:
        raise TailfoldError(f"{job.name}: {error}") from None
    probabilities = {role: network.predict(features, job.rows[role]) for role in ("validate", "test")}
    with atomic(job.folder) as folder:
        write_json(folder / "curve.json", {"kept_epoch": kept_epoch, "epochs": curve})
        safetensors.numpy.save_file(probabilities, folder / "probabilities.safetensors")
        safetensors.torch.save_file(network.learnt_state(), folder / "weights.safetensors")
