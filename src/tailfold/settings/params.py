"""Load params.yaml, and refuse a wrong parameter before any work starts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from tailfold.errors import TailfoldError, brief, choices
from tailfold.settings import sections
from tailfold.settings.sections import Name, Section

S = TypeVar("S", bound=BaseModel)


class _File(Section):
    active: list[Name]
    datasets: dict[Name, dict[str, Any]]
    publish: sections.Publish = sections.Publish()


class _Stages(Section):
    fetch: sections.Fetch
    prepare: dict[str, Any]
    split: sections.Split
    augment: sections.Augment
    encode: sections.Encode
    train: dict[str, Any]
    ensemble: dict[str, Any]
    evaluate: sections.Evaluate


class _Members(Section):
    members: dict[Name, dict[str, Any] | None] = {}


@dataclass(frozen=True)
class Dataset:
    fetch: sections.Fetch
    prepare: sections.PrepareRows | sections.PrepareDocuments
    split: sections.Split
    augment: sections.Augment
    encode: sections.Encode
    train: dict[str, sections.Recipe]  # by member, with the section's settings filled in
    ensemble: sections.Ensemble
    evaluate: sections.Evaluate

    def as_dict(self) -> dict[str, Any]:
        """Every parameter, with defaults filled in. What all members share stands once, as in params.yaml."""
        members = {name: recipe.model_dump() for name, recipe in self.train.items()}
        first = next(iter(members.values()))
        shared = {key: first[key] for key in first if all(own[key] == first[key] for own in members.values())}
        shared.pop("features", None)
        overrides = {name: {key: own[key] for key in own if key not in shared} for name, own in members.items()}
        train = {**shared, "members": overrides}
        return {stage: train if stage == "train" else section.model_dump() for stage, section in vars(self).items()}


@dataclass(frozen=True)
class Params:
    datasets: dict[str, Dataset]  # the active ones
    publish: sections.Publish


def load_params(path: Path) -> Params:
    return parse_params(path.read_bytes())


def parse_params(content: bytes | str) -> Params:
    try:
        file = check(_File, yaml.safe_load(content), "")
        for name in file.active:
            _require(name, file.datasets, "active")
        datasets = {name: _dataset(file.datasets[name], f"datasets.{name}") for name in file.active}
    except (TailfoldError, yaml.YAMLError) as error:
        raise TailfoldError(f"params.yaml: {error}") from None
    return Params(datasets, file.publish)


def _dataset(raw: dict[str, Any], key: str) -> Dataset:
    stages = check(_Stages, raw, key)
    task = stages.prepare.get("task", "multilabel")
    _require(task, sections.PREPARES, f"{key}.prepare.task")
    prepare = check(sections.PREPARES[task], stages.prepare, f"{key}.prepare")
    for name, features in stages.encode.features.items():
        _require(features.view, prepare.view_names, f"{key}.encode.features.{name}.view")
    if stages.augment.min_share and task != "multilabel":
        raise TailfoldError(f"{key}.augment.min_share: only multi-label rows can be joined. Set it to 0.")
    for view in [] if stages.augment.views == "all" else stages.augment.views:
        _require(view, prepare.view_names, f"{key}.augment.views")
    members = _members(stages.train, sections.RECIPES[task], list(stages.encode.features), f"{key}.train")
    ensemble = check(sections.ENSEMBLES[task], stages.ensemble, f"{key}.ensemble")
    return Dataset(**{**dict(stages), "prepare": prepare, "train": members, "ensemble": ensemble})


def _members(
    train: dict[str, Any], schema: type[sections.Recipe], feature_sets: list[str], key: str
) -> dict[str, sections.Recipe]:
    shared = {name: value for name, value in train.items() if name != "members"}
    check(schema, shared, key)
    listed = check(_Members, {"members": train.get("members") or {}}, key).members
    members = {}
    for name, overrides in (listed or dict.fromkeys(feature_sets)).items():
        own_features = name if name in feature_sets else feature_sets[0] if len(feature_sets) == 1 else None
        settings = {**shared, **(overrides or {})}
        settings["features"] = settings.get("features") or own_features
        members[name] = check(schema, settings, f"{key}.members.{name}")
        _require(members[name].features, feature_sets, f"{key}.members.{name}.features")
    return members


def _require(value: object, valid: Any, key: str) -> None:
    if value not in list(valid):
        raise TailfoldError(f"{key}: {brief(value)} is not known. {choices(value, valid)}")


def check(schema: type[S], raw: Any, key: str) -> S:
    try:
        return schema.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also makes its right spelling missing; the misspelling is the cause.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path, owner = _locate(schema, raw, faults[0]["loc"])
    where = ".".join(filter(None, [key, *path])) or "the file"
    if faults[0]["type"] == "extra_forbidden":
        raise TailfoldError(f"{where}: unknown parameter. {choices(path[-1], owner.model_fields)}")
    if faults[0]["type"] == "missing":
        raise TailfoldError(f"{where}.{faults[0]['loc'][-1]} is missing. Add it.")
    # A union reports one fault for each of its alternatives.
    wanted = [fault["msg"] for fault in faults if _locate(schema, raw, fault["loc"])[0] == path]
    raise TailfoldError(f"{where}: {brief(faults[0]['input'])} is not valid. {'; or: '.join(wanted)}.")


def _locate(schema: Any, raw: Any, location: tuple[int | str, ...]) -> tuple[list[str], Any]:
    """The keys that lead to a fault, without pydantic's own steps, and the section that holds the last one."""
    path, owner = [], schema
    for step in location:
        if not (isinstance(raw, dict) and step in raw):
            break
        path.append(str(step))
        raw, owner = raw[step], schema
        if step in schema.model_fields:
            annotation = schema.model_fields[step].annotation
            nested = [kind for kind in (annotation, *get_args(annotation)) if hasattr(kind, "model_fields")]
            schema = nested[0] if nested else schema
    return path, owner
