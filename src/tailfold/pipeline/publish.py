"""Show the scores, and record the experiment as one MLflow run: from files alone, whichever stages DVC skipped."""

import os
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

from tailfold.compute.files import digest, folder_revision, megabytes, read_json, sha256
from tailfold.config.params import Params
from tailfold.errors import TailfoldError
from tailfold.evaluate.terminal import score_table
from tailfold.pipeline.live import JOB_TAG
from tailfold.pipeline.project import DATASET_STAGES, MLFLOW_STORE, Paths, cache_folder, project_root

if TYPE_CHECKING:
    from tailfold.pipeline.tracker import Tracker

_RESULT_TAG, _PARENT = "tailfold.result", "mlflow.parentRunId"


def run_publish(params: Params) -> None:
    results: list[str] = []
    for paths in map(Paths, params.datasets):
        _check_encoders(paths)
        print(score_table(paths.dataset, read_json(paths.metrics("scores")), read_json(paths.metrics("evaluate"))))
        print(f"report: {paths.output('report.html')}\n")
        results += map(sha256, (paths.output("model/model.json"), *map(paths.metrics, (*DATASET_STAGES, "scores"))))
    key = digest({name: own.as_dict() for name, own in params.datasets.items()}, params.publish.model_dump(), results)
    # Importing MLflow to ask takes seconds, so a receipt says that the project's own store holds the result.
    # These are read now, since MLflow sets such variables itself once it is in use.
    receipt, own_store = cache_folder("published"), not os.environ.get("MLFLOW_TRACKING_URI")
    result = (key, os.environ.get("MLFLOW_EXPERIMENT_NAME"))
    if own_store and receipt.exists() and receipt.read_bytes() == _store_state(result):
        print("MLflow already holds this result.")
        return
    from tailfold.pipeline.tracker import open_tracker

    with open_tracker(project_root()) as tracker:
        _record(tracker, params, key)
    if own_store:
        receipt.write_bytes(_store_state(result))


def _store_state(result: object) -> bytes:
    """Any write to the store, such as deleting the run, changes it."""
    files = [project_root() / f"{MLFLOW_STORE}{suffix}" for suffix in ("", "-wal")]
    return digest(result, [(path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.exists()]).encode()


def _check_encoders(paths: Paths) -> None:
    """DVC cannot watch a folder that a parameter names, and this is the one stage that always runs."""
    for used in read_json(paths.metrics("encode")).values():
        folder = Path(used["encoder"])
        if folder.is_absolute() and folder.is_dir() and folder_revision(folder) != used["revision"]:
            raise TailfoldError(f"{folder} has changed since {paths.dataset} was encoded. Run `dvc repro --force`.")


def _record(tracker: "Tracker", params: Params, key: str) -> None:
    """`key` stands for the settings and their results, so that the same ones are recorded once."""
    if held := tracker.finished_runs(_RESULT_TAG, key):
        print(f"MLflow already holds this result, as the run {next(iter(held.values()))['mlflow.runName']}")
        return
    everywhere = list(map(Paths, params.datasets))
    name = os.environ.get("DVC_EXP_NAME") or f"{'+'.join(params.datasets)}-{key[:6]}"
    parent = tracker.start(name, _provenance(everywhere))
    settings = {dataset: own.as_dict() for dataset, own in params.datasets.items()}
    scores = {paths.dataset: read_json(paths.metrics("scores")) for paths in everywhere}
    tracker.log(parent, {"active": list(settings), **settings, "publish": params.publish.model_dump()}, scores)
    for paths in everywhere:
        for stage in DATASET_STAGES:
            child = tracker.start(f"{paths.dataset}/{stage}", {_PARENT: parent, "tailfold.stage": stage})
            tracker.log(child, settings[paths.dataset][stage], read_json(paths.metrics(stage)))
            tracker.finish(child)
        _log_models(tracker, parent, paths)
        for file in ("report.html", "predictions.jsonl"):
            tracker.log_file(parent, paths.output(file), paths.dataset)
    for paths in everywhere:
        _log_saved_model(tracker, parent, paths, params.publish.max_model_mb)
    # Last, so that a run that was cut short never passes for this result.
    tracker.tag(parent, _RESULT_TAG, key)
    tracker.finish(parent)
    print(f"MLflow run: {name}")


def _provenance(everywhere: list[Paths]) -> dict[str, str]:
    head = subprocess.run(["git", "rev-parse", "--verify", "-q", "HEAD"], capture_output=True, text=True)
    tags = {
        "mlflow.source.git.commit": os.environ.get("DVC_EXP_BASELINE_REV") or head.stdout.strip(),
        "dvc.experiment": os.environ.get("DVC_EXP_NAME", ""),
    }
    for paths in everywhere:
        tags[f"{paths.dataset}.data"] = digest(read_json(paths.metrics("fetch"))["sha256"])
        encoders = {f"{used['encoder']}@{used['revision']}" for used in read_json(paths.metrics("encode")).values()}
        tags[f"{paths.dataset}.encoders"] = ", ".join(sorted(encoders))
    return {name: value for name, value in tags.items() if value}


def _log_models(tracker: "Tracker", parent: str, paths: Paths) -> None:
    """A child run for each model, which adopts the one that was logged while it trained."""
    from tailfold.config.schema import BASELINE
    from tailfold.pipeline.training_stages import load_members

    for name, member in load_members(paths).items():
        for model in member.models if name != BASELINE else []:
            if live := [run for run, tags in tracker.finished_runs(JOB_TAG, model.key).items() if _PARENT not in tags]:
                tracker.tag(child := live[0], _PARENT, parent)
            else:
                child = tracker.start(f"{paths.dataset}/{model.name}", {_PARENT: parent, JOB_TAG: model.key})
                tracker.log_curve(child, model.curve)
                tracker.finish(child)
            fold = model.folds[0] + 1 if len(member.models) > 1 else "all"
            tracker.log(child, {"member": name, "fold": fold, **member.recipe}, {"kept_epoch": model.kept_epoch})


def _log_saved_model(tracker: "Tracker", parent: str, paths: Paths, max_mb: float) -> None:
    from tailfold.prediction.format import read_manifest
    from tailfold.prediction.model import task_and_reader

    folder = paths.output("model")
    if (size := megabytes(folder)) > max_mb:
        print(f"{folder} ({size:.0f} MB) is not sent to MLflow. Raise publish.max_model_mb to send it.")
        return
    task, reader = task_and_reader(manifest := read_manifest(folder))
    encodes = any(features.spec for features in manifest.features.values())
    uri = tracker.log_model(parent, f"{paths.dataset}-model", folder, task.signature(reader.columns), encodes)
    tracker.tag(parent, f"{paths.dataset}.model", uri)
    print(f"MLflow model of {paths.dataset}: {uri}")
