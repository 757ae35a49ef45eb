"""Start a stage from the command line that DVC runs."""

import gc
import os
import pkgutil
from pathlib import Path

import psutil

from tailfold import __version__
from tailfold.compute.files import code_digest, write_json
from tailfold.compute.runtime import exit_with
from tailfold.config.params import Params, load_params
from tailfold.errors import TailfoldError, choices, short_errors
from tailfold.pipeline.project import VERSION_FILE, Paths

# The module that has each stage. A stage imports only what it uses.
_MODULES = {
    "version": "launch",
    "fetch": "fetch",
    **dict.fromkeys(("prepare", "split", "augment"), "data_stages"),
    **dict.fromkeys(("encode", "train"), "training_stages"),
    **dict.fromkeys(("ensemble", "evaluate"), "result_stages"),
    "publish": "publish",
}


def launch(stage: str, dataset: str | None = None) -> None:
    if "DVC_STAGE" in os.environ:
        # A stage that outlived a killed DVC would write over the next run's outputs. A shell may lie between them.
        exit_with(next(parent.pid for parent in psutil.Process().parents() if not parent.name().endswith("sh")))
    gc.set_threshold(200_000)  # a stage builds millions of small objects, and few cycles
    with short_errors():
        # Every stage checks every section, so a slip in a late one fails before any long work.
        params = load_params(Path("params.yaml"))
        run = pkgutil.resolve_name(f"tailfold.pipeline.{_MODULES[stage]}:run_{stage}")
        if dataset is None:
            run(params)
        elif dataset in params.datasets:
            run(Paths(dataset), params.datasets[dataset])
        else:
            raise TailfoldError(f"'{dataset}' is not an active dataset. {choices(dataset, params.datasets)}")


def run_version(params: Params) -> None:
    """Record which tailfold is installed. In a project made by `tailfold init`, every stage depends on this."""
    # The split follows the views in use, which an older project's dvc.yaml does not watch.
    views = {name: own.views for name, own in params.datasets.items() if len(own.prepare.view_names) > 1}
    write_json(Path(VERSION_FILE), {"version": __version__, "code": code_digest("**/*.py"), "views": views})
