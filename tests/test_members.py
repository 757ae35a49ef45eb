"""One contract for every kind of member: it learns, keeps to its own labels, and scores the same after loading."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from sklearn.metrics import roc_auc_score

from support import ROOT, SMALL_ENCODER, topic_rows
from tailfold.api import with_defaults
from tailfold.compute.runtime import Runtime
from tailfold.config.schema import TASKS, PrepareDocuments, PrepareRows
from tailfold.data.augmentation import Joined
from tailfold.data.dataset import Dataset
from tailfold.data.records import InMemory
from tailfold.data.split import make_split
from tailfold.encoders.encode import encode
from tailfold.encoders.features import map_features
from tailfold.members.fitting import KINDS, fit_members, make_member
from tailfold.tasks import read_dataset

CASES = [
    (name, kind) for name, own in TASKS.items() for kind in sorted({*own.over_words, *own.over_vectors, own.baseline})
]
CASES += [(name, "neural") for name in TASKS]
DESCRIPTIONS = {"billing": "invoice refund", "crash": "frozen broken", "login": "password locked"}


class Fitted:
    def __init__(self, task, kind, given_test, folder, cache):
        if task == "multilabel":
            reading, rows = PrepareRows(labels="labels"), partial(topic_rows, shares=(0.5, 0.3, 0.3))
            files = {"train": rows(120), "label_descriptions": DESCRIPTIONS} | (
                {"test": rows(40, 1)} if given_test else {}
            )
            files = {role: InMemory(role, content) for role, content in files.items()}
        else:
            reading = PrepareDocuments(max_rows=60)
            files = dict.fromkeys(["train", "test"] if given_test else ["train"], ROOT / "data/stories.jsonl")
        self.dataset, _ = read_dataset(reading, files)
        quick = {"width": 32, "epochs": 5, "learning_rate": 0.005, "patience": None} if kind == "neural" else {}
        sections = {
            "prepare": reading.model_dump(),
            "split": {"folds": 4},
            "train": {"members": {"it": {"kind": kind, **quick}}},
        }
        self.settings, self.runtime = with_defaults(self.dataset, sections, SMALL_ENCODER), Runtime(folder)
        self.split = make_split(self.dataset, self.settings.split, ["text"])
        self.encoded = encode(self.dataset, Joined(), self.settings.encode, Runtime(cache), folder, Path())
        self.member = self.fit(self.dataset, folder / "first")

    def fit(self, dataset, cold_cache):
        return fit_members(dataset, self.split, Joined(), self.encoded, self.settings.train, Runtime(cold_cache))["it"]


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("features")


@pytest.fixture(scope="module", params=[False, True], ids=["folds", "test file"])
def given_test(request):
    return request.param


@pytest.fixture(scope="module", params=CASES, ids="-".join)
def fitted(request, given_test, tmp_path_factory, cache):
    return Fitted(*request.param, given_test, tmp_path_factory.mktemp("member"), cache)


def test_every_kind_is_under_contract():
    assert {kind for _, kind in CASES} == set(KINDS)


def test_it_learns(fitted):
    scores = fitted.member.models[0].scores()[0]
    for rows, found in ((scores.rows, scores.validation), (fitted.split.rows(0, "test"), scores.test)):
        assert roc_auc_score(fitted.dataset.take(rows).targets, found) > (
            0.7 if fitted.member.recipe["kind"] == "position" else 0.8
        )


@pytest.mark.parametrize("role", ["validate", "test", "train"])
def test_only_training_rows_labels_move_a_folds_scores(fitted, role, tmp_path):
    rows, examples = fitted.split.rows(0, role), list(fitted.dataset.examples)
    for row in rows:
        examples[row] = replace(examples[row], gold=[[1, 1]] if fitted.dataset.task.name == "ecpe" else ["login"])
    changed = fitted.fit(Dataset(fitted.dataset.task, examples), tmp_path)
    before, after = (member.models[0].scores()[0] for member in (fitted.member, changed))
    if role == "validate":
        own = np.isin(before.rows, rows).repeat(fitted.dataset.layout.counts[before.rows])
        assert own.any() and (before.validation[own] == after.validation[own]).all()
    else:
        same = [(getattr(before, part) == getattr(after, part)).all() for part in ("validation", "test")]
        assert same == [role == "test" or not fitted.member.learns] * 2


def test_it_scores_the_same_after_loading_alone_and_in_a_batch(fitted, given_test):
    model, rows = fitted.member.models[0], fitted.split.rows(0, "test")
    member = make_member(fitted.dataset.task, fitted.settings.train.members["it"], "text", fitted.member.spec)
    predict = member.load([partial(safetensors.numpy.load_file, model.folder / "weights.safetensors")])

    def score(rows):
        (scores,) = predict(fitted.dataset.take(rows), map_features(fitted.encoded["main"].folder).take(rows))
        return scores

    together = score(rows)
    np.testing.assert_allclose(np.concatenate([score(rows[[n]]) for n in range(len(rows))]), together, atol=1e-3)
    if given_test:  # otherwise the model that ships may have trained on these rows too
        np.testing.assert_array_equal(together, model.scores()[0].test)
