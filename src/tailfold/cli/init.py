"""`tailfold init`: make a git and DVC project around the user's files."""

import json
import re
import shlex
import shutil
import subprocess
import sys
import unicodedata
from argparse import Namespace
from pathlib import Path
from typing import Any

import jinja2
import yaml

from tailfold.cli.inspect import describe, read_given, settled
from tailfold.cli.options import given
from tailfold.compute.files import PACKAGE
from tailfold.config.checking import check
from tailfold.config.params import parse_params
from tailfold.config.schema import FILE_OPTIONS, TASKS
from tailfold.data.dataset import Dataset
from tailfold.data.reading import summarize
from tailfold.defaults import default_encoder, default_folds
from tailfold.errors import TailfoldError
from tailfold.pipeline.project import VERSION_FILE

_HERE = Path(__file__).parent


def init(options: Namespace) -> None:
    folder = options.folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise TailfoldError(f"{options.folder} already exists and is not empty. Name a new folder.")
    dataset, reading = read_given(options)
    print(describe(summarize(dataset), reading))
    name = dataset_name(folder.name)
    task = TASKS[options.task]
    settings = {
        "name": name,
        "prepare": settled(reading),
        "labels": options.task == "multilabel",
        "recipe": task.neural(),
        "features": check(task.encode, {"features": {"main": {"encoder": ""}}}, "").features["main"],
        "folds": default_folds(dataset, ["text"]),
        "encoder": _encoder(options.encoder, dataset),
    }
    existed = folder.exists()
    try:
        _create(folder, given(options, FILE_OPTIONS), settings)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)  # it held nothing but what was just put there
        if existed:
            folder.mkdir(exist_ok=True)
        raise
    print(
        f"\nNext:\n  cd {shlex.quote(str(options.folder))} && dvc repro\n  tailfold predict outputs/{name}/model FILE"
    )


def dataset_name(folder: str) -> str:
    """A name that `dvc exp run -S` can address: ASCII, starting with a letter, and no word that means a value."""
    letters = "".join(char for char in unicodedata.normalize("NFKD", folder) if not unicodedata.combining(char))
    name = re.sub(r"[^\w-]+", "_", letters, flags=re.ASCII).strip("-_") or "dataset"
    return f"data_{name}" if re.fullmatch(r"\d.*|true|false|null|inf|nan", name, re.IGNORECASE) else name


def _encoder(named: str | None, dataset: Dataset) -> str:
    if named:
        return str(Path(named).resolve()) if Path(named).is_dir() else named
    language, encoder = default_encoder(dataset.examples)
    print(f"\nThe text looks like {language}, so the encoder is {encoder}.")
    print("To use another, set `encoder` in params.yaml.")
    return encoder


def _create(folder: Path, files: dict[str, Path], settings: dict[str, Any]) -> None:
    (folder / "data").mkdir(parents=True)
    fetch = {}
    for role, path in files.items():
        fetch[role] = f"data/{role}-{path.name}" if (folder / "data" / path.name).exists() else f"data/{path.name}"
        shutil.copyfile(path, folder / fetch[role])
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE / "project"), trim_blocks=True, keep_trailing_newline=True
    )
    templates.filters["yaml"] = lambda value: json.dumps(value, ensure_ascii=False)
    content = {
        "params.yaml": templates.get_template("params.yaml.jinja").render(fetch=fetch, **settings),
        ".gitignore": templates.get_template("gitignore").render(),
        "dvc.yaml": project_pipeline(),
    }
    parse_params(content["params.yaml"])
    for name, text in content.items():
        (folder / name).write_text(text, encoding="utf-8")
    _start_repository(folder)


def _start_repository(folder: Path) -> None:
    """Inside a git repository the project joins it, unless that repository ignores the folder."""
    dvc = [sys.executable, "-m", "dvc"]
    joins = _status(folder, "git", "check-ignore", "--quiet", "params.yaml") == 1  # 0: ignored; 128: no repository
    if not joins:
        _call(folder, "git", "init", "--quiet")
    try:
        _call(folder, *dvc, "init", "--quiet", *["--subdir"] * joins)
        with (folder / ".dvc" / "config").open("a", encoding="utf-8") as config:
            config.write("[core]\n    analytics = false\n    check_update = false\n")
        _call(folder, *dvc, "add", "--quiet", "data")
        _call(folder, "git", "add", "--all", ".")
        # `dvc exp run` needs a commit to start from, even where git has not been told who the user is.
        known = _status(folder, "git", "var", "GIT_COMMITTER_IDENT") == 0
        identity = [] if known else ["-c", "user.name=tailfold", "-c", "user.email=tailfold@localhost"]
        _call(folder, "git", *identity, "commit", "--quiet", "--message", "Start a tailfold project", ".")
    except BaseException:
        _status(folder, "git", "reset", "--quiet", "--", ".")
        raise
    if joins:
        print("\nThe folder is inside a git repository. Its files, and no others, were committed there.")


def project_pipeline() -> str:
    """The checkout's dvc.yaml, with the installed package in the place of the source files."""
    packaged = _HERE / "pipeline.yaml"  # a wheel has it; an editable install runs from the checkout
    pipeline = yaml.safe_load((packaged if packaged.exists() else PACKAGE.parents[1] / "dvc.yaml").read_bytes())
    for stage in pipeline["stages"].values():
        stage["cmd"] = re.sub(r"stages/(\w+)\.py", r"-m tailfold.pipeline \1", stage["cmd"])
        stage["deps"] = [VERSION_FILE, *(dep for dep in stage["deps"] if not dep.startswith(("src/", "stages")))]
    version = {"cmd": "python -m tailfold.pipeline version", "always_changed": True, "outs": [VERSION_FILE]}
    pipeline["stages"] = {"version": version, **pipeline["stages"]}
    # Going through JSON spells out YAML's aliases.
    return yaml.safe_dump(json.loads(json.dumps(pipeline)), sort_keys=False)


def _status(folder: Path, *command: str) -> int:
    return subprocess.run(command, cwd=folder, capture_output=True).returncode


def _call(folder: Path, *command: str) -> None:
    result = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if result.returncode:
        raise TailfoldError(f"`{' '.join(command)}` failed: {result.stderr.strip()}")
