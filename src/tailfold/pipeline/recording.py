"""Record the experiment as one MLflow run, from files alone, whichever stages DVC skipped or restored."""

import os
import subprocess
from pathlib import Path
from typing import Any

from tailfold.files import digest, megabytes, read_json
from tailfold.pipeline.stage import DATASET_STAGES, Paths, project_root
from tailfold.reading.views import Views
from tailfold.settings.params import Params
from tailfold.settings.sections import PrepareRows
from tailfold.tracking.client import PARENT, Tracker, open_tracker
from tailfold.tracking.live import JOB_TAG

_RESULT_TAG = "tailfold.result"


def record(params: Params, everywhere: list[Paths], settings: dict[str, Any], key: str) -> None:
    """`key` stands for the settings and their results, so that the same ones are recorded once."""
    with open_tracker(project_root()) as tracker:
        if held := tracker.finished_runs(_RESULT_TAG, key):
            print(f"MLflow already holds this result, as the run {next(iter(held.values()))['mlflow.runName']}")
            return
        name = os.environ.get("DVC_EXP_NAME") or f"{'+'.join(params.datasets)}-{key[:6]}"
        parent = tracker.start(name, _provenance(everywhere))
        scores = {paths.dataset: read_json(paths.metrics("scores")) for paths in everywhere}
        tracker.log(parent, {"active": list(settings), **settings, "publish": params.publish.model_dump()}, scores)
        for paths in everywhere:
            _log_stages(tracker, parent, paths, settings[paths.dataset])
            _log_folds(tracker, parent, paths)
            for file in ("report.html", "predictions.jsonl"):
                tracker.log_file(parent, paths.output(file), paths.dataset)
        for paths in everywhere:
            _log_model(tracker, parent, paths, params)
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


def _log_stages(tracker: Tracker, parent: str, paths: Paths, settings: dict[str, Any]) -> None:
    for stage in DATASET_STAGES:
        child = tracker.start(f"{paths.dataset}/{stage}", {PARENT: parent, "tailfold.stage": stage})
        tracker.log(child, settings[stage], read_json(paths.metrics(stage)))
        tracker.finish(child)


def _log_folds(tracker: Tracker, parent: str, paths: Paths) -> None:
    trained = read_json(paths.work("train") / "index.json")
    for model in trained["models"]:
        live = [run for run, tags in tracker.finished_runs(JOB_TAG, model["key"]).items() if PARENT not in tags]
        if live:
            tracker.tag(child := live[0], PARENT, parent)
        else:
            child = tracker.start(f"{paths.dataset}/{model['name']}", {PARENT: parent, JOB_TAG: model["key"]})
            tracker.log_curve(child, model["epochs"])
            tracker.finish(child)
        settings = {"member": model["member"], "fold": model["fold"] + 1, **trained["members"][model["member"]]}
        tracker.log(child, settings, {"kept_epoch": model["kept_epoch"]})


def _log_model(tracker: Tracker, parent: str, paths: Paths, params: Params) -> None:
    folder: Path = paths.output("model")
    if (size := megabytes(folder)) > params.publish.max_model_mb:
        print(f"{folder} ({size:.0f} MB) is not sent to MLflow. Raise publish.max_model_mb to send it.")
        return
    reading, columns = params.datasets[paths.dataset].prepare, None
    if isinstance(reading, PrepareRows):
        views = [used["view"] for used in read_json(folder / "model.json")["features"].values()]
        columns = Views(reading, views).columns
    uri = tracker.log_model(parent, f"{paths.dataset}-model", folder, columns)
    tracker.tag(parent, f"{paths.dataset}.model", uri)
    print(f"MLflow model of {paths.dataset}: {uri}")
