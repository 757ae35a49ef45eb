"""The ensemble and evaluate stages."""

from collections.abc import Mapping
from typing import Any

from tailfold.compute.cache import require_whole
from tailfold.compute.files import map_arrays, read_json, write_arrays, write_json, write_json_lines
from tailfold.config.params import Settings
from tailfold.data.dataset import Dataset
from tailfold.ensemble.fitting import VOTE, Ensemble, Predictions, cross_validate, fit_ensemble
from tailfold.evaluate.scores import Scorer
from tailfold.pipeline.data_stages import load_dataset, load_reading, load_split
from tailfold.pipeline.project import Paths
from tailfold.pipeline.training_stages import load_members
from tailfold.prediction.saving import save_model
from tailfold.tasks import dump_task

_ByPart = Mapping[str, Mapping[str, Predictions]]


def run_ensemble(paths: Paths, settings: Settings) -> None:
    dataset, split, members = load_dataset(paths), load_split(paths), load_members(paths)
    folder = paths.work("ensemble")
    for model in (model for member in members.values() for model in member.models):
        require_whole(model.folder)
    ensemble = fit_ensemble(dataset, split, members, settings.ensemble, print)
    save_model(paths.output("model"), dataset.task, load_reading(paths), members, ensemble)
    predictions = cross_validate(dataset, split, members, settings.ensemble)
    answers: dict[str, dict[str, Any]] = {name: {} for name in predictions}
    for name, parts in predictions.items():
        for part, own in parts.items():
            answers[name][part] = own.answers
            write_arrays(folder / f"{name}.{part}.safetensors", {k: v for k, v in vars(own).items() if k != "answers"})
    write_json(
        folder / "index.json", {"thresholds": ensemble.vote.thresholds.tolist(), "answers": answers}, indent=None
    )
    paths.write_metrics("ensemble", _describe(dataset, ensemble, predictions))


def _describe(dataset: Dataset, ensemble: Ensemble, predictions: _ByPart) -> dict[str, Any]:
    measure = dataset.task.headline[0]

    def score(name: str) -> float:
        own = predictions[name]["validation"]
        gold = [example.gold for example in dataset.take(own.rows).examples]
        return Scorer(dataset.task, gold, own.answers, own.outer_folds.tolist()).rounded()[measure]

    alone, together = {name: score(name) for name in dict(ensemble.models) if name in predictions}, score(VOTE)
    return {
        f"validation_{measure}": together,
        "gain_over_best_member": round(together - max(alone.values(), default=0), 4),
        "members": {name: {f"validation_{measure}": value} for name, value in alone.items()},
        "thresholds": dict(zip(dataset.task.columns, ensemble.vote.thresholds.tolist(), strict=True)),
        "at_least_one": ensemble.vote.at_least_one,
        "one_label": ensemble.vote.one_label,
        "collapsed": ensemble.collapsed,
    }


def run_evaluate(paths: Paths, settings: Settings) -> None:
    from tailfold.evaluate.evaluation import evaluate
    from tailfold.evaluate.report.page import render_report

    dataset, stored = load_dataset(paths), read_json(paths.work("ensemble") / "index.json")
    predictions = {
        name: {
            part: Predictions(answers=answers, **map_arrays(paths.work("ensemble") / f"{name}.{part}.safetensors"))
            for part, answers in parts.items()
        }
        for name, parts in stored["answers"].items()
    }
    found = evaluate(
        dataset, load_split(paths), load_members(paths), predictions, stored["thresholds"], settings.evaluate
    )
    paths.write_metrics("scores", found.scores())
    paths.write_metrics("evaluate", {part: scored.details() for part, scored in found.vote.items()})
    paths.write_metrics("plots/labels", found.shown.scorer.breakdown())
    write_json(paths.work("evaluate") / "task.json", dump_task(dataset.task))
    for part, scored in found.vote.items():
        write_json(paths.work("evaluate") / f"{part}.json", scored.for_comparing(), indent=None)
    write_json_lines(paths.output("predictions.jsonl"), found.test_lines(settings.evaluate.all_scores))
    report = render_report(paths.dataset, found, read_json(paths.work("fetch") / "published.json"))
    paths.output("report.html").write_text(report, encoding="utf-8")
