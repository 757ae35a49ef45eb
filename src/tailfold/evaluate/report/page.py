"""Put an evaluation into one HTML file that needs no network."""

import inspect
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from tailfold.evaluate.evaluation import Evaluation
from tailfold.evaluate.report.charts import charts
from tailfold.evaluate.terminal import cautions, figure


def render_report(name: str, evaluation: Evaluation, published: Sequence[dict[str, Any]] = ()) -> str:
    """The task's own folder has the parts of the page that show its mistakes."""
    task, shown = evaluation.dataset.task, evaluation.shown
    validation = {row["name"]: row["f1"] for row in evaluation.vote["validation"].scorer.breakdown()}
    rows = [
        {**row, "validation_f1": validation.get(row["name"]), "threshold": evaluation.thresholds.get(row["name"])}
        for row in shown.scorer.breakdown()
    ]
    mistakes, mistake_count = task.mistakes(shown.rows, shown.decisions, shown.predictions.scores)
    loader = jinja2.FileSystemLoader([Path(__file__).parent / "assets", Path(inspect.getfile(type(task))).parent])
    page = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("report.html")
    return page.render(
        name=name,
        figure=figure,
        evaluation=evaluation,
        cautions=cautions(evaluation.scores()),
        task=task,
        published=published,
        rows=rows,
        confusions=task.confusions(shown.scorer.gold, shown.scorer.predicted),
        charts=charts(evaluation),
        shown=mistakes,
        mistake_count=mistake_count,
        plotly=get_plotlyjs(),
    )
