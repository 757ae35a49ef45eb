"""Spell out the `train` section: which members there are, and the recipe of each."""

from collections.abc import Collection
from typing import Any, Literal

from tailfold.config.checking import check, require
from tailfold.config.schema import BASELINE, FeatureSet, Name, Recipe, Ridge, Section, Strings, TaskSchema, Train
from tailfold.errors import TailfoldError


class Choice(Section):
    """The keys of `train` that choose the members. The others are settings that the neural ones share."""

    kinds: Literal["auto"] | Strings = "auto"
    members: dict[Name, dict[str, Any] | None] | None = None


def parse_train(
    raw: dict[str, Any], task: TaskSchema, features: dict[str, FeatureSet], joined: Collection[str], key: str
) -> Train:
    """`joined` names the views that have joined rows."""
    choice = check(Choice, {name: raw[name] for name in Choice.model_fields if name in raw}, key)
    given = {name: value for name, value in raw.items() if name not in Choice.model_fields}
    # `auto` keeps a key in params.yaml, where `dvc exp run -S` can reach it, without setting it.
    shared = {name: value for name, value in given.items() if value != "auto" or name not in task.neural.model_fields}
    check(task.neural, shared, key)
    valid = list(dict.fromkeys(["neural", *task.over_words, *task.over_vectors, task.baseline]))
    for kind in [] if choice.kinds == "auto" else choice.kinds:
        require(kind, valid, f"{key}.kinds")
    # Only a neural member uses these, so each asks for one.
    neural = [
        name
        for name, own in features.items()
        if shared or own.view in joined or own.token_layer is not None or own.trainable_layers or not task.over_vectors
    ]
    wanted = {} if choice.members and choice.kinds == "auto" else _by_kind(choice.kinds, task, features, neural)
    members: dict[str, Recipe] = {}
    for name, listed in (wanted | (choice.members or {})).items():
        own, where = wanted.get(name, {}) | (listed or {}), f"{key}.members.{name}"
        require(kind := own.get("kind", "neural"), valid, f"{where}.kind")
        only = name if name in features else next(iter(features)) if len(features) == 1 else None
        own["features"] = own.get("features") or shared.get("features") or only
        section = task.neural if kind == "neural" else Ridge if kind in ("words", "kernel") else Recipe
        members[name] = check(section, shared | own if kind == "neural" else own, where)
        require(own["features"], features, f"{where}.features")
        read = features[own["features"]]
        if kind in ("neural", *task.over_vectors) and not read.has_encoder:
            raise TailfoldError(f"{where}: a {kind} member needs an encoder, and '{own['features']}' has none.")
        if kind in task.over_vectors and read.trainable_layers:
            raise TailfoldError(f"{where}: a {kind} member reads a frozen encoder. Set trainable_layers to 0.")
    kinds = {recipe.kind for recipe in members.values()}
    if not kinds:
        raise TailfoldError(f"{key}: there is no member to train. Give a feature set an encoder, or change `kinds`.")
    if shared and "neural" not in kinds:
        raise TailfoldError(
            f"{key}.{next(iter(shared))} is a setting of neural members, and there are none. "
            "Set it to auto, or add one, which needs an encoder."
        )
    members[BASELINE] = Recipe(kind=task.baseline, features=next(iter(members.values())).features)
    return Train(members, {name: features[str(recipe.features)].view for name, recipe in members.items()})


def _by_kind(
    kinds: str | list[str], task: TaskSchema, features: dict[str, FeatureSet], neural: Collection[str]
) -> dict[str, Any]:
    """A member of each kind for each feature set that it can read. Those over words need only one for each view."""
    members, views = {}, set()
    for name, own in features.items():
        able = [*task.over_words, task.baseline] if own.view not in views else []
        able += [*(() if own.trainable_layers else task.over_vectors), "neural"] if own.has_encoder else []
        views.add(own.view)
        default = [*task.over_words, *task.over_vectors, *(["neural"] if name in neural else [])]
        for kind in (kind for kind in able if kind in (default if kinds == "auto" else kinds)):
            title = name if kind == "neural" else kind if len(features) == 1 and kind != name else f"{name}-{kind}"
            members[title] = {"kind": kind, "features": name}
    return members
