"""Start a stage from the command line that DVC runs."""

import importlib
import os
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tailfold.errors import TailfoldError, choices, short_errors
from tailfold.pipeline.stage import Paths
from tailfold.settings.params import load_params


def launch(stage: str, dataset: str | None = None) -> None:
    if "DVC_STAGE" in os.environ:
        threading.Thread(target=_end_with_dvc, daemon=True).start()
    with short_errors():
        # Every stage checks every section, so a slip in a late one fails before any long work.
        params = load_params(Path("params.yaml"))
        run = importlib.import_module(f"tailfold.pipeline.{stage}").run
        if dataset is None:
            run(params)
        elif dataset in params.datasets:
            run(Paths(dataset), getattr(params.datasets[dataset], stage))
        else:
            raise TailfoldError(f"'{dataset}' is not an active dataset. {choices(dataset, params.datasets)}")


def _end_with_dvc() -> None:
    """A stage that outlived a killed DVC would write over the next run's outputs."""
    with suppress(psutil.NoSuchProcess):
        # Some shells stay between DVC and the stage.
        dvc = next(parent for parent in psutil.Process().parents() if not parent.name().endswith("sh"))
        while dvc.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
