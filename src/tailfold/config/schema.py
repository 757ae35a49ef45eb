"""The schema of one dataset's parameters: a class for each stage's section. docs/parameters.md explains them."""

import io
from dataclasses import dataclass
from itertools import cycle
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
)

# Names become file names and MLflow keys.
Name = Annotated[str, Field(pattern=r"^\w[\w-]*$")]
Share = Annotated[float, Field(ge=0, le=1)]
Fraction = Annotated[float, Field(ge=0, lt=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Strings = Annotated[list[str], BeforeValidator(_as_list)]
BASELINE = "baseline.model"  # its name among the members, none of which can have it
Pooling = Literal["mean", "max", "first"]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )


class Fetch(Section):
    corpus: Name | None = None
    train: str
    valid: str | None = None
    test: str | None = None
    train_labels: str | None = None
    valid_labels: str | None = None
    test_labels: str | None = None
    label_names: str | None = None
    label_descriptions: str | None = None
    folds: Strings = []


# The options of `tailfold init` and `tailfold.fit` that are keys of `fetch`, and those that are keys of `prepare`.
FILE_OPTIONS = tuple(name for name in Fetch.model_fields if name not in ("corpus", "folds"))
READING_OPTIONS = (
    *("task", "text", "id", "group", "columns", "delimiter", "encoding", "labels", "label_form", "label_separator"),
    *("label_threshold", "blank_labels", "missing_values", "repeated_texts"),
)
LabelForm = Literal["auto", "flags", "list", "multi_hot"]


def _known_encoding(name: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise ValueError("name an encoding such as utf-8, cp1252 or utf-16") from None
    return name


def _one_for_each_column(forms: list[str], info: ValidationInfo) -> list[str]:
    if len(forms) != 1 and not 0 < len(forms) == len(info.data.get("labels", ())):
        raise ValueError("give one form, or one for each column of `labels`")
    return forms


class Prepare(Section):
    task: str
    id: str | None = None
    group: str | None = None
    fold: str | None = None
    max_rows: PositiveInt | None = None
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8"

    @property
    def view_names(self) -> list[str]:
        return ["text"]


class Stance(Section):
    column: str
    claim: str
    favor: Strings = ["in favor of"]
    against: Strings = ["against"]


class PrepareRows(Prepare):
    task: Literal["multilabel"] = "multilabel"
    text: Annotated[Strings, Field(min_length=1)] = ["text"]
    labels: Strings = []
    columns: Strings = []
    delimiter: Annotated[str, Field(pattern=r'^(auto|[^"\r\n])$')] = "auto"
    label_form: Annotated[list[LabelForm], BeforeValidator(_as_list), AfterValidator(_one_for_each_column)] = ["auto"]
    label_separator: Annotated[str, Field(min_length=1)] = "auto"
    label_threshold: Annotated[float, Field(gt=0, le=1)] | None = None
    blank_labels: Literal["auto", "no_label", "unlabelled"] = "auto"
    missing_values: Strings = ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "\\N"]
    repeated_texts: Literal["auto", "merge", "keep"] = "auto"
    views: dict[Name, Strings] = {}
    stance: Stance | None = None

    @property
    def view_names(self) -> list[str]:
        return list(self.views) or ["text"]

    @property
    def label_forms(self) -> dict[str, str]:
        """Each label column's form."""
        return dict(zip(self.labels, cycle(self.label_form)))


class PrepareDocuments(Prepare):
    task: Literal["ecpe"] = "ecpe"
    max_distance: NonNegativeInt | None = 3


class Split(Section):
    folds: Annotated[int, Field(ge=1, le=100)] | Literal["published"] = 8
    valid: Literal["join", "hold_out"] = "join"
    rotations: PositiveInt = 1
    seed: NonNegativeInt = 42


class Augment(Section):
    min_share: Fraction = 0
    max_growth: Positive = 1
    views: Literal["all"] | Strings = "all"
    seed: NonNegativeInt = 42


class FeatureSet(Section):
    encoder: str
    revision: str | None = None
    view: str = "text"
    layers: Literal["auto"] | Annotated[list[int], Field(min_length=1)] = "auto"
    pooling: Annotated[list[Pooling], BeforeValidator(_as_list), Field(min_length=1)] = ["mean"]
    token_layer: int | Literal["auto"] | None = "auto"
    trainable_layers: NonNegativeInt | Literal["all"] = 0
    max_tokens: Annotated[int, Field(ge=16)] = 512

    @property
    def has_encoder(self) -> bool:
        return self.encoder.lower() != "none"


class LabelFeatureSet(FeatureSet):
    token_layer: int | Literal["auto"] | None = None


class Encode(Section):
    precision: Literal["auto", "fp32"] = "auto"
    features: Annotated[dict[Name, FeatureSet], Field(min_length=1)]


class LabelEncode(Encode):
    features: Annotated[dict[Name, LabelFeatureSet], Field(min_length=1)]  # type: ignore[assignment]


class Recipe(Section):
    """What one member is, and which feature set it reads."""

    kind: str
    features: str | None = None


class Ridge(Recipe):
    penalty: Annotated[float, Field(ge=0.01)] = 0.5  # below this, single precision cannot solve it


class Neural(Recipe):
    kind: Literal["neural"] = "neural"
    width: PositiveInt = 512
    dropout: Fraction = 0.5
    epochs: PositiveInt = 8
    max_steps: PositiveInt | None = None
    patience: PositiveInt | None = 3
    monitor: Literal["average_precision", "f1"] = "average_precision"
    batch_size: PositiveInt | Literal["auto"] = "auto"
    learning_rate: Positive = 1.5e-3
    encoder_learning_rate: Positive = 5e-5
    weight_decay: Weight = 0.6
    warmup: Weight = 0.1
    decay_power: Weight = 1
    precision: Literal["auto", "fp32"] = "auto"
    seed: NonNegativeInt = 42


class LabelRecipe(Neural):
    head: Literal["mlp", "linear"] = "mlp"
    loss: Literal["bce", "focal", "cb", "cb_ntr", "db"] = "bce"
    beta: Fraction = 0.9


class PairRecipe(Neural):
    width: PositiveInt = 192
    dropout: Fraction = 0.15
    learning_rate: Positive = 1e-3
    loss: Literal["bce", "focal"] = "bce"
    graph_layers: NonNegativeInt = 1
    asymmetry_weight: Weight = 0.15
    contrastive_weight: Weight = 0.5
    margin: Weight = 1
    emotion_clues: bool = True
    cause_clues: bool = True
    emotion_guidance: bool = True
    clause_weight: Weight = 10
    ranking_weight: Weight = 1
    emotion_prior: bool = True
    standardize: bool = True


@dataclass(frozen=True)
class Train:
    """The `train` section, spelt out for each member and the baseline."""

    members: dict[str, Recipe]
    views: dict[str, str]  # what each one reads


class Ensemble(Section):
    method: Literal["calibrated", "average", "vote"] = "calibrated"
    weights: Literal["f1", "equal"] = "f1"
    thresholds: Literal["fixed", "global", "per_label"] = "per_label"
    threshold: Share = 0.5
    shrinkage: Weight = 30
    at_least_one: bool | Literal["auto"] = "auto"
    one_label: bool | Literal["auto"] = "auto"


class PairEnsemble(Ensemble):
    method: Literal["average", "vote"] = "average"
    thresholds: Literal["fixed", "global"] = "global"
    one_label: Literal[False] = False


class Evaluate(Section):
    score_test: bool = True
    all_scores: bool = False


class Publish(Section):
    max_model_mb: Weight = 1000


@dataclass(frozen=True)
class TaskSchema:
    """What differs by task."""

    prepare: type[Prepare]
    encode: type[Encode]
    neural: type[Neural]
    ensemble: type[Ensemble]
    baseline: str  # the kind of member that the model is measured against
    # The default kinds of member: those that read a view's words, and those that read a frozen encoder's vectors.
    over_words: tuple[str, ...] = ()
    over_vectors: tuple[str, ...] = ()


TASKS = {
    "multilabel": TaskSchema(
        PrepareRows,
        LabelEncode,
        LabelRecipe,
        Ensemble,
        "svm",
        ("words", "centroids", "keywords", "svm", "names"),
        ("kernel", "similarity"),
    ),
    "ecpe": TaskSchema(PrepareDocuments, Encode, PairRecipe, PairEnsemble, "position"),
}
