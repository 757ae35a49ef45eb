"""The encode and train stages, and reading back what they saved."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter

from tailfold.compute.files import link, read_json, write_json
from tailfold.config.params import Settings
from tailfold.config.schema import BASELINE
from tailfold.encoders.encode import encode
from tailfold.encoders.features import Encoded
from tailfold.members.fitting import FittedMember, fit_members
from tailfold.pipeline.data_stages import load_dataset, load_joined, load_split
from tailfold.pipeline.live import LiveRuns
from tailfold.pipeline.project import Paths, project_root, stage_runtime

_ENCODED, _MEMBERS = TypeAdapter(dict[str, Encoded]), TypeAdapter(dict[str, FittedMember])


def run_encode(paths: Paths, settings: Settings) -> None:
    dataset, joined, folder = load_dataset(paths), load_joined(paths), paths.work("encode")
    with stage_runtime() as runtime:
        encoded = encode(dataset, joined, settings.encode, runtime, folder, project_root())
    # The next stage must rerun when a view changes, even for a feature set with no encoder.
    views = {name: features.view for name, features in settings.encode.features.items()}
    write_json(folder / "index.json", {"views": views, "encoded": _ENCODED.dump_python(encoded, mode="json")})
    used = {name: {"encoder": e.spec.encoder, "revision": e.spec.revision, **e.counts} for name, e in encoded.items()}
    paths.write_metrics("encode", used)


def load_encoded(paths: Paths) -> dict[str, Encoded]:
    return _ENCODED.validate_python(read_json(paths.work("encode") / "index.json")["encoded"])


def run_train(paths: Paths, settings: Settings) -> None:
    given = (load_dataset(paths), load_split(paths), load_joined(paths), load_encoded(paths))
    with stage_runtime() as runtime, LiveRuns(project_root(), paths.dataset) as live:
        members = fit_members(*given, settings.train, replace(runtime, watch=live.watch))
        models = [model for member in members.values() for model in member.models]
        for model in models:
            model.folder = _link_folder(model.folder, paths.work("train") / model.name)
    write_json(paths.work("train") / "index.json", _MEMBERS.dump_python(members, mode="json"))
    kept = {model.name: model.curve[model.kept_epoch - 1] for model in models if model.kept_epoch}
    count = sum(len(member.models) for name, member in members.items() if name != BASELINE)
    paths.write_metrics("train", {"models": count, **_mean(list(kept.values())), "kept": kept})
    epochs = [epoch for model in models for epoch in model.curve]
    curve = [_mean([each for each in epochs if each["epoch"] == n]) for n in sorted({e["epoch"] for e in epochs})]
    # DVC refuses a plot with no point.
    paths.write_metrics("plots/curves", curve or [{"epoch": 0, "validation_average_precision": None}])


def load_members(paths: Paths) -> dict[str, FittedMember]:
    return _MEMBERS.validate_python(read_json(paths.work("train") / "index.json"))


def _link_folder(source: Path, target: Path) -> Path:
    for path in source.iterdir():
        link(path, target / path.name)
    return target


def _mean(epochs: Sequence[dict[str, float]]) -> dict[str, Any]:
    return {name: round(fmean(epoch[name] for epoch in epochs), 5) for first in epochs[:1] for name in first}
