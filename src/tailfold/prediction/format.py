"""model.json: all of a saved model but its weights. docs/models.md describes the format.

These schemas are the format. They share nothing with those of params.yaml and have no defaults, so that a new
default or a renamed parameter cannot change a saved model. A change here needs a new format and a migration.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from tailfold.compute.files import digest, read_json, sha256, write_json
from tailfold.errors import TailfoldError
from tailfold.prediction.confinement import check_confined

FORMAT = 2
_Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
# A plain name inside the model's folder.
_Inside = Annotated[str, Field(pattern=r"^\w[\w.-]*(/\w[\w.-]*)*$")]


class _Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Take what this format stores, from values that may hold more."""
        return cls(**{name: values[name] for name in cls.model_fields})


class StoredStance(_Stored):
    column: str
    claim: str
    favor: list[str]
    against: list[str]


class _Reading(_Stored):
    id: str | None
    group: str | None
    fold: str | None
    encoding: str


class RowReading(_Reading):
    task: Literal["multilabel"]
    text: list[str]
    labels: list[str]
    columns: list[str]
    delimiter: str
    label_form: list[Literal["auto", "flags", "list", "multi_hot"]]
    label_separator: str
    label_threshold: float | None
    blank_labels: Literal["auto", "no_label", "unlabelled"]
    missing_values: list[str]
    repeated_texts: Literal["auto", "merge", "keep"]
    views: dict[_Name, list[str]]
    stance: StoredStance | None


class DocumentReading(_Reading):
    task: Literal["ecpe"]
    max_distance: int | None


class StoredLabels(_Stored):
    name: Literal["multilabel"]
    labels: list[str]
    label_names: list[str]
    rare: list[str]
    has_classes: bool


class StoredPairs(_Stored):
    name: Literal["ecpe"]
    max_distance: int | None


class LabelNetwork(_Stored):
    width: int
    precision: str
    head: Literal["mlp", "linear"]


class PairNetwork(_Stored):
    width: int
    precision: str
    graph_layers: int
    emotion_clues: bool
    cause_clues: bool
    emotion_guidance: bool
    emotion_prior: bool


class StoredSpec(_Stored):
    encoder: str
    revision: str
    hidden_size: int
    layers: list[int]
    pooling: list[Literal["mean", "max", "first"]]
    token_layer: int | None
    frozen_layers: int | None
    max_tokens: int
    pools_segments: bool
    precision: str


class StoredFeatures(_Stored):
    view: str
    spec: StoredSpec | None  # None where no member needs an encoder
    folder: _Inside | None  # where an exported model holds its encoder


class StoredMember(_Stored):
    kind: str
    features: _Name
    network: LabelNetwork | PairNetwork | None


class StoredFile(_Stored):
    file: _Inside
    sha256: str


class StoredModel(StoredFile):
    member: _Name
    weights: list[float]  # in PAI's vote, for each column


class Manifest(_Stored):
    format: Literal[2]
    task: Annotated[StoredLabels | StoredPairs, Field(discriminator="name")]
    reading: Annotated[RowReading | DocumentReading, Field(discriminator="task")]
    features: dict[_Name, StoredFeatures]
    members: dict[_Name, StoredMember]
    models: Annotated[list[StoredModel], Field(min_length=1)]
    method: Literal["calibrated", "average", "vote"]
    calibration: StoredFile | None
    thresholds: list[float]
    at_least_one: bool
    one_label: bool

    @property
    def files(self) -> list[StoredFile]:
        return [*self.models, *filter(None, [self.calibration])]


_BY_TASK: dict[str, tuple[type[_Stored], ...]] = {
    "multilabel": (StoredLabels, RowReading, LabelNetwork),
    "ecpe": (StoredPairs, DocumentReading, PairNetwork),
}


def make_manifest(values: dict[str, Any]) -> Manifest:
    """From the task, the reading and each member's recipe, only what prediction needs is kept."""
    task, reading, network = _BY_TASK[values["task"]["name"]]
    members = {
        name: StoredMember.of(recipe | {"network": network.of(recipe) if recipe["kind"] == "neural" else None})
        for name, recipe in values["members"].items()
    }
    kept = {"task": task.of(values["task"]), "reading": reading.of(values["reading"]), "members": members}
    return Manifest.of(values | kept | {"format": FORMAT})


# Format 1 settled nothing on its training file.
_FORMAT_1_READING = {
    "encoding": "utf-8",
    "delimiter": "auto",
    "label_form": ["auto"],
    "label_threshold": None,
    "blank_labels": "auto",
    "missing_values": ["NA", "N/A", "#N/A", "NaN", "NULL"],
    "repeated_texts": "keep",
}


def _from_format_1(old: dict[str, Any]) -> Manifest:
    old = old | {"reading": _FORMAT_1_READING | old["reading"]}
    members = {name: recipe | {"kind": "neural"} for name, recipe in old["members"].items()}
    task = old["task"] | {"label_names": old["label_names"], "rare": [], "has_classes": False}
    return make_manifest(old | {"task": task, "members": members, "calibration": None, "one_label": False})


def write_manifest(folder: Path, manifest: Manifest) -> None:
    content = manifest.model_dump()
    write_json(folder / "model.json", {**content, "checksum": digest(content)})


def read_manifest(folder: Path) -> Manifest:
    path = folder / "model.json"
    if not path.is_file():
        raise TailfoldError(f"{folder} is not a model: it has no model.json. Name a folder such as outputs/NAME/model.")
    check_confined(folder)
    try:
        content = read_json(path)
        if content["format"] > FORMAT:
            raise TailfoldError(
                f"{folder} has format {content['format']}, and this tailfold reads up to {FORMAT}. Upgrade tailfold."
            )
        if content.pop("checksum") != digest(content):
            raise damaged(path)
        return _from_format_1(content) if content["format"] == 1 else Manifest.model_validate(content)
    except (ValueError, KeyError, TypeError, ValidationError) as error:
        raise damaged(path) from error


def checked_path(folder: Path, stored: StoredFile) -> Path:
    path = folder / stored.file
    if not (path.is_file() and sha256(path) == stored.sha256):
        raise damaged(path)
    return path


def damaged(path: Path) -> TailfoldError:
    return TailfoldError(f"{path} is missing, damaged or edited. Copy the model again, or restore it with `dvc pull`.")
