"""The only module that imports MLflow."""

import logging
import os
import re
import shutil
import socket
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import mlflow
import psutil
from filelock import FileLock
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema
from mlflow.types.schema import Array, Map, Object, Property
from sqlalchemy import make_url
from sqlalchemy.exc import SQLAlchemyError

from tailfold.compute.files import PACKAGE, atomic, digest
from tailfold.config.params import flatten
from tailfold.errors import TailfoldError
from tailfold.pipeline.project import MLFLOW_STORE

_SERVING_NEEDS = ["numpy", "pandas", "psutil", "pydantic", "safetensors", "scipy", "tqdm"]
_ENCODER_NEEDS = ["torch", "transformers"]

logging.getLogger("mlflow").setLevel(logging.ERROR)
logging.getLogger("alembic").setLevel(logging.ERROR)
# MLflow's own default waits for minutes on a server that is down.
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "2")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")


@contextmanager
def open_tracker(root: Path) -> Iterator["Tracker"]:
    try:
        yield Tracker(root)
    except MlflowException as error:
        cause = re.sub(r"//[^/@\s]+@", "//", error.message.splitlines()[0])[:300]  # without credentials
        raise TailfoldError(f"MLflow failed: {cause}\nCheck MLFLOW_TRACKING_URI, and run again to publish.") from error
    except SQLAlchemyError as error:
        raise TailfoldError(
            f"MLflow cannot use its database: {str(error).splitlines()[0]}\n"
            f"Restore it from a backup, or move it ({MLFLOW_STORE}, by default) aside to start anew, and run again."
        ) from error


class Tracker:
    def __init__(self, root: Path) -> None:
        uri = os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(root)
        name = os.environ.get("MLFLOW_EXPERIMENT_NAME", "tailfold")
        (root / ".tailfold").mkdir(exist_ok=True)
        # Two processes that create the store at once would crash.
        with FileLock(root / ".tailfold" / "mlflow.lock"):
            if local := uri.startswith("sqlite"):
                _create_if_missing(uri)
            mlflow.set_tracking_uri(uri)
            self.client = mlflow.MlflowClient()
            # Left to itself, a local store would put artifacts in an experiment's temporary folder.
            artifacts = (root / "mlartifacts").as_uri() if local else None
            found = self.client.get_experiment_by_name(name)
            self.experiment = found.experiment_id if found else self.client.create_experiment(name, artifacts)
        self._close_abandoned()

    def start(self, name: str, tags: Mapping[str, str]) -> str:
        owner = {"tailfold.host": socket.gethostname(), "tailfold.pid": str(os.getpid())}
        return self.client.create_run(self.experiment, run_name=name, tags={**owner, **tags}).info.run_id

    def finish(self, run: str, status: str = "FINISHED") -> None:
        self.client.set_terminated(run, status)

    def log(self, run: str, params: Any = None, metrics: Any = None) -> None:
        """Log nested parameters, and the numbers among nested metrics."""
        self.client.log_batch(
            run,
            params=[Param(key, str(value)[:6000]) for key, value in flatten(params or {}, ".", _legal)],
            metrics=_metrics(metrics or {}, 0),
        )

    def log_curve(self, run: str, epochs: Iterable[Mapping[str, float]]) -> None:
        points = [point for epoch in epochs for point in _metrics(epoch, int(epoch["epoch"]))]
        self.client.log_batch(run, metrics=[point for point in points if point.key != "epoch"])

    def finished_runs(self, tag: str, value: str) -> dict[str, dict[str, str]]:
        """Their tags, by run id."""
        runs = self._search(f"tags.`{tag}` = '{value}' and attributes.status = 'FINISHED'")
        return {run.info.run_id: run.data.tags for run in runs}

    def tag(self, run: str, name: str, value: str) -> None:
        self.client.set_tag(run, name, value)

    def log_file(self, run: str, path: Path, folder: str) -> None:
        self.client.log_artifact(run, str(path), folder)

    def log_model(self, run: str, name: str, folder: Path, signature: Iterable[dict[str, Any]], encodes: bool) -> str:
        """Log a saved model with the code that serves it, and return its URI."""
        # A bare "tailfold" would install whatever the package index has under that name, so the code goes along.
        packages = _SERVING_NEEDS + (_ENCODER_NEEDS if encodes else [])
        needs = [f"{package}=={metadata.version(package).split('+')[0]}" for package in packages]
        mlflow.set_experiment(experiment_id=self.experiment)
        # It warns that there is no input example, which would have to be one of the user's own rows.
        with mlflow.start_run(run), warnings.catch_warnings(action="ignore"):
            logged = mlflow.pyfunc.log_model(
                name=name,
                loader_module="tailfold.prediction.serving",
                data_path=str(folder),
                code_paths=[str(PACKAGE)],
                signature=ModelSignature(*map(_schema, signature)),
                pip_requirements=needs,
            )
        return logged.model_uri

    def _search(self, query: str) -> list[Any]:
        return self.client.search_runs([self.experiment], query)

    def _close_abandoned(self) -> None:
        """A killed process cannot end its own runs."""
        for run in self._search("attributes.status = 'RUNNING'"):
            tags = run.data.tags
            if tags.get("tailfold.host") == socket.gethostname() and not psutil.pid_exists(int(tags["tailfold.pid"])):
                self.finish(run.info.run_id, "KILLED")


def _sqlite_uri(folder: Path) -> str:
    # Unescaped, a ? would start the address's options.
    return "sqlite:///" + str(folder / MLFLOW_STORE).replace("%", "%25").replace("?", "%3F")


def _create_if_missing(uri: str) -> None:
    """MLflow takes seconds to build a store, and can never open one that it was stopped in. So it builds it aside."""
    file = make_url(uri).database
    if file and not Path(file).exists():
        with TemporaryDirectory(ignore_cleanup_errors=True) as folder, atomic(Path(file)) as whole:
            mlflow.MlflowClient(_sqlite_uri(Path(folder)))
            shutil.copyfile(Path(folder, MLFLOW_STORE), whole)


def _schema(columns: dict[str, Any]) -> Schema:
    """From the types that `Task.signature` gives."""

    def convert(kind: Any) -> Any:
        if isinstance(kind, list | tuple):
            return Array(convert(kind[0])) if isinstance(kind, list) else convert(kind[0])
        if isinstance(kind, dict):
            return Map(convert(kind[str])) if str in kind else Object([Property(k, convert(kind[k])) for k in kind])
        return {str: "string", int: "long", float: "double"}[kind]

    return Schema([ColSpec(convert(kind), name, not isinstance(kind, tuple)) for name, kind in columns.items()])


def _metrics(nested: Mapping[str, Any], step: int) -> list[Metric]:
    now = int(1000 * time.time())
    numbers = ((key, value) for key, value in flatten(nested, "/", _legal) if isinstance(value, int | float))
    return [Metric(key, float(value), now, step) for key, value in numbers]


def _legal(key: str) -> str:
    """Labels become keys, and may hold what MLflow forbids. The digest keeps "C++" apart from "C#"."""
    name = re.sub(r"[^\w :-]", "_", key)[:80]
    return name if name == key else f"{name}-{digest(key)[:4]}"
