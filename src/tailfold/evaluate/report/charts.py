"""The report's Plotly figures, as plain JSON. Plotly's own classes take seconds to check a few hundred curves."""

import html
from itertools import cycle
from typing import Any

import numpy as np
from plotly.colors import qualitative

from tailfold.ensemble.thresholds import GRID, threshold_curves
from tailfold.evaluate.evaluation import Evaluation
from tailfold.evaluate.scores import calibration_error

Figure = dict[str, Any]
_BLUE, _GREY = "#1f5fa8", "#c4c9d0"
_PART_COLOURS = {"validation": "#9db7d5", "test": _BLUE}
_CURVES_AT_FIRST = 6


def charts(evaluation: Evaluation) -> dict[str, Figure]:
    """By title. One with nothing to show is left out."""
    figures = {
        "Rare labels against common ones": _by_support(evaluation),
        "Precision and recall": _precision_recall(evaluation),
        "Calibration": _calibration(evaluation),
        "Each member against the vote": _members(evaluation),
        "Spread over folds": _folds(evaluation),
        "Training: validation average precision": _training(evaluation, "validation_average_precision"),
        "Training: loss": _training(evaluation, "loss"),
    }
    return {title: figure for title, figure in figures.items() if figure["data"]}


def _figure(traces: list[dict[str, Any]], x: dict[str, Any], y: dict[str, Any]) -> Figure:
    layout: dict[str, Any] = {"height": 330, "margin": dict.fromkeys("lrtb", 10), "font": {"color": "#2a3f5f"}}
    for name, axis in (("xaxis", x), ("yaxis", y)):
        layout[name] = axis | {"title": {"text": axis.get("title", "")}, "automargin": True, "zeroline": False}
    return {"data": traces, "layout": layout}


def _trace(name: str, x: Any, y: Any, colour: str | None = None, **style: Any) -> dict[str, Any]:
    return {"name": _plain(name), "x": list(x), "y": list(y), "marker": {"color": colour, "size": 9}, **style}


def _plain(text: str) -> str:
    """Plotly reads some HTML in any text."""
    return html.escape(text, quote=False)


def _by_support(evaluation: Evaluation) -> Figure:
    traces = []
    for name, own, colour in (("baseline", evaluation.baseline, _GREY), ("model", evaluation.vote, _BLUE)):
        rows = [row for row in own[evaluation.part].scorer.breakdown() if row["support"]]
        support, f1, labels = ([row[key] for row in rows] for key in ("support", "f1", "name"))
        traces.append(_trace(name, support, f1, colour, text=list(map(_plain, labels)), mode="markers"))
    x = {"title": "gold rows", "type": "log", "dtick": "D2", "minorloglabels": "complete"}
    return _figure(traces * (len(evaluation.dataset.task.columns) > 1), x, {"title": "F1", "range": [-0.03, 1.03]})


def _precision_recall(evaluation: Evaluation) -> Figure:
    targets = evaluation.shown.rows.targets
    curves, support = threshold_curves(evaluation.shown.predictions.scores, targets), targets.sum(axis=0)
    columns = [column for column in np.argsort(-support, kind="stable") if support[column]]
    at_first, traces = set(np.linspace(0, len(columns) - 1, _CURVES_AT_FIRST).round().astype(int)), []
    for rank, column in enumerate(columns):
        points = np.flatnonzero(curves["recall"][:, column])[::2]
        x, y = (curves[name][points, column].round(3).tolist() for name in ("recall", "precision"))
        text = [f"threshold {threshold:.2f}" for threshold in GRID[points]]
        name, visible = evaluation.dataset.task.columns[column][:30], rank in at_first or "legendonly"
        traces.append(_trace(name, x, y, text=text, mode="lines", visible=visible))
    return _figure(traces, {"title": "recall", "range": [0, 1.02]}, {"title": "precision", "range": [0, 1.02]})


def _calibration(evaluation: Evaluation) -> Figure:
    traces = [_trace("perfect", [0, 1], [0, 1], mode="lines", line={"color": _GREY, "dash": "dot"})]
    for part, scored in evaluation.vote.items():
        x, y, sizes = ([own[key] for own in scored.reliability] for key in ("score", "gold", "decisions"))
        name = f"{part}, error {calibration_error(scored.reliability):.3f}"
        traces.append(_trace(name, x, y, _PART_COLOURS[part], text=[f"{size:,} decisions" for size in sizes]))
    return _figure(traces, {"title": "mean score"}, {"title": "share that is gold"})


def _members(evaluation: Evaluation) -> Figure:
    measure, traces = evaluation.dataset.task.headline[0], []
    owns = {**evaluation.alone, "the vote": evaluation.vote, "the baseline": evaluation.baseline}
    for part in evaluation.vote:
        scores = [own[part].scorer.score()[measure] for own in owns.values()]
        traces.append(_trace(part, owns, scores, _PART_COLOURS[part], type="bar", texttemplate="%{y:.3f}"))
    return _figure(traces, {"type": "category"}, {"title": measure})


def _folds(evaluation: Evaluation) -> Figure:
    """Each test fold's score or, where all folds share one test set, each network's own validation score."""
    measure, x, traces = evaluation.dataset.task.headline[0], {"title": "fold", "dtick": 1}, []
    if len(evaluation.shown.scorer.fold_scores()) > 1:
        for part, scored in evaluation.vote.items():
            scores = [fold[measure] for fold in scored.scorer.fold_scores()]
            traces.append(_trace(part, range(1, len(scores) + 1), scores, _PART_COLOURS[part], type="bar"))
        return _figure(traces, x, {"title": measure})
    for name, member in evaluation.members.items():
        if kept := {m.folds[0] + 1: m.curve[m.kept_epoch - 1] for m in member.models if m.kept_epoch}:
            scores = [epoch["validation_average_precision"] for epoch in kept.values()]
            traces.append(_trace(name, kept, scores, mode="markers"))
    return _figure(traces, x, {"title": "validation average precision"})


def _training(evaluation: Evaluation, measure: str) -> Figure:
    traces = []
    for (name, member), colour in zip(evaluation.members.items(), cycle(qualitative.Plotly)):
        for model in (model for model in member.models if model.curve):
            x, y = ([epoch[key] for epoch in model.curve] for key in ("epoch", measure))
            style = {"mode": "lines" if len(x) > 1 else "markers", "line": {"color": colour, "width": 1.2}}
            legend = {"legendgroup": name, "showlegend": model is member.models[0]}
            traces.append(_trace(name, x, y, colour, text=model.name, **style, **legend))
    return _figure(traces, {"title": "epoch"}, {})
