"""Train text models where the labels that matter are rare."""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tailfold.api import fit
    from tailfold.estimator import Classifier
    from tailfold.prediction.model import Model

__all__ = ["Classifier", "Model", "fit", "load"]
__version__ = "0.1.0"

# The libraries read these when they are imported, so they are set before anything else.
for _switch in (
    "DVC_NO_ANALYTICS",
    "HF_HUB_DISABLE_TELEMETRY",
    "HF_HUB_DISABLE_UPDATE_CHECK",
    "MLFLOW_DISABLE_TELEMETRY",
):
    os.environ.setdefault(_switch, "true")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")


def load(path: str | os.PathLike[str]) -> "Model":
    """Open a saved model folder, such as `outputs/DATASET/model`."""
    from tailfold.prediction.model import Model

    return Model(path)


def __getattr__(name: str) -> Any:
    """These take a second to import, so each waits until it is used."""
    modules = {"fit": "api", "Classifier": "estimator", "Model": "prediction.model"}
    if name not in modules:
        raise AttributeError(f"module 'tailfold' has no attribute '{name}'")
    return getattr(importlib.import_module(f"tailfold.{modules[name]}"), name)
