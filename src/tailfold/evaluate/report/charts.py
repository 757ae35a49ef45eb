"""The report's Plotly figures."""

import html
from itertools import cycle
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from tailfold.ensemble.thresholds import GRID, threshold_curves
from tailfold.evaluate.evaluation import Evaluation
from tailfold.evaluate.scores import calibration_error

_PART_COLOURS = {"validation": "#9db7d5", "test": "#1f5fa8"}
_CURVES_AT_FIRST = 6


def charts(evaluation: Evaluation) -> dict[str, Any]:
    """Each figure's JSON, by title."""
    figures = {
        "Rare labels against common ones": _by_support(evaluation)
        if len(evaluation.dataset.task.columns) > 1
        else None,
        "Precision and recall": _precision_recall(evaluation),
        "Calibration": _calibration(evaluation),
        "Each member against the vote": _members(evaluation),
        "Spread over folds": _folds(evaluation),
        "Training: validation average precision": _training(evaluation, "validation_average_precision"),
        "Training: loss": _training(evaluation, "loss"),
    }
    style = {"template": "plotly_white", "height": 330, "margin": {"l": 10, "r": 10, "t": 10, "b": 10}}
    return {title: figure.update_layout(style).to_plotly_json() for title, figure in figures.items() if figure}


def _plain(text: str) -> str:
    """Plotly reads some HTML in any text."""
    return html.escape(text, quote=False)


def _by_support(evaluation: Evaluation) -> go.Figure:
    figure = go.Figure(
        layout={
            "xaxis": {"title": "gold rows", "type": "log", "dtick": "D2", "minorloglabels": "complete"},
            "yaxis": {"title": "F1", "range": [-0.03, 1.03]},
        }
    )
    for name, own, colour in (("baseline", evaluation.baseline, "#c4c9d0"), ("model", evaluation.vote, "#1f5fa8")):
        rows = [row for row in own[evaluation.part].scorer.breakdown() if row["support"]]
        figure.add_scatter(
            x=[row["support"] for row in rows],
            y=[row["f1"] for row in rows],
            text=[_plain(row["name"]) for row in rows],
            name=name,
            mode="markers",
            marker={"color": colour, "size": 9},
        )
    return figure


def _precision_recall(evaluation: Evaluation) -> go.Figure:
    targets = evaluation.shown.rows.targets
    curves, support = threshold_curves(evaluation.shown.predictions.scores, targets), targets.sum(axis=0)
    columns = [column for column in np.argsort(-support, kind="stable") if support[column]]
    at_first = set(np.linspace(0, len(columns) - 1, _CURVES_AT_FIRST).round().astype(int))
    figure = go.Figure(
        layout={"xaxis": {"title": "recall", "range": [0, 1.02]}, "yaxis": {"title": "precision", "range": [0, 1.02]}}
    )
    for rank, column in enumerate(columns):
        points = np.flatnonzero(curves["recall"][:, column])[::2]
        figure.add_scatter(
            x=curves["recall"][points, column].round(3).tolist(),
            y=curves["precision"][points, column].round(3).tolist(),
            text=[f"threshold {threshold:.2f}" for threshold in GRID[points]],
            name=_plain(evaluation.dataset.task.columns[column][:30]),
            mode="lines",
            visible=True if rank in at_first else "legendonly",
        )
    return figure


def _calibration(evaluation: Evaluation) -> go.Figure:
    figure = go.Figure(layout={"xaxis": {"title": "mean score"}, "yaxis": {"title": "share that is gold"}})
    figure.add_scatter(x=[0, 1], y=[0, 1], mode="lines", name="perfect", line={"color": "#c4c9d0", "dash": "dot"})
    for part, scored in evaluation.vote.items():
        figure.add_scatter(
            x=[own["score"] for own in scored.reliability],
            y=[own["gold"] for own in scored.reliability],
            text=[f"{own['decisions']:,} decisions" for own in scored.reliability],
            name=f"{part}, error {calibration_error(scored.reliability):.3f}",
            marker_color=_PART_COLOURS[part],
        )
    return figure


def _members(evaluation: Evaluation) -> go.Figure:
    measure = evaluation.dataset.task.headline[0]
    owns = {**evaluation.alone, "the vote": evaluation.vote, "the baseline": evaluation.baseline}
    figure = go.Figure(layout={"yaxis": {"title": measure}, "xaxis": {"type": "category"}})
    for part in evaluation.vote:
        scores = [own[part].scorer.score()[measure] for own in owns.values()]
        figure.add_bar(x=list(owns), y=scores, name=part, texttemplate="%{y:.3f}", marker_color=_PART_COLOURS[part])
    return figure


def _folds(evaluation: Evaluation) -> go.Figure | None:
    """Each test fold's score or, where all folds share one test set, each network's own validation score."""
    measure, figure = evaluation.dataset.task.headline[0], go.Figure(layout={"xaxis": {"title": "fold", "dtick": 1}})
    if len(evaluation.shown.scorer.fold_scores()) > 1:
        for part, scored in evaluation.vote.items():
            scores = [fold[measure] for fold in scored.scorer.fold_scores()]
            figure.add_bar(x=list(range(1, len(scores) + 1)), y=scores, name=part, marker_color=_PART_COLOURS[part])
        return figure.update_yaxes(title=measure)
    for name, member in evaluation.members.items():
        kept = {
            m.folds[0] + 1: m.curve[m.kept_epoch - 1]["validation_average_precision"]
            for m in member.models
            if m.kept_epoch
        }
        if kept:
            figure.add_scatter(x=list(kept), y=list(kept.values()), name=name, mode="markers", marker_size=9)
    return figure.update_yaxes(title="validation average precision") if figure.data else None


def _training(evaluation: Evaluation, measure: str) -> go.Figure | None:
    figure = go.Figure(layout={"xaxis": {"title": "epoch"}})
    for (name, member), colour in zip(evaluation.members.items(), cycle(qualitative.Plotly)):
        for model in (model for model in member.models if model.curve):
            figure.add_scatter(
                x=[epoch["epoch"] for epoch in model.curve],
                y=[epoch[measure] for epoch in model.curve],
                text=model.name,
                name=name,
                legendgroup=name,
                showlegend=model is member.models[0],
                mode="lines" if len(model.curve) > 1 else "markers",
                line={"color": colour, "width": 1.2},
            )
    return figure if figure.data else None
