"""Nothing that predicts a row has seen that row's labels. Each check is also shown to catch a leak that is put in."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from support import read_lines, write_lines
from tailfold.compute.files import map_arrays
from tailfold.ensemble import fitting as fitting_votes
from tailfold.ensemble.fitting import _Pool
from tailfold.members import fitting
from tailfold.members.base import Job
from tailfold.pipeline.launch import launch


def train_on_every_row(monkeypatch):
    jobs = fitting._jobs
    monkeypatch.setattr(
        fitting, "_jobs", lambda whole, plan: (replace(j, dataset=whole.dataset) for j in jobs(whole, plan))
    )
    rows = Job.training_rows
    leaky = lambda job, blocks: np.arange(len(job.dataset.examples)) if len(job.folds) == 1 else rows(job, blocks)  # noqa: E731
    monkeypatch.setattr(Job, "training_rows", leaky)


def pool_the_outer_folds(monkeypatch):
    fit = fitting_votes.fit_vote

    def leaky(dataset, split, members, settings):
        shipped = fitting_votes.fit_ensemble(dataset, split, members, settings, print).vote
        monkeypatch.setattr(
            fitting_votes, "fit_vote", lambda *given: shipped if given[3].method == "calibrated" else fit(*given)
        )
        found = fitting_votes.cross_validate(dataset, split, members, settings)
        monkeypatch.setattr(fitting_votes, "fit_vote", fit)
        return found

    monkeypatch.setattr("tailfold.pipeline.result_stages.cross_validate", leaky)


def vote_on_its_own_rows(monkeypatch):
    monkeypatch.setattr(_Pool, "votes", lambda self, part, rows, slices: [(rows, self.fit(self.rows))])


def fix_folds(workspace, dataset, given_test):
    settings = workspace.params["datasets"][dataset]
    settings["prepare"]["fold"] = "fold"
    settings["split"]["folds"] = "published"
    if not given_test:
        del settings["fetch"]["test"]


def relabel_rows(path, fold=None):
    rows = pd.read_csv(path, keep_default_na=False)
    rows["fold"] = rows.index // 8 % 3
    rows.loc[rows.fold == fold, "labels"] = "tradition|money"
    rows.to_csv(path, index=False)


def relabel_stories(path, fold=None):
    stories = [{**story, "fold": n % 3} for n, story in enumerate(read_lines(path))]
    write_lines(path, [{**story, "pairs": [[1, 2]]} if story["fold"] == fold else story for story in stories])


ROWS, STORIES = ("arguments", relabel_rows, "csv"), ("stories", relabel_stories, "jsonl")


@pytest.mark.parametrize(
    ("dataset", "relabel", "suffix", "leak"),
    [(*ROWS, None), (*STORIES, None), (*STORIES, train_on_every_row), (*ROWS, pool_the_outer_folds)],
)
def test_a_test_folds_labels_do_not_change_its_predictions(workspace, monkeypatch, dataset, relabel, suffix, leak):
    fix_folds(workspace, dataset, given_test=False)
    leak and leak(monkeypatch)
    runs = []
    for changed in (None, 0):
        relabel(workspace.root / f"data/train.{suffix}", changed)
        workspace.run(dataset, cold=True)
        runs.append(workspace.predictions(dataset))
    fold = [n // 8 % 3 if dataset == "arguments" else n % 3 for n in range(len(runs[0]))]
    same = [before == after for before, after in zip(*runs, strict=True)]
    assert (same == [number == 0 for number in fold]) == (leak is None)
    assert (workspace.metrics(dataset, "augment")["joined_rows"] > 0) == (dataset == "arguments")


@pytest.mark.parametrize(
    ("dataset", "relabel", "suffix", "leak"), [(*ROWS, None), (*STORIES, None), (*ROWS, train_on_every_row)]
)
def test_a_test_files_labels_change_no_prediction(workspace, monkeypatch, dataset, relabel, suffix, leak):
    leak and leak(monkeypatch)
    workspace.run(dataset)
    before, scores = workspace.predictions(dataset), workspace.metrics(dataset, "scores")
    relabel(workspace.root / f"data/test.{suffix}", 0)
    workspace.run(dataset, cold=True)
    assert (workspace.predictions(dataset) == before) == (leak is None)
    assert workspace.metrics(dataset, "scores") != scores


@pytest.mark.parametrize("leak", [None, train_on_every_row])
def test_a_validation_rows_labels_change_no_training_row(workspace, monkeypatch, leak):
    fix_folds(workspace, "arguments", given_test=True)
    leak and leak(monkeypatch)
    workspace.params["datasets"]["arguments"]["train"] |= {"patience": None, "kinds": ["neural"]}
    weights = []
    for changed in (None, 0):
        relabel_rows(workspace.root / "data/train.csv", changed)
        workspace.run("arguments", last="train", cold=True)
        folder = workspace.root / "work/arguments/train/rewrite"
        weights.append([(folder / f"fold{n}/weights.safetensors").read_bytes() for n in (1, 2, 3)])
    assert [before == after for before, after in zip(*weights, strict=True)] == [leak is None, False, False]


@pytest.mark.parametrize("leak", [None, vote_on_its_own_rows])
@pytest.mark.parametrize("method", ["calibrated", "average"])
def test_a_validation_rows_vote_is_fitted_without_its_labels(workspace, monkeypatch, method, leak):
    """The members' scores stay as they are, and only the labels that the vote reads change."""
    leak and leak(monkeypatch)
    workspace.params["datasets"]["arguments"] |= {"train": {}, "augment": {}, "ensemble": {"method": method}}
    workspace.run("arguments", last="train")
    monkeypatch.chdir(workspace.root)
    prepared, scores = workspace.root / "work/arguments/prepare/examples.jsonl", []
    examples = read_lines(prepared)
    for gold in (examples[0]["gold"], ["health", "money", "tradition"]):
        write_lines(prepared, [examples[0] | {"gold": gold}, *examples[1:]])
        launch("ensemble", "arguments")
        scores.append(
            map_arrays(workspace.root / "work/arguments/ensemble/vote.model.validation.safetensors")["scores"].copy()
        )
    assert (scores[0][0] == scores[1][0]).all() == (leak is None) and (scores[0] != scores[1]).any()


def test_the_corpus_formats_category_and_keyword_change_nothing(workspace):
    workspace.params["datasets"]["stories"]["fetch"] = {"train": "data/corpus.txt"}
    prepared = []
    for annotation in ("null,null", "happiness,高兴"):
        (workspace.root / "data/corpus.txt").write_text(
            f"7 2\n (2,1)\n1,null,null,下雨 了\n2,{annotation},他 很 高兴\n"
        )
        workspace.run("stories", last="prepare")
        prepared.append({path.name: path.read_bytes() for path in (workspace.root / "work/stories/prepare").iterdir()})
    assert prepared[0] == prepared[1] and "他很高兴" in prepared[0]["examples.jsonl"].decode()
