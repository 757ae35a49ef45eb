"""The neural member: one network for each fold."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np
import torch

from tailfold.compute.files import Arrays
from tailfold.config.schema import Neural
from tailfold.data.dataset import Dataset
from tailfold.data.split import Split
from tailfold.data.task import Task
from tailfold.encoders.features import Features
from tailfold.encoders.spec import Spec
from tailfold.errors import TailfoldError
from tailfold.members.base import Fit, FoldScores, Job, Predictor
from tailfold.members.neural.loop import fit, validation_scores
from tailfold.members.neural.network import Network


@dataclass
class NeuralMember:
    task: Task
    recipe: Neural
    view: str
    spec: Spec

    uses_encoder: ClassVar[bool] = True
    learns: ClassVar[bool] = True
    takes_joined_rows: ClassVar[bool] = True

    @property
    def needs(self) -> Literal["light", "heavy"]:
        return "heavy" if self.spec.fine_tunes else "light"

    def plan(self, split: Split) -> list[list[int]]:
        return [[fold] for fold in range(len(split.folds))]

    def disk_bytes(self) -> int:
        return sum(tensor.nbytes for tensor in self._network().learnt_state().values())

    def fit(self, job: Job, features: Any, report: Callable[..., None]) -> Fit:
        (fold,), reported = job.folds, 0.0
        train = job.training_rows(job.split.folds[fold]["train"])
        validate, test = (job.split.rows(fold, role) for role in ("validate", "test"))
        targets = job.dataset.take(validate).targets

        def seldom(*news: Any) -> None:
            """At most two reports a second, since they may have far to go."""
            nonlocal reported
            if time.monotonic() - reported > 0.5:
                reported = time.monotonic()
                report(*news)

        def monitor(network: Network) -> dict[str, float]:
            return validation_scores(network.predict(features, validate), targets)

        with torch.random.fork_rng(devices=[]):  # the caller's own random numbers go on as they were
            torch.manual_seed(job.seed)
            network = Network(self.task, self.recipe, self.spec)
            # A head over a frozen trunk is quick enough to start again.
            checkpoint = job.checkpoint if self.spec.fine_tunes else None
            examples = job.dataset.take(train).examples
            curve, kept = fit(network, self.recipe, features, train, examples, monitor, seldom, checkpoint)
        scores = FoldScores(validate, network.predict(features, validate), network.predict(features, test))
        if np.isnan(scores.validation).any() or np.isnan(scores.test).any():
            raise TailfoldError("the predictions became nan in the last step. Lower the learning rates.")
        return Fit(
            {name: value.cpu().numpy() for name, value in network.learnt_state().items()}, {fold: scores}, curve, kept
        )

    def load(self, models: Sequence[Callable[[], Arrays]]) -> Predictor:
        # Heads are small enough to keep. Fine-tuned folds take turns in one network, to bound the memory.
        networks = [_restore(self._network(), read) for read in models[: 1 if self.spec.fine_tunes else None]]

        def predict(dataset: Dataset, features: Features) -> Iterator[np.ndarray]:
            first, rows = networks[0], np.arange(len(features))
            if len(networks) == len(models):
                yield from first.predict_with([network.head for network in networks], features, rows)
            else:
                yield from (_restore(first, read).predict(features, rows) for read in models)

        return predict

    def _network(self) -> Network:
        with torch.random.fork_rng(devices=[]):
            return Network(self.task, self.recipe, self.spec).eval()


def _restore(network: Network, read: Callable[[], Arrays]) -> Network:
    network.restore({name: torch.tensor(array) for name, array in read().items()})
    return network
