"""Rerun a paper's ablations with the CPU recipe, and print Markdown tables of validation scores.

    python bench/ablations.py pai [--table view] [--seeds 3]

Each row and seed is one DVC experiment. Finished ones are kept, so the same command resumes. Each table is also
plotted in outputs/ablations/.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path
from statistics import fmean, stdev

import plotly.graph_objects as go

from ablation_rows import STUDIES, Row, Study
from tailfold.commands.preset import PARAMS, appending, with_overrides
from tailfold.errors import TailfoldError, choices, short_errors
from tailfold.files import atomic, code_digest, digest, read_json, write_json
from tailfold.pipeline.stage import Paths, store
from tailfold.settings.params import parse_params


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--table", action="append", help="only this table; may repeat")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 11))
    options = parser.parse_args()
    study = STUDIES[options.study]
    for title in options.table or study.tables:
        if title not in study.tables:
            raise TailfoldError(f"There is no table '{title}'. {choices(title, study.tables)}")
        rows = study.tables[title]
        seeds = [f"train.seed={seed}" for seed in range(options.seeds)]
        scores = [[score(study, [*row.overrides, seed]) for seed in seeds] for row in rows]
        print(markdown(title, study.measure, rows, scores), end="\n\n", flush=True)
        plot(Path("outputs/ablations", options.study, f"{title}.html"), study.measure, rows, scores)


def markdown(title: str, measure: str, rows: list[Row], scores: list[list[float]]) -> str:
    lines = [f"| {title} | paper | validation {measure} | standard deviation |", "|---|---|---|---|"]
    for row, own in zip(rows, scores, strict=True):
        paper = "" if row.paper is None else f"{row.paper:.3f}"
        lines.append(f"| {row.name} | {paper} | {fmean(own):.3f} | {stdev(own):.3f} |")
    return "\n".join(lines)


def plot(path: Path, measure: str, rows: list[Row], scores: list[list[float]]) -> None:
    names, spread = [row.name for row in rows], {"array": list(map(stdev, scores))}
    ours = go.Scatter(name="tailfold", x=names, y=list(map(fmean, scores)), error_y=spread, mode="markers")
    paper = go.Scatter(name="paper", x=names, y=[row.paper for row in rows], mode="markers")
    path.parent.mkdir(parents=True, exist_ok=True)
    layout = {"xaxis": {"title": path.stem, "type": "category"}, "yaxis": {"title": measure}}
    go.Figure([ours, paper], layout).write_html(path)


def full_overrides(study: Study, overrides: list[str]) -> list[str]:
    relative = [*study.base, *overrides, "evaluate.score_test=false"]
    own = [re.sub(r"^~?", rf"\g<0>datasets.{study.dataset}.", override) for override in relative]
    return appending([f"active=[{study.dataset}]", "publish.max_model_mb=0", *own])


def score(study: Study, overrides: list[str]) -> float:
    overrides = full_overrides(study, overrides)
    # Keyed by what the overrides come to, so that rows which are the same experiment run once.
    settings = parse_params(with_overrides(PARAMS.read_text(encoding="utf-8"), overrides)).datasets[study.dataset]
    result: Path = store("ablations") / f"{digest(settings.as_dict(), code_digest('.'))}.json"
    if not result.exists():
        command = ["./run", *(f"--set-param={override}" for override in overrides)]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise TailfoldError("An experiment failed. Mend its cause, and run the same command to resume.")
        with atomic(result) as scratch:
            write_json(scratch, read_json(Paths(study.dataset).metrics("scores")))
    return read_json(result)["validation"][study.measure]


if __name__ == "__main__":
    with short_errors():
        main()
