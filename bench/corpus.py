"""Train on one corpus as a user would, and print Markdown tables of its scores and costs, beside fastText and SetFit.

    python bench/corpus.py [--peer fasttext] [--peer setfit] -- --train FILE --test FILE --labels COLUMN

What follows `--` goes to `tailfold init`, and must name a test file. The project is a temporary one, with cold caches.
"""

import argparse
import os
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np

import peers
from scratch import run, scratch_folder
from tailfold.compute.files import megabytes, read_json
from tailfold.config.schema import Ensemble
from tailfold.data.dataset import Dataset
from tailfold.data.ragged import Ragged
from tailfold.data.task import answer_counts
from tailfold.ensemble.vote import ModelScores, fit_vote
from tailfold.errors import short_errors
from tailfold.evaluate.scores import Scorer
from tailfold.pipeline.data_stages import load_dataset, load_split
from tailfold.pipeline.project import Paths
from timing import seconds

PATHS = Paths("corpus")


def cold_run(init_options: list[str]) -> dict[str, float]:
    run("tailfold", "init", PATHS.dataset, *init_options)
    os.chdir(PATHS.dataset)
    before, encoding, after = (seconds(run, "dvc", "repro", *target) for target in (["augment"], ["encode"], []))
    cold = before + encoding + after
    return {
        "cold run, seconds": cold,
        "its encode stage, seconds": encoding,
        "cold run over encoding": cold / encoding,
        "project, MB": megabytes(Path()),
        "model, MB": megabytes(PATHS.output("model")),
    }


def next_experiments() -> dict[str, float]:
    changes = {"a new threshold rule": "ensemble.thresholds=global", "new folds": "split.seed=1"}
    return {
        f"{name}, seconds": seconds(run, "dvc", "exp", "run", "-S", f"datasets.{PATHS.dataset}.{change}")
        for name, change in changes.items()
    }


def score_peer(runs: Iterable[peers.Trained], dataset: Dataset, valid: Dataset, test: Dataset) -> dict[str, Any]:
    """The test scores of the run that validates best. It gets the baseline's rules for thresholds and classes."""
    at_least_one, one_label = answer_counts(dataset.examples)
    settings = Ensemble(method="average", at_least_one=at_least_one, one_label=one_label)

    def predicted(trained: peers.Trained, rows: Dataset) -> list[ModelScores]:
        assert trained.predict
        return [ModelScores("", np.arange(len(rows.examples)), trained.predict(peers.Rows.of(rows, "text").texts))]

    def scores(vote: Any, models: list[ModelScores], rows: Dataset) -> dict[str, float]:
        answers = rows.answers(vote.decide(models, Ragged([1] * len(rows.examples)))[0])
        return Scorer(rows.task, [example.gold for example in rows.examples], answers).rounded()

    tried = []
    for trained in runs:
        vote = fit_vote(models := predicted(trained, valid), valid.targets, valid.layout, settings)
        tried.append((scores(vote, models, valid)["macro_f1"], vote, trained))
    _, vote, best = max(tried, key=lambda each: each[0])
    return scores(vote, predicted(best, test), test) | {"seconds": round(best.seconds)}


def measure(options: argparse.Namespace, init_options: list[str]) -> list[list[list[Any]]]:
    costs = cold_run(init_options)
    dataset, split, scores = load_dataset(PATHS), load_split(PATHS), read_json(PATHS.metrics("scores"))
    found = {"tailfold": scores | {"seconds": round(costs["cold run, seconds"])}, "linear SVM": scores["baseline"]}
    costs |= next_experiments()
    train, valid, test = (dataset.take(split.rows(0, role)) for role in ("train", "validate", "test"))
    rows = peers.Rows.of(train, "text")
    if "fasttext" in options.peer:
        found["fastText"] = score_peer(peers.fasttext_runs(rows), train, valid, test)
    if "setfit" in options.peer:
        trained = peers.setfit_run(options.setfit_encoder, rows, None, options.setfit_steps)
        found["SetFit"] = score_peer([trained], train, valid, test)
    columns = [*dataset.task.headline, "seconds"]
    return [
        [["system", *columns], *([name, *(own.get(column, "") for column in columns)] for name, own in found.items())],
        [["cost", ""], *([name, round(value, 2)] for name, value in costs.items())],
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer", action="append", default=[], choices=["fasttext", "setfit"], help="may repeat")
    parser.add_argument("--setfit-encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--setfit-steps", type=int, default=-1, help="end SetFit's tuning after this many steps")
    parser.add_argument("init_options", nargs="+")
    options = parser.parse_args()
    init_options = [str(Path(each).resolve()) if Path(each).is_file() else each for each in options.init_options]
    with scratch_folder(), redirect_stdout(sys.stderr):
        tables = measure(options, init_options)
    for header, *rows in tables:
        print(*(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows)), "", sep="\n")


if __name__ == "__main__":
    with short_errors():
        main()
