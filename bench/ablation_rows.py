"""The papers' ablation tables, as overrides of params.yaml. Keys are relative to the dataset."""

from dataclasses import dataclass


@dataclass
class Row:
    name: str
    paper: float | None
    overrides: list[str]


@dataclass
class Study:
    dataset: str
    measure: str
    base: list[str]
    tables: dict[str, list[Row]]


def _features(views: list[str], encoder: str = "sentence-transformers/all-mpnet-base-v2") -> list[str]:
    return ["~encode.features", *(f"encode.features.{view}={{encoder:{encoder},view:{view}}}" for view in views)]


_VIEWS = {"concat": 0.460, "premise": 0.462, "rewrite": 0.468, "augment": 0.463}
_LOSSES = {"bce": 0.460, "focal": 0.469, "cb": 0.478, "db": 0.469, "cb_ntr": 0.492}
_ENCODERS = {
    "sentence-transformers/all-mpnet-base-v2": None,
    "google-bert/bert-base-uncased": 0.362,
    "FacebookAI/roberta-base": 0.422,
    "FacebookAI/roberta-large": 0.460,
}
_AT_HALF = "ensemble.thresholds=fixed"

# As in the paper: one model trains on the training file, and is scored on the validation file.
PAI = Study(
    "valueeval",
    "macro_f1",
    ["split.valid=hold_out", "split.folds=1", *_features(["premise"])],
    {
        "view": [Row(view, score, _features([view])) for view, score in _VIEWS.items()],
        "loss, thresholds tuned": [Row(loss, None, [f"train.loss={loss}"]) for loss in _LOSSES],
        "loss, threshold 0.5": [Row(loss, score, [f"train.loss={loss}", _AT_HALF]) for loss, score in _LOSSES.items()],
        "thresholds": [Row(rule, None, [f"ensemble.thresholds={rule}"]) for rule in ("fixed", "global", "per_label")],
        "ensemble": [
            Row("one model", 0.492, []),
            Row("vote of four views", 0.512, [*_features(list(_VIEWS)), "ensemble.method=vote"]),
            Row("average of four views", None, _features(list(_VIEWS))),
        ],
        "encoder": [Row(name, score, _features(["premise"], name)) for name, score in _ENCODERS.items()],
    },
)

_CONSTRAINTS = ["train.asymmetry_weight=0", "train.contrastive_weight=0"]
_ADJUSTING = ["train.emotion_clues=false", "train.cause_clues=false", "train.emotion_guidance=false"]

JCB = Study(
    "ecpe",
    "pair_f1",
    ["~train.members"],
    {
        "part": [
            Row("JCB", 0.7737, []),
            Row("without asymmetry", 0.7634, _CONSTRAINTS[:1]),
            Row("without contrastive", 0.7605, _CONSTRAINTS[1:]),
            Row("without constrained learning", 0.7526, _CONSTRAINTS),
            Row("without emotion clues", 0.7655, _ADJUSTING[:1]),
            Row("without cause clues", 0.7667, _ADJUSTING[1:2]),
            Row("without clue alignment", 0.7638, _ADJUSTING[:2]),
            Row("without emotion guidance", 0.7676, _ADJUSTING[2:]),
            Row("without boundary adjusting", 0.7619, _ADJUSTING),
            Row("clause encoder alone", 0.7444, _CONSTRAINTS + _ADJUSTING),
        ],
        "graph layers": [Row(str(k), 0.7737 if k == 1 else None, [f"train.graph_layers={k}"]) for k in (1, 2, 3)],
        "distance": [
            Row(limit, {"3": 0.7737, "null": 0.7509}.get(limit), [f"prepare.max_distance={limit}"])
            for limit in ("1", "2", "3", "5", "10", "null")
        ],
    },
)

STUDIES = {"pai": PAI, "jcb": JCB}
