"""One member of a saved model: its networks, one for each fold."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.torch

from tailfold.encoding.features import Features
from tailfold.encoding.spec import Spec
from tailfold.heads.network import Network
from tailfold.prediction.manifest import StoredModel, check_weights, damaged
from tailfold.settings.sections import Recipe
from tailfold.tasks import Task


class Member:
    def __init__(self, folder: Path, models: list[StoredModel], task: Task, recipe: Recipe, spec: Spec) -> None:
        self.features = str(recipe.features)
        self.files = [check_weights(folder, model) for model in models]
        # Heads are small enough to keep. Fine-tuned folds take turns in one network, to bound the memory.
        self.takes_turns = spec.fine_tunes
        self.networks = [Network(task, recipe, spec).eval() for _ in self.files[: 1 if self.takes_turns else None]]
        for network, path in zip(self.networks, self.files, strict=False):
            _restore(network, path)

    def predict(self, features: Features) -> Iterator[np.ndarray]:
        first, rows = self.networks[0], np.arange(len(features))
        if not self.takes_turns:
            yield from first.predict_with([network.head for network in self.networks], features, rows)
            return
        for path in self.files:
            _restore(first, path)
            yield first.predict(features, rows)


def _restore(network: Network, path: Path) -> None:
    try:
        network.restore(safetensors.torch.load_file(path))
    except (ValueError, RuntimeError, safetensors.SafetensorError) as error:
        raise damaged(path) from error
