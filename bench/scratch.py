"""A throwaway copy of this checkout with one dataset, so that a measurement starts from cold caches."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from tailfold.errors import TailfoldError

CHECKOUT = Path(__file__).resolve().parents[1]
_COPIED = (
    "src",
    "stages",
    "data",
    "data.dvc",
    "dvc.yaml",
    ".dvcignore",
    ".gitignore",
    ".dvc/config",
    ".dvc/.gitignore",
)


def settings_of(dataset: str, encoder: str) -> dict[str, Any]:
    """The dataset's sections in params.yaml, with its first feature set alone and the default members."""
    settings = yaml.safe_load((CHECKOUT / "params.yaml").read_bytes())["datasets"][dataset]
    first = next(iter(settings["encode"]["features"].values()))
    settings["encode"]["features"] = {"main": {**first, "encoder": encoder, "view": first.get("view", "text")}}
    return settings | {"augment": {}, "train": {}}


@contextmanager
def scratch_folder() -> Iterator[None]:
    """Work in an empty folder, apart from any tracking server or cluster."""
    if mirror := os.environ.get("TAILFOLD_MIRROR"):
        os.environ["TAILFOLD_MIRROR"] = str(Path(mirror).resolve())
    for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS"):
        os.environ.pop(name, None)
    # DVC runs its stages with the first `python` on the path.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for key in ("NAME", "EMAIL"):
        os.environ |= {f"GIT_AUTHOR_{key}": "benchmark", f"GIT_COMMITTER_{key}": "benchmark"}
    with TemporaryDirectory() as folder, chdir(folder):
        yield


@contextmanager
def scratch_project(dataset: str, settings: dict[str, Any]) -> Iterator[None]:
    """Work inside the copy."""
    with scratch_folder():
        Path(".dvc").mkdir()
        for name in _COPIED:
            (shutil.copytree if (CHECKOUT / name).is_dir() else shutil.copy)(CHECKOUT / name, name)
        params = {"active": [dataset], "datasets": {dataset: settings}, "publish": {}}
        Path("params.yaml").write_text(yaml.safe_dump(params, sort_keys=False), encoding="utf-8")
        run("git", "init", "-q")
        run("git", "add", "-A")
        run("git", "commit", "-qm", "Start")
        yield


def run(*command: str) -> None:
    if subprocess.run(command, stdout=sys.stderr).returncode:
        raise TailfoldError(f"`{' '.join(command)}` failed.")
