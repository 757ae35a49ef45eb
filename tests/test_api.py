"""Training from Python: `tailfold.fit` and `tailfold.Classifier`."""

import json
import pickle
import shutil
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import tailfold
from support import read_lines, shell, topic_rows, write_lines
from tailfold.errors import TailfoldError

TRAIN, TEST = topic_rows(150), topic_rows(60, 1)
CLASSES = (
    topic_rows(300, 2).pipe(lambda rows: rows[rows.labels.map(len) == 1]).assign(labels=lambda rows: rows.labels.str[0])
)


@pytest.fixture(scope="module")
def model():
    return tailfold.fit(TRAIN, test=TEST, id="id", text="text", labels="labels", encoder="none")


def test_fit_gives_a_model_with_scores_and_a_report_that_can_be_saved(model, tmp_path):
    assert model.predict(TEST) == TEST.labels.tolist() and model.scores["macro_f1"] == 1
    model.save(tmp_path / "model")
    model.save_report(tmp_path / "report.html")
    assert tailfold.load(tmp_path / "model").annotate(TEST) == model.annotate(TEST)
    assert "rare_f1" in (tmp_path / "report.html").read_text()
    with pytest.raises(TailfoldError, match="already exists"):
        model.save(tmp_path / "model")


def test_a_pickle_carries_the_whole_model_to_another_process(model, tmp_path):
    model.save(tmp_path / "model")
    packed = pickle.dumps(tailfold.load(tmp_path / "model"))
    shutil.rmtree(tmp_path / "model")
    found = joblib.Parallel(2)([joblib.delayed(pickle.loads(packed).predict)(TEST)])
    assert found == [model.predict(TEST)]


@pytest.mark.parametrize("dataset", ["arguments", "stories"])
def test_fit_makes_the_decisions_of_the_stages(trained, dataset, monkeypatch):
    monkeypatch.chdir(trained.root)
    model = tailfold.fit(**trained.params["datasets"][dataset])
    assert model.scores == trained.metrics(dataset, "scores")
    assert (model.folder / "model.json").read_text() == (trained.model(dataset) / "model.json").read_text()


@pytest.mark.slow
def test_fit_makes_the_decisions_of_init_and_dvc_repro(model, tmp_path):
    for name, rows in (("train", TRAIN), ("test", TEST)):
        write_lines(tmp_path / f"{name}.jsonl", rows.to_dict("records"))
    options = "--train train.jsonl --test test.jsonl --labels labels --encoder none"
    shell(f"tailfold init made {options} && cd made && dvc repro evaluate && dvc plots show", tmp_path)
    assert read_lines(tmp_path / "made/outputs/made/predictions.jsonl") == model.annotate(TEST)
    assert json.loads((tmp_path / "made/metrics/made/scores.json").read_text()) == model.scores


@pytest.mark.parametrize("heads", [False, True])
def test_a_script_needs_no_main_guard_and_imports_only_what_it_uses(tmp_path, tiny_encoder, monkeypatch, heads):
    write_lines(tmp_path / "rows.jsonl", TRAIN.to_dict("records"))
    options = f"encoder={str(tiny_encoder)!r}, train={{'epochs': 1}}" if heads else "encoder='none'"
    (tmp_path / "script.py").write_text(
        f"import sys, tailfold\nprint('ran')\ntailfold.fit('rows.jsonl', labels='labels', {options}).predict(['a'])\n"
        "print(*{'dvc', 'mlflow', 'torch'} & {*sys.modules})"
    )
    monkeypatch.setenv("TAILFOLD_JOBS", "2")
    printed = subprocess.check_output([sys.executable, "script.py"], cwd=tmp_path, text=True)
    assert printed.split() == ["ran", *["torch"] * heads]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["rows.jsonl", "script.py"]


