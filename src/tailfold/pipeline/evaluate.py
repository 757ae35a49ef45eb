"""Score the vote's decisions against the original gold, and write the predictions and the report."""

from typing import Any

from tailfold.files import write_json, write_json_lines
from tailfold.pipeline.stage import Paths
from tailfold.report.page import write_report
from tailfold.settings.sections import Evaluate
from tailfold.voting.outcome import Outcome, fold_scores


def run(paths: Paths, settings: Evaluate) -> None:
    task, examples = paths.prepared()

    def load(name: str) -> Outcome:
        return Outcome.load(paths.work("ensemble") / f"{name}.safetensors")

    def headline(name: str) -> dict[str, float]:
        scores = load(name).score(task, examples)
        return {measure: scores[measure] for measure in task.headline}

    test = load("test")
    scores: dict[str, Any] = {"validation": headline("validation")}
    if settings.score_test:
        scores |= {**test.score(task, examples), "baseline": headline("baseline_test")}
    paths.write_metrics("scores", scores)

    part = "test" if settings.score_test else "validation"
    shown = load(part)
    gold, predicted = shown.answers(task, examples)
    breakdown = task.breakdown(gold, predicted)
    folds = {f"fold{n}": fold for n, fold in enumerate(fold_scores(task, gold, predicted, shown.contests), 1)}
    paths.write_metrics(
        "evaluate", {part: {"labels": {row["name"]: row for row in breakdown}, "folds": folds}}
    )
    write_json(paths.plot("labels"), breakdown)

    lines = list(test.candidates(task, examples).predictions(test.decisions, test.scores))
    write_json_lines(paths.output("predictions.jsonl"), (lines[index] for index in test.rows.argsort()))
    write_report(paths.output("report.html"), paths.dataset, scores, breakdown)
