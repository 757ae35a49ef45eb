"""Load params.yaml, and refuse a wrong parameter before any work starts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from tailfold.config import schema
from tailfold.config.schema import BASELINE, Name, Recipe, Section
from tailfold.errors import TailfoldError, brief, choices

S = TypeVar("S", bound=BaseModel)


class _File(Section):
    active: list[Name]
    datasets: dict[Name, dict[str, Any]]
    publish: schema.Publish = schema.Publish()


class _Stages(Section):
    fetch: schema.Fetch
    prepare: dict[str, Any]
    split: schema.Split
    augment: schema.Augment
    encode: schema.Encode
    train: dict[str, Any]
    ensemble: dict[str, Any]
    evaluate: schema.Evaluate


class _Members(Section):
    members: dict[Name, dict[str, Any] | None] = {}


@dataclass(frozen=True)
class Settings:
    """One dataset's sections."""

    fetch: schema.Fetch
    prepare: schema.Prepare
    split: schema.Split
    augment: schema.Augment
    encode: schema.Encode
    train: schema.Train
    ensemble: schema.Ensemble
    evaluate: schema.Evaluate

    @property
    def views(self) -> list[str]:
        """Those that some feature set reads."""
        return sorted({features.view for features in self.encode.features.values()})

    def as_dict(self) -> dict[str, Any]:
        """Every parameter, with defaults filled in. What all neural members share stands once, as in params.yaml."""
        members = {name: recipe.model_dump() for name, recipe in self.train.members.items() if name != BASELINE}
        neural = [own for own in members.values() if own["kind"] == "neural"]
        shared = {
            key: value for own in neural[:1] for key, value in own.items() if all(n[key] == value for n in neural)
        }
        shared = {key: value for key, value in shared.items() if key not in Recipe.model_fields}
        train = {
            **shared,
            "members": {name: {k: own[k] for k in own if k not in shared} for name, own in members.items()},
        }
        return {stage: train if stage == "train" else section.model_dump() for stage, section in vars(self).items()}


@dataclass(frozen=True)
class Params:
    datasets: dict[str, Settings]  # the active ones
    publish: schema.Publish


def load_params(path: Path) -> Params:
    return parse_params(path.read_bytes())


def parse_params(content: bytes | str) -> Params:
    try:
        file = check(_File, yaml.safe_load(content), "")
        for name in file.active:
            _require(name, file.datasets, "active")
        datasets = {name: parse_settings(file.datasets[name], f"datasets.{name}.") for name in file.active}
    except (TailfoldError, yaml.YAMLError) as error:
        raise TailfoldError(f"params.yaml: {error}") from None
    return Params(datasets, file.publish)


def parse_prepare(raw: dict[str, Any], key: str) -> schema.Prepare:
    _require(task := raw.get("task", "multilabel"), schema.TASKS, f"{key}.task")
    return check(schema.TASKS[task].prepare, raw, key)


def parse_settings(raw: dict[str, Any], prefix: str = "") -> Settings:
    """`prefix` leads to these sections in messages."""
    stages = check(_Stages, raw, prefix.rstrip("."))
    prepare, features = parse_prepare(stages.prepare, f"{prefix}prepare"), stages.encode.features
    task = schema.TASKS[prepare.task]
    for name, own in features.items():
        _require(own.view, prepare.view_names, f"{prefix}encode.features.{name}.view")
    members = _members(stages.train, task, features, f"{prefix}train")
    members[BASELINE] = Recipe(kind=task.baseline, features=next(iter(members.values())).features)
    train = schema.Train(members, {name: features[str(recipe.features)].view for name, recipe in members.items()})
    _check_augment(stages.augment, prepare, train, f"{prefix}augment")
    ensemble = check(task.ensemble, stages.ensemble, f"{prefix}ensemble")
    return Settings(**{**dict(stages), "prepare": prepare, "train": train, "ensemble": ensemble})


def _members(
    train: dict[str, Any], task: schema.TaskSchema, features: dict[str, schema.FeatureSet], key: str
) -> dict[str, Recipe]:
    shared = {name: value for name, value in train.items() if name != "members"}
    check(task.neural, shared, key)
    listed = check(_Members, {"members": train.get("members") or {}}, key).members
    members: dict[str, Recipe] = {}
    for name, given in (listed or dict.fromkeys(features)).items():
        own, where = dict(given or {}), f"{key}.members.{name}"
        _require(kind := own.get("kind", "neural"), ["neural", *task.kinds, task.baseline], f"{where}.kind")
        only = name if name in features else next(iter(features)) if len(features) == 1 else None
        own["features"] = own.get("features") or shared.get("features") or only
        members[name] = check(task.neural, shared | own, where) if kind == "neural" else check(Recipe, own, where)
        _require(members[name].features, features, f"{where}.features")
    return members


def _check_augment(augment: schema.Augment, prepare: schema.Prepare, train: schema.Train, key: str) -> None:
    if augment.min_share and prepare.task != "multilabel":
        raise TailfoldError(f"{key}.min_share: only multi-label rows can be joined. Set it to 0.")
    for view in [] if augment.views == "all" else augment.views:
        _require(view, prepare.view_names, f"{key}.views")
        if augment.min_share and view not in train.views.values():
            raise TailfoldError(
                f"{key}.views: no member reads '{view}', so its joined rows would train nothing. "
                "Give a feature set that view, or set min_share to 0."
            )


def flatten(nested: Mapping[str, Any], separator: str, rename: Callable[[str], str] = str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from ((rename(key) + separator + inner, leaf) for inner, leaf in flatten(value, separator, rename))
        else:
            yield rename(key), value


def _require(value: object, valid: Any, key: str) -> None:
    if value not in list(valid):
        raise TailfoldError(f"{key}: {brief(value)} is not known. {choices(value, valid)}")


def check(section: type[S], raw: Any, key: str) -> S:
    try:
        return section.model_validate(raw)
    except ValidationError as error:
        # A misspelt key also makes its right spelling missing; the misspelling is the cause.
        faults = sorted(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
    path, owner = _locate(section, raw, faults[0]["loc"])
    where = ".".join(filter(None, [key, *path])) or "the file"
    if faults[0]["type"] == "extra_forbidden":
        raise TailfoldError(f"{where}: unknown parameter. {choices(path[-1], owner.model_fields)}")
    if faults[0]["type"] == "missing":
        raise TailfoldError(f"{where}.{faults[0]['loc'][-1]} is missing. Add it.")
    # A union reports one fault for each of its alternatives.
    wanted = [fault["msg"] for fault in faults if _locate(section, raw, fault["loc"])[0] == path]
    raise TailfoldError(f"{where}: {brief(faults[0]['input'])} is not valid. {'; or: '.join(wanted)}.")


def _locate(section: Any, raw: Any, location: tuple[int | str, ...]) -> tuple[list[str], Any]:
    """The keys that lead to a fault, without pydantic's own steps, and the section that holds the last one."""
    path, owner = [], section
    for step in location:
        if not (isinstance(raw, dict) and step in raw):
            break
        path.append(str(step))
        raw, owner = raw[step], section
        if step in section.model_fields:
            annotation = section.model_fields[step].annotation
            nested = [kind for kind in (annotation, *get_args(annotation)) if hasattr(kind, "model_fields")]
            section = nested[0] if nested else section
    return path, owner
