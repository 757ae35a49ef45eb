"""Load params.yaml, and refuse a wrong parameter before any work starts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError

from tailfold.config import schema
from tailfold.config.checking import check, require
from tailfold.config.members import parse_train
from tailfold.config.schema import BASELINE, Name, Recipe, Section
from tailfold.errors import TailfoldError


class _File(Section):
    active: list[Name]
    datasets: dict[Name, dict[str, Any]]
    publish: schema.Publish = schema.Publish()


class _Stages(Section):
    fetch: schema.Fetch
    prepare: dict[str, Any]
    split: schema.Split
    augment: schema.Augment
    encode: dict[str, Any]
    train: dict[str, Any]
    ensemble: dict[str, Any]
    evaluate: schema.Evaluate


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
        # YAML 1.2, as DVC reads it. In 1.1, a column named No would be false.
        file = check(_File, YAML(typ="safe", pure=True).load(content), "")
        for name in file.active:
            require(name, file.datasets, "active")
        datasets = {name: parse_settings(file.datasets[name], f"datasets.{name}.") for name in file.active}
    except (TailfoldError, YAMLError) as error:
        raise TailfoldError(f"params.yaml: {error}") from None
    return Params(datasets, file.publish)


def parse_prepare(raw: dict[str, Any], key: str) -> schema.Prepare:
    require(task := raw.get("task", "multilabel"), schema.TASKS, f"{key}.task")
    return check(schema.TASKS[task].prepare, raw, key)


def parse_settings(raw: dict[str, Any], prefix: str = "") -> Settings:
    """`prefix` leads to these sections in messages."""
    stages = check(_Stages, raw, prefix.rstrip("."))
    prepare = parse_prepare(stages.prepare, f"{prefix}prepare")
    task = schema.TASKS[prepare.task]
    encode = check(task.encode, stages.encode, f"{prefix}encode")
    for name, own in encode.features.items():
        require(own.view, prepare.view_names, f"{prefix}encode.features.{name}.view")
    joined = prepare.view_names if stages.augment.views == "all" else stages.augment.views
    train = parse_train(
        stages.train, task, encode.features, joined if stages.augment.min_share else [], f"{prefix}train"
    )
    _check_augment(stages.augment, prepare, train, f"{prefix}augment")
    ensemble = _parse_ensemble(stages.ensemble, task, f"{prefix}ensemble")
    return Settings(**{**dict(stages), "prepare": prepare, "encode": encode, "train": train, "ensemble": ensemble})


def _parse_ensemble(raw: dict[str, Any], task: schema.TaskSchema, key: str) -> schema.Ensemble:
    # These belong to PAI's vote, so a section that sets one and names no method means that vote.
    weighted = [name for name in ("weights", "shrinkage") if name in raw]
    ensemble = check(task.ensemble, ({"method": "average"} if weighted else {}) | raw, key)
    if weighted and ensemble.method == "calibrated":
        raise TailfoldError(f"{key}.{weighted[0]} has no effect on the calibrated vote. Remove it.")
    return ensemble


def _check_augment(augment: schema.Augment, prepare: schema.Prepare, train: schema.Train, key: str) -> None:
    if augment.min_share and prepare.task != "multilabel":
        raise TailfoldError(f"{key}.min_share: only multi-label rows can be joined. Set it to 0.")
    read = {train.views[name] for name, recipe in train.members.items() if recipe.kind == "neural"}
    for view in [] if augment.views == "all" else augment.views:
        require(view, prepare.view_names, f"{key}.views")
    if augment.min_share and not (read if augment.views == "all" else read >= {*augment.views}):
        raise TailfoldError(
            f"{key}: the joined rows would train nothing. Give each view in `views` a neural member, which needs "
            "a feature set with an encoder, or set min_share to 0."
        )


def flatten(nested: Mapping[str, Any], separator: str, rename: Callable[[str], str] = str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from ((rename(key) + separator + inner, leaf) for inner, leaf in flatten(value, separator, rename))
        else:
            yield rename(key), value
