"""Nothing that predicts a row has seen that row's labels."""

import pandas as pd
import pytest

from support import read_lines, write_lines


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


TASKS = [("arguments", relabel_rows, "csv"), ("stories", relabel_stories, "jsonl")]


@pytest.mark.parametrize(("dataset", "relabel", "suffix"), TASKS)
def test_a_test_folds_labels_do_not_change_its_predictions(workspace, dataset, relabel, suffix):
    fix_folds(workspace, dataset, given_test=False)
    runs = []
    for changed in (None, 0):
        relabel(workspace.root / f"data/train.{suffix}", changed)
        workspace.run(dataset)
        runs.append(workspace.predictions(dataset))
    fold = [n // 8 % 3 if dataset == "arguments" else n % 3 for n in range(len(runs[0]))]
    assert [before == after for before, after in zip(*runs, strict=True)] == [number == 0 for number in fold]
    assert (workspace.metrics(dataset, "augment")["joined_rows"] > 0) == (dataset == "arguments")


@pytest.mark.parametrize(("dataset", "relabel", "suffix"), TASKS)
def test_a_test_files_labels_change_no_prediction_and_train_nothing(workspace, capsys, dataset, relabel, suffix):
    workspace.run(dataset)
    before, scores = workspace.predictions(dataset), workspace.metrics(dataset, "scores")
    relabel(workspace.root / f"data/test.{suffix}", 0)
    workspace.run(dataset)
    assert workspace.predictions(dataset) == before and workspace.metrics(dataset, "scores") != scores
    assert "trained 0 new models" in capsys.readouterr().out


def test_a_validation_rows_labels_change_no_training_row(workspace):
    fix_folds(workspace, "arguments", given_test=True)
    workspace.params["datasets"]["arguments"]["train"]["patience"] = None
    weights = []
    for changed in (None, 0):
        relabel_rows(workspace.root / "data/train.csv", changed)
        workspace.run("arguments", last="train")
        folder = workspace.root / "work/arguments/train/rewrite"
        weights.append([(folder / f"fold{n}/weights.safetensors").read_bytes() for n in (1, 2, 3)])
    assert [before == after for before, after in zip(*weights, strict=True)] == [True, False, False]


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
