"""Rerun a paper's ablations with the CPU recipe, and print Markdown tables of validation scores.

    python bench/ablations.py pai [--table view] [--seeds 3]

Finished experiments and folds are kept, so the same command resumes. Each table is also plotted in
outputs/ablations/.
"""

import argparse
from pathlib import Path
from statistics import fmean, stdev

import plotly.graph_objects as go

from ablation_rows import STUDIES, Row
from ablation_runs import plan_trial, run_trials
from tailfold.compute.files import read_json
from tailfold.errors import TailfoldError, choices, short_errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("--table", action="append", help="only this table; may repeat")
    parser.add_argument("--seeds", type=int, default=3, choices=range(2, 11))
    options = parser.parse_args()
    study = STUDIES[options.study]
    titles = options.table or list(study.tables)
    for title in titles:
        if title not in study.tables:
            raise TailfoldError(f"There is no table '{title}'. {choices(title, study.tables)}")
    seeds = range(options.seeds)
    trials = {
        title: [[plan_trial(study, row, seed) for seed in seeds] for row in study.tables[title]] for title in titles
    }
    run_trials([trial for table in trials.values() for row in table for trial in row])
    for title, table in trials.items():
        rows, scores = study.tables[title], [[read_json(trial.result) for trial in row] for row in table]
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


if __name__ == "__main__":
    with short_errors():
        main()
