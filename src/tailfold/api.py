"""Training from Python: the core's steps in a row, with neither DVC nor MLflow."""

import os
import sys
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tailfold.compute.runtime import Runtime
from tailfold.config.params import Settings, parse_prepare, parse_settings
from tailfold.config.schema import FILE_OPTIONS, READING_OPTIONS, Prepare
from tailfold.data.augmentation import augment
from tailfold.data.dataset import Dataset
from tailfold.data.records import InMemory, Source
from tailfold.data.split import make_split
from tailfold.defaults import default_encoder, default_folds
from tailfold.encoders.encode import encode
from tailfold.ensemble.fitting import cross_validate, fit_ensemble
from tailfold.errors import TailfoldError, choices
from tailfold.evaluate.evaluation import evaluate
from tailfold.evaluate.report.page import render_report
from tailfold.evaluate.terminal import cautions
from tailfold.members.fitting import fit_members
from tailfold.prediction.model import Model
from tailfold.prediction.saving import save_model
from tailfold.tasks import read_dataset

_SECTIONS = tuple(Settings.__dataclass_fields__)
Folder = str | os.PathLike[str]


def fit(data: Any = None, /, *, encoder: Folder | None = None, cache: Folder | None = None, **options: Any) -> Model:
    """Train, cross-validate and return a model, as `tailfold init` and `dvc repro` would.

    `data` and the other files are paths, DataFrames or lists of dicts. `options` are those of `tailfold init`, such as
    `test`, `text` and `labels`, and the sections of params.yaml, such as `train={"loss": "focal"}`.
    With `cache`, encoded texts and finished models are kept in that folder for later calls.
    """
    options = {name: value for name, value in options.items() if value is not None}
    for name in options.keys() - {*FILE_OPTIONS, *READING_OPTIONS, *_SECTIONS}:
        raise TailfoldError(
            f"fit has no option '{name}'. {choices(name, [*FILE_OPTIONS, *READING_OPTIONS, *_SECTIONS])}"
        )
    sections = {name: dict(options.pop(name)) for name in _SECTIONS if isinstance(options.get(name), Mapping)}
    for name in options.keys() & {*_SECTIONS} - ({"train"} if data is None else set()):
        raise TailfoldError(f"{name} is a section of params.yaml. Pass a dict.")
    given = sections.pop("fetch", {}) | options | ({} if data is None else {"train": data})
    if "train" not in given or "corpus" in given:
        raise TailfoldError("fit needs the training rows: a path, a DataFrame or a list of dicts.")
    files = {role: _source(role, given[role]) for role in FILE_OPTIONS if given.get(role) is not None}
    reading = sections.get("prepare", {}) | {name: options[name] for name in READING_OPTIONS if name in options}
    dataset, settled = read_dataset(parse_prepare(reading, "prepare"), files, list(map(Path, given.get("folds", []))))
    settings = with_defaults(dataset, sections | {"prepare": reading}, encoder)
    return train_model(dataset, settled, settings, cache, evaluated=True)


def with_defaults(dataset: Dataset, sections: Mapping[str, Any], encoder: Folder | None) -> Settings:
    """Fill in what `tailfold init` chooses. A feature set that names no encoder gets `encoder`."""
    raw: dict[str, Any] = {name: dict(sections.get(name) or {}) for name in _SECTIONS} | {"fetch": {"train": ""}}
    views = list(dataset.examples[0].views)
    features = raw["encode"].get("features") or {
        ("main" if len(views) == 1 else view): {"view": view} for view in views
    }
    default = {"encoder": default_encoder(dataset.examples)[1] if encoder is None else os.fspath(encoder)}
    raw["encode"]["features"] = {name: default | own for name, own in features.items()}
    raw["split"].setdefault("folds", default_folds(dataset, parse_settings(raw).views))
    return parse_settings(raw)


def train_model(dataset: Dataset, reading: Prepare, settings: Settings, cache: Folder | None, evaluated: bool) -> Model:
    folder = TemporaryDirectory(prefix="tailfold-")
    with TemporaryDirectory(prefix="tailfold-", ignore_cleanup_errors=True) as scratch:
        runtime = Runtime(Path(cache or scratch).absolute())
        split = make_split(dataset, settings.split, settings.views)
        joined = augment(dataset, split, settings.augment)
        encoded = encode(dataset, joined, settings.encode, runtime, Path(scratch, "encoded"), Path.cwd())
        members = fit_members(dataset, split, joined, encoded, settings.train, runtime)
        ensemble = fit_ensemble(dataset, split, members, settings.ensemble, partial(print, file=sys.stderr))
        save_model(Path(folder.name), dataset.task, reading, members, ensemble)
        model = Model(folder)
        if evaluated:
            predictions = cross_validate(dataset, split, members, settings.ensemble)
            found = evaluate(dataset, split, members, predictions, ensemble.vote.thresholds.tolist(), settings.evaluate)
            model.scores, model.report = found.scores(), render_report("model", found)
            for caution in cautions(model.scores):
                print(caution, file=sys.stderr)
    return model


def _source(role: str, given: Any) -> Source:
    return Path(given) if isinstance(given, str | os.PathLike) else InMemory(f"the {role} data", given)
