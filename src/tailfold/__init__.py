"""Train text models where the labels that matter are rare."""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tailfold.prediction.model import Model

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
