"""Put the findings into one HTML file that needs no network."""

from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
from plotly.offline import get_plotlyjs

from tailfold.report.charts import charts
from tailfold.report.findings import Findings
from tailfold.report.mistakes import label_mistakes, pair_documents
from tailfold.tasks import PairTask


def write_report(path: Path, findings: Findings) -> None:
    pairs = isinstance(findings.task, PairTask)
    shown, mistake_count = (pair_documents if pairs else label_mistakes)(findings)
    rows = _label_rows(findings)
    if not pairs:
        rows.sort(key=lambda row: -row["support"])
    loader = jinja2.FileSystemLoader(Path(__file__).parent / "assets")
    page = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")
    content = page.render(
        findings=findings,
        pairs=pairs,
        rows=rows,
        thirds=None if pairs else _thirds(rows),
        charts=charts(findings),
        shown=shown,
        mistake_count=mistake_count,
        plotly=get_plotlyjs(),
    )
    path.write_text(content, encoding="utf-8")


def _label_rows(findings: Findings) -> list[dict[str, Any]]:
    validation = {row["name"]: row["f1"] for row in findings.vote["validation"].answers.breakdown()}
    return [
        {**row, "validation_f1": validation.get(row["name"]), "threshold": findings.thresholds.get(row["name"])}
        for row in findings.shown.answers.breakdown()
    ]


def _thirds(rows: list[dict[str, Any]]) -> dict[str, float] | None:
    """The mean F1 of the commonest and of the rarest third of the labels."""
    scores = [row["f1"] for row in rows if row["support"]]
    third = len(scores) // 3
    return {"count": third, "common": fmean(scores[:third]), "rare": fmean(scores[-third:])} if third else None
