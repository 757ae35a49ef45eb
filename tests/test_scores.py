import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_fscore_support

from support import MIRROR, needs_mirror
from tailfold.data.dataset import Example
from tailfold.evaluate.comparison import compare_runs
from tailfold.evaluate.scores import Scorer, calibration_error, intervals, reliability
from tailfold.evaluate.terminal import cautions
from tailfold.tasks import MultilabelTask, PairTask

LABELS = MultilabelTask(["a", "b", "c"])


def named(matrix, labels=LABELS.labels):
    return [[label for label, on in zip(labels, row, strict=True) if on] for row in matrix]


@needs_mirror
def test_the_official_score_of_published_predictions():
    gold, pai = (
        pd.read_csv(MIRROR / "valueeval" / name, sep="\t", index_col=0)
        for name in ("labels-test.tsv", "pai-test-submission.tsv")
    )
    task, truth = MultilabelTask(list(gold)), named(gold.values, list(gold))
    scores = Scorer(task, truth, named(pai.loc[gold.index].values, list(pai))).rounded()
    assert (scores["official_f1"], scores["macro_f1"]) == (0.5377, 0.5268)
    assert Scorer(task, truth, [task.labels] * len(truth)).rounded()["official_f1"] == 0.2629


def test_a_label_without_gold_is_skipped_and_one_never_predicted_has_no_precision():
    scores = Scorer(LABELS, [["a"], ["a", "b"]], [["a", "c"], []]).score()
    assert (scores["macro_precision"], scores["macro_recall"]) == (0.5, 0.25)
    assert (scores["official_f1"], scores["micro_f1"]) == pytest.approx((1 / 3, 0.4))


def test_a_label_that_the_model_does_not_know_is_a_miss():
    assert Scorer(LABELS, [["a", "new"]], [["a"]]).score()["macro_f1"] == 0.5


def test_the_rarest_third_accuracy_and_confusions():
    training = [Example("", {}, [label]) for label in "aaabbc"]
    task, gold, predicted = MultilabelTask.of(list("abc"), training), [*map(list, "abccc")], [*map(list, "abcaa")]
    assert Scorer(task, gold, predicted).rounded(["rare_f1", "accuracy"]) == {"rare_f1": 0.5, "accuracy": 0.6}
    assert task.confusions(gold, predicted) == [{"gold": "c", "predicted": "a", "rows": 2}]
    assert "accuracy" not in MultilabelTask.of(list("abc"), [*training, Example("", {}, ["a", "b"])]).headline


def test_calibration_error_leaves_out_the_plain_negatives():
    scores, gold = np.repeat([0.01, 0.25, 0.95], [90, 4, 4]), np.array([0] * 90 + [1, 0, 0, 0] + [1, 1, 1, 0], bool)
    assert calibration_error(reliability(scores, gold)) == pytest.approx(0.1)


@pytest.mark.parametrize(("baseline", "warns"), [(0.5, False), (0.51, True)])
def test_the_terminal_says_when_the_baseline_wins(baseline, warns):
    scores = {"validation": {"macro_f1": 0.9}, "macro_f1": 0.5, "baseline": {"macro_f1": baseline}}
    assert ("The baseline beats the model" in "".join(cautions(scores))) == warns


@given(st.integers(0, 10**6))
def test_weighted_scores_equal_scikit_learns(seed):
    random = np.random.default_rng(seed)
    gold, predicted, weights = (random.random((20, 3)) < 0.3, random.random((20, 3)) < 0.3, random.integers(1, 4, 20))
    gold[0] = True
    scores = Scorer(LABELS, named(gold), named(predicted)).score(weights)
    for mean in ("macro", "micro"):
        expected = precision_recall_fscore_support(
            gold, predicted, average=mean, zero_division=0, sample_weight=weights
        )
        assert [scores[f"{mean}_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(expected[:3])


def test_pairs_are_counted_within_a_fold_and_averaged_over_folds():
    gold, predicted = [[[2, 1], [2, 9]], [], [[3, 3]]], [[[2, 1]], [[1, 1]], [[3, 2]]]
    answers = Scorer(PairTask(3), gold, predicted, [0, 0, 1])
    assert answers.rounded(["pair_f1", "emotion_f1", "cause_recall"]) == {
        "pair_f1": 0.25,
        "emotion_f1": 0.8333,
        "cause_recall": 0.25,
    }
    recall = {row["name"]: row["recall"] for row in answers.breakdown() if row["support"]}
    assert recall == {
        "same clause": 0,
        "1 apart": 1,
        "4 or more apart": 0,
        "in documents with one pair": 0,
        "in documents with several": 0.5,
    }


def test_intervals_widen_when_rows_are_drawn_in_groups():
    values = np.repeat(np.random.default_rng(0).normal(size=25), 16)

    def width(clusters):
        low, high = intervals(lambda weights: {"mean": np.average(values, weights=weights)}, clusters)["mean"]
        return high - low

    assert width(np.arange(400)) == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)
    assert width(np.arange(400) // 16) == pytest.approx(2 * 1.96 * values.std() / 5, rel=0.15)


def stored(predicted, rows=range(200)):
    keys = [str(row) for row in rows]
    return {
        "keys": keys,
        "clusters": list(rows),
        "folds": [0] * len(keys),
        "gold": [["a"]] * len(keys),
        "predicted": predicted,
    }


@pytest.mark.parametrize(
    ("right", "verdict"), [(100, "within noise"), (101, "within noise"), (110, "better"), (90, "worse")]
)
def test_the_paired_bootstrap_tells_a_gain_from_noise(right, verdict):
    first, second = (stored([["a"]] * n + [[]] * (200 - n)) for n in (100, right))
    assert compare_runs((LABELS, LABELS), first, second).changes["macro_f1"].verdict == verdict


def test_runs_are_compared_on_the_rows_that_they_share():
    result = compare_runs((LABELS, LABELS), stored([["a"], [], ["a"]], [1, 2, 3]), stored([["a"], []], [3, 2]))
    assert (result.rows, result.shared, result.moved) == ((3, 2), 2, [])