def test_a_cache_keeps_finished_models(tmp_path):
    def stamps():
        tailfold.fit(TRAIN, labels="labels", encoder="none", cache=tmp_path)
        return {path: path.stat().st_mtime_ns for path in tmp_path.glob("jobs/*/*")}

    first = stamps()
    assert first and stamps() == first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"lables": "labels"}, "no option 'lables'. Did you mean 'labels'"),
        ({"labels": "labels", "train": {"los": "focal"}}, "train.los: unknown parameter"),
        ({"labels": "labels", "split": 5}, "split is a section of params.yaml"),
        ({"labels": "tags"}, "the train data, row 1: there is no column 'tags'"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(TailfoldError, match=message):
        tailfold.fit(TRAIN, encoder="none", **options)


def test_rows_with_one_class_each_get_exactly_one():
    model = tailfold.fit(CLASSES, labels="labels", encoder="none")
    texts = ["nothing known", "invoice password parcel"]
    assert list(map(len, model.predict(texts))) == [1, 1] and model.scores["accuracy"] > 0.95
    np.testing.assert_allclose(model.predict_proba(texts).sum(axis=1), 1, atol=1e-3)


@pytest.mark.parametrize("always", [False, True])
def test_at_least_one_label_is_learnt_from_the_rows(always):
    model = tailfold.fit(TRAIN[TRAIN.labels.map(bool) | (not always)], labels="labels", encoder="none")
    assert len(model.predict(["we had one more today"])[0]) == always


def test_a_label_with_a_description_and_no_row_is_predicted():
    described = {"billing": "refund", "crash": "frozen", "login": "locked", "delivery": "parcel", "theft": "stolen"}
    model = tailfold.fit(TRAIN, labels="labels", encoder="none", label_descriptions=described)
    assert model.predict(["we had one stolen today", "we had one today"]) == [["theft"], []]


def test_an_empty_text_is_scored_as_it_is_predicted():
    test = CLASSES[:2].assign(text=["", "invoice"], labels="billing")
    model = tailfold.fit(CLASSES, test=test, labels="labels", encoder="none")
    assert model.predict(test) == [[], ["billing"]] and model.scores["accuracy"] == 0.5


def test_codes_for_names_add_no_member():
    coded = TRAIN.assign(labels=[[f"L{len(label)}{ord(label[0])}" for label in own] for own in TRAIN.labels])
    assert list(tailfold.fit(coded, labels="labels", encoder="none").manifest.members) == [
        "words",
        "centroids",
        "keywords",
        "svm",
    ]


def test_thirty_rows_and_a_label_with_one_row_give_a_model():
    rows = pd.concat([TRAIN[:29], pd.DataFrame([{"id": "x", "text": "zinc smelter strike", "labels": ["zinc"]}])])
    model = tailfold.fit(rows, labels="labels", encoder="none")
    scores = model.predict_proba(["the zinc smelter is on strike", "invoice refund please"])
    assert scores.zinc[0] > 3 * scores.zinc[1] and "billing" in model.predict(["invoice refund please"])[0]


def test_a_saved_model_holds_no_training_text(tiny_encoder):
    rows = TRAIN.assign(text=TRAIN.text + " wilhelmina 4111111111111111")
    model = tailfold.fit(rows, labels="labels", encoder=tiny_encoder)
    saved = b"".join(path.read_bytes() for path in model.folder.rglob("*") if path.is_file())
    assert b"billing" in saved and not any(word in saved for word in (b"wilhelm", b"41111111", b"invoice"))


def test_the_classifier_takes_a_matrix_in_cross_val_score_and_a_pipeline():
    flags = MultiLabelBinarizer().fit_transform(TRAIN.labels)
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows.text), tailfold.Classifier(encoder="none"))
    assert cross_val_score(pipeline, TRAIN, flags, cv=2, scoring="f1_macro", error_score="raise").min() > 0.9
    assert pipeline.fit(TRAIN, flags).predict_proba(TEST).shape == (60, 4)


@pytest.mark.parametrize("classes", [CLASSES.labels, CLASSES.labels.map(len), CLASSES.labels == "billing"])
def test_the_classifier_takes_classes_in_a_grid_search(classes):
    grid = {"train": [{"kinds": ["words"]}, {"kinds": ["svm"]}]}
    search = GridSearchCV(tailfold.Classifier("none"), grid, cv=2, error_score="raise").fit(CLASSES.text, classes)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_score_ > 0.9 and best.predict(CLASSES.text).tolist() == classes.tolist()
    assert clone(best).get_params() == best.get_params()
