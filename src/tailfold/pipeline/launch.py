"""Start a stage from the command line that DVC runs."""

import importlib
from pathlib import Path

from tailfold.errors import TailfoldError, choices, short_errors
from tailfold.pipeline.stage import Paths
from tailfold.settings.params import load_params


def launch(stage: str, dataset: str | None = None) -> None:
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
