"""The papers' ablation tables. Keys are those of params.yaml, relative to the dataset."""

from dataclasses import dataclass, field
from typing import Any

Settings = dict[str, Any]


@dataclass
class Row:
    name: str
    paper: float | None
    members: list[Settings]  # how each differs from the `train` section
    overrides: Settings = field(default_factory=dict)  # of the other sections


@dataclass
class Study:
    dataset: str
    measure: str
    base: Settings
    features: dict[str, Settings]  # a member names one, or takes the first
    tables: dict[str, list[Row]]


_SMALL = "sentence-transformers/all-MiniLM-L6-v2"
_VIEWS = {"premise": 0.462, "concat": 0.460, "rewrite": 0.468, "augment": 0.463}
_LOSSES = {"bce": 0.460, "focal": 0.469, "cb": 0.478, "db": 0.469, "cb_ntr": 0.492}
_ENCODERS: dict[str, tuple[float | None, Settings]] = {
    "mpnet": (None, {"encoder": "sentence-transformers/all-mpnet-base-v2"}),
    "bert-base": (0.362, {"encoder": "google-bert/bert-base-uncased"}),
    "roberta-base": (0.422, {"encoder": "FacebookAI/roberta-base"}),
    "roberta-large": (0.460, {"encoder": "FacebookAI/roberta-large", "layers": [10, 14, 18], "token_layer": 14}),
}
_EACH_VIEW = [{"features": view} for view in _VIEWS]
_JOINED = {"augment.min_share": 0.15, "augment.max_growth": 2.0, "augment.views": ["augment"]}
_ONE_HEAD = {
    "train.kinds": "auto",
    "train.learning_rate": 0.0007,
    "train.weight_decay": 2.5,
    "ensemble.method": "average",
    "ensemble.at_least_one": False,
}


def _encoder_rows(*names: str) -> list[Row]:
    return [Row(name, _ENCODERS[name][0], [{"features": name}]) for name in names]


# As in the paper: one model trains on the training file, and is scored on the validation file.
PAI = Study(
    "valueeval",
    "macro_f1",
    {"split.valid": "hold_out", "split.folds": 1, **_ONE_HEAD},
    {view: {"token_layer": "auto", "encoder": _SMALL, "view": view} for view in _VIEWS}
    | {name: {"token_layer": "auto", **settings, "view": "premise"} for name, (_, settings) in _ENCODERS.items()},
    {
        "view": [
            Row(view, score, [{"features": view}], _JOINED if view == "augment" else {})
            for view, score in _VIEWS.items()
        ],
        "loss, thresholds tuned": [Row(loss, None, [{"loss": loss}]) for loss in _LOSSES],
        "loss, threshold 0.5": [
            Row(loss, score, [{"loss": loss}], {"ensemble.thresholds": "fixed"}) for loss, score in _LOSSES.items()
        ],
        "thresholds": [
            Row(rule, None, [{}], {"ensemble.thresholds": rule}) for rule in ("per_label", "global", "fixed")
        ],
        "ensemble": [
            Row("one model", 0.492, [{}]),
            Row("vote of four views", 0.512, _EACH_VIEW, _JOINED | {"ensemble.method": "vote"}),
            Row("average of four views", None, _EACH_VIEW, _JOINED),
        ],
        "encoder": [Row("MiniLM", None, [{}]), *_encoder_rows("mpnet", "roberta-large")],
        "the paper's base encoders": _encoder_rows("bert-base", "roberta-base"),
    },
)

_ASYMMETRY, _CONTRASTIVE = {"asymmetry_weight": 0}, {"contrastive_weight": 0}
_EMOTION_CLUES, _CAUSE_CLUES, _GUIDANCE = {"emotion_clues": False}, {"cause_clues": False}, {"emotion_guidance": False}
_ADJUSTING = _EMOTION_CLUES | _CAUSE_CLUES | _GUIDANCE

JCB = Study(
    "ecpe",
    "pair_f1",
    # Four folds and half the width make the 48 runs fit an hour on two cores.
    {"split.folds": 4, "train.width": 96},
    {"main": {"encoder": "google-bert/bert-base-chinese"}},
    {
        "part": [
            Row("JCB", 0.7737, [{}]),
            Row("without asymmetry", 0.7634, [_ASYMMETRY]),
            Row("without contrastive", 0.7605, [_CONTRASTIVE]),
            Row("without constrained learning", 0.7526, [_ASYMMETRY | _CONTRASTIVE]),
            Row("without emotion clues", 0.7655, [_EMOTION_CLUES]),
            Row("without cause clues", 0.7667, [_CAUSE_CLUES]),
            Row("without clue alignment", 0.7638, [_EMOTION_CLUES | _CAUSE_CLUES]),
            Row("without emotion guidance", 0.7676, [_GUIDANCE]),
            Row("without boundary adjusting", 0.7619, [_ADJUSTING]),
            Row("clause encoder alone", 0.7444, [_ASYMMETRY | _CONTRASTIVE | _ADJUSTING]),
        ],
        "graph layers": [
            Row(str(k), paper, [{"graph_layers": k}]) for k, paper in {1: 0.7737, 2: 0.7558, 3: 0.747}.items()
        ],
        "distance": [
            Row(str(limit or "no limit"), paper, [{}], {"prepare.max_distance": limit})
            for limit, paper in {1: None, 2: None, 3: 0.7737, 6: None, None: 0.7509}.items()
        ],
    },
)

STUDIES = {"pai": PAI, "jcb": JCB}
