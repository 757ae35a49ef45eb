"""Show the scores, and see that MLflow holds the result."""

from pathlib import Path

from tailfold.errors import TailfoldError
from tailfold.files import digest, folder_revision, read_json, sha256
from tailfold.pipeline.stage import DATASET_STAGES, Paths, project_root
from tailfold.report.terminal import score_table
from tailfold.settings.params import Params
from tailfold.tracking.receipt import Receipt


def run(params: Params) -> None:
    everywhere = [Paths(name) for name in params.datasets]
    for paths in everywhere:
        _check_encoders(paths)
        print(score_table(paths.dataset, read_json(paths.metrics("scores"))))
        print(f"report: {paths.output('report.html')}\n")
    settings = {name: dataset.as_dict() for name, dataset in params.datasets.items()}
    results = [
        sha256(path)
        for paths in everywhere
        for path in (paths.output("model/model.json"), *map(paths.metrics, (*DATASET_STAGES, "scores")))
    ]
    key = digest(settings, params.publish.model_dump(), results)
    receipt = Receipt(project_root(), key)
    if receipt.is_valid():
        print("MLflow already holds this result.")
        return
    from tailfold.pipeline.recording import record

    record(params, everywhere, settings, key)
    receipt.write()


def _check_encoders(paths: Paths) -> None:
    """DVC cannot watch a folder that a parameter names, and this is the one stage that always runs."""
    for used in read_json(paths.metrics("encode")).values():
        folder = Path(used["encoder"])
        if folder.is_absolute() and folder.is_dir() and folder_revision(folder) != used["revision"]:
            raise TailfoldError(f"{folder} has changed since {paths.dataset} was encoded. Run `dvc repro --force`.")
