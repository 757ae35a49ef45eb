"""The report's Plotly figures."""

import html
from typing import Any

import numpy as np
import plotly.graph_objects as go
from plotly.colors import qualitative

from tailfold.report.findings import Findings
from tailfold.voting.thresholds import GRID, threshold_curves

_PART_COLOURS = {"validation": "#9db7d5", "test": "#1f5fa8"}
_CURVES_AT_FIRST = 6


def charts(findings: Findings) -> dict[str, Any]:
    """Each figure's JSON, by title."""
    figures = {
        "Rare labels against common ones": _by_support(findings) if len(findings.task.columns) > 1 else None,
        "Precision and recall": _precision_recall(findings),
        "Each member against the vote": _members(findings),
        "Spread over folds": _folds(findings),
        "Training: validation average precision": _training(findings, "validation_average_precision"),
        "Training: loss": _training(findings, "loss"),
    }
    style = {"template": "plotly_white", "height": 330, "margin": {"l": 10, "r": 10, "t": 10, "b": 10}}
    return {title: figure.update_layout(style).to_plotly_json() for title, figure in figures.items() if figure}


def _plain(text: str) -> str:
    """Plotly reads some HTML in any text."""
    return html.escape(text, quote=False)


def _by_support(findings: Findings) -> go.Figure:
    figure = go.Figure(
        layout={
            "xaxis": {"title": "gold rows", "type": "log", "dtick": "D2", "minorloglabels": "complete"},
            "yaxis": {"title": "F1", "range": [-0.03, 1.03]},
        }
    )
    for name, team, colour in (("baseline", findings.baseline, "#c4c9d0"), ("model", findings.vote, "#1f5fa8")):
        rows = [row for row in team[findings.part].answers.breakdown() if row["support"]]
        figure.add_scatter(
            x=[row["support"] for row in rows],
            y=[row["f1"] for row in rows],
            text=[_plain(row["name"]) for row in rows],
            name=name,
            mode="markers",
            marker={"color": colour, "size": 9},
        )
    return figure


def _precision_recall(findings: Findings) -> go.Figure:
    outcome = findings.shown.outcome
    targets = outcome.candidates(findings.task, findings.examples).targets()
    curves, support = threshold_curves(outcome.scores, targets), targets.sum(axis=0)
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
            name=_plain(findings.task.columns[column][:30]),
            mode="lines",
            visible=True if rank in at_first else "legendonly",
        )
    return figure


def _members(findings: Findings) -> go.Figure:
    measure = findings.task.headline[0]
    teams = {**findings.members, "the vote": findings.vote, "the baseline": findings.baseline}
    figure = go.Figure(layout={"yaxis": {"title": measure}, "xaxis": {"type": "category"}})
    for part in findings.vote:
        scores = [team[part].answers.score()[measure] for team in teams.values()]
        figure.add_bar(x=list(teams), y=scores, name=part, texttemplate="%{y:.3f}", marker_color=_PART_COLOURS[part])
    return figure


def _folds(findings: Findings) -> go.Figure:
    """Each test fold's score or, where all folds share one test set, each model's own validation score."""
    measure, figure = findings.task.headline[0], go.Figure(layout={"xaxis": {"title": "fold", "dtick": 1}})
    if len(findings.shown.answers.fold_scores()) > 1:
        for part, judged in findings.vote.items():
            scores = [fold[measure] for fold in judged.answers.fold_scores()]
            figure.add_bar(x=list(range(1, len(scores) + 1)), y=scores, name=part, marker_color=_PART_COLOURS[part])
        return figure.update_yaxes(title=measure)
    for member in findings.members:
        models = [model for model in findings.models if model["member"] == member]
        kept = [model["epochs"][model["kept_epoch"] - 1]["validation_average_precision"] for model in models]
        figure.add_scatter(
            x=[model["fold"] + 1 for model in models], y=kept, name=member, mode="markers", marker_size=9
        )
    return figure.update_yaxes(title="validation average precision")


def _training(findings: Findings, measure: str) -> go.Figure:
    figure = go.Figure(layout={"xaxis": {"title": "epoch"}})
    for model in findings.models:
        colour = qualitative.Plotly[list(findings.members).index(model["member"]) % len(qualitative.Plotly)]
        figure.add_scatter(
            x=[epoch["epoch"] for epoch in model["epochs"]],
            y=[epoch[measure] for epoch in model["epochs"]],
            text=model["name"],
            name=model["member"],
            legendgroup=model["member"],
            showlegend=model["fold"] == 0,
            mode="lines" if len(model["epochs"]) > 1 else "markers",
            line={"color": colour, "width": 1.2},
        )
    return figure
