"""Score the vote's decisions against the original gold, and write the predictions and the report."""

from collections.abc import Sequence
from typing import Any

from tailfold.examples import Example
from tailfold.files import digest, read_json, write_json, write_json_lines
from tailfold.pipeline.stage import Paths
from tailfold.report.findings import Findings, Judged
from tailfold.report.page import write_report
from tailfold.scoring.bootstrap import intervals
from tailfold.settings.sections import Evaluate
from tailfold.splitting.plan import Plan
from tailfold.tasks import dump_task
from tailfold.voting.outcome import Outcome


def run(paths: Paths, settings: Evaluate) -> None:
    task, examples = paths.prepared()
    clusters = Plan.load(paths.work("split") / "plan.json").clusters
    trained = read_json(paths.work("train") / "index.json")
    parts = ["validation", "test"] if settings.score_test else ["validation"]

    def load(team: str, part: str) -> Outcome:
        return Outcome.load(paths.work("ensemble") / team / f"{part}.safetensors")

    def judge(team: str, part: str, with_intervals: bool = True) -> Judged:
        outcome = load(team, part)
        answers = outcome.answers(task, examples)
        return Judged(outcome, answers, intervals(answers.score, clusters[outcome.rows]) if with_intervals else {})

    findings = Findings(
        dataset=paths.dataset,
        task=task,
        examples=examples,
        vote={part: judge("vote", part) for part in parts},
        baseline={part: judge("baseline", part) for part in parts},
        members={name: {part: judge(f"members/{name}", part, False) for part in parts} for name in trained["members"]},
        thresholds=read_json(paths.metrics("ensemble"))["thresholds"],
        models=trained["models"],
        published=read_json(paths.work("fetch") / "published.json"),
    )
    _write_metrics(paths, findings)
    write_json(paths.work("evaluate") / "task.json", dump_task(task))
    for part, judged in findings.vote.items():
        write_json(paths.work("evaluate") / f"{part}.json", _for_comparing(judged, examples, clusters), indent=None)
    test = load("vote", "test")
    lines = list(test.candidates(task, examples).predictions(test.decisions, test.scores))
    write_json_lines(paths.output("predictions.jsonl"), (lines[index] for index in test.rows.argsort()))
    write_report(paths.output("report.html"), findings)


def _write_metrics(paths: Paths, findings: Findings) -> None:
    headline = findings.task.headline
    scores: dict[str, Any] = {"validation": findings.vote["validation"].answers.rounded(headline)}
    if "test" in findings.vote:
        scores |= findings.vote["test"].answers.rounded()
        scores["baseline"] = findings.baseline["test"].answers.rounded(headline)
    paths.write_metrics("scores", scores)
    details = {
        part: {
            **judged.answers.rounded(),
            "intervals": {name: dict(zip(("low", "high"), judged.intervals[name], strict=True)) for name in headline},
            "labels": {row.pop("name"): row for row in judged.answers.breakdown()},
            "folds": {
                f"fold{number}": {name: round(fold[name], 4) for name in headline}
                for number, fold in enumerate(judged.answers.fold_scores(), 1)
            },
        }
        for part, judged in findings.vote.items()
    }
    paths.write_metrics("evaluate", details)
    write_json(paths.plot("labels"), findings.shown.answers.breakdown())


def _for_comparing(judged: Judged, examples: Sequence[Example], clusters: Any) -> dict[str, Any]:
    """What `tailfold compare` reads: it pairs two runs' rows by file, id and gold."""
    rows = [examples[row] for row in judged.outcome.rows]
    return {
        "keys": [digest(example.part, example.id, example.gold)[:16] for example in rows],
        "clusters": clusters[judged.outcome.rows].tolist(),
        "folds": judged.answers.folds,
        "gold": judged.answers.gold,
        "predicted": judged.answers.predicted,
    }
