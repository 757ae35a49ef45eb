"""The calibrated vote, on scores whose true probabilities are known."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from tailfold.ensemble import calibration, logistic
from tailfold.ensemble.calibration import Calibration, fit_calibration
from tailfold.ensemble.logistic import fit_logistic, sigmoid

SHARES = np.geomspace(0.3, 0.003, 12)


def planted(seed, rows=4000):
    """Two members' scores, the targets and the true probabilities. The second member is a head that knows nothing."""
    generator = np.random.default_rng(seed)
    targets = generator.random((rows, len(SHARES))) < SHARES
    evidence = 3 * targets + generator.normal(size=targets.shape)
    truth = sigmoid(3 * evidence - 4.5 + np.log(SHARES / (1 - SHARES)))
    # Like a ridge's, a rare label's scores are small.
    return [(evidence * SHARES**0.5 / 2).astype(np.float16), generator.random(targets.shape)], targets, truth


def macro_f1(said, targets):
    return np.mean(2 * (said & targets).sum(axis=0) / (said.sum(axis=0) + targets.sum(axis=0)))


def test_the_regression_agrees_with_scikit_learn():
    generator = np.random.default_rng(0)
    inputs = np.vstack([np.ones(900), generator.normal(size=(2, 900))]).astype(np.float32)
    labels, traits = np.arange(3).repeat(300), np.array([-1.0, 0, 1])
    targets = generator.random(900) < sigmoid(inputs[1] * (1 + labels) - 1)
    counts = generator.uniform(20, 60, 900).astype(np.float32)
    weights = fit_logistic(inputs, targets, counts, np.arange(4) * 300, traits)
    # Dividing a column by the root of its penalty makes every penalty 1.
    groups = [(1, logistic._SHARED_BIAS, logistic._SHARED), (traits[labels], logistic._SHARED_BIAS, logistic._SLOPE)]
    groups += [(labels == label, logistic._OWN_BIAS, logistic._OWN) for label in range(3)]
    wide = np.vstack([inputs * factor / np.sqrt([[bias], [rest], [rest]]) for factor, bias, rest in groups]).T
    slow = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-8).fit(wide, targets, counts)
    np.testing.assert_allclose((inputs * weights[:, labels]).sum(axis=0), slow.decision_function(wide), atol=0.05)


@pytest.mark.parametrize("limits", [{}, {"_NEGATIVES": 4000}, {"_MAX_READ": 20_000, "_CHUNK": 5000}])
def test_planted_probabilities_are_recovered(limits, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(calibration, name, value)
    model = fit_calibration(*planted(0)[:2], False)
    scores, targets, truth = planted(1, 20_000)
    found = model.probabilities(scores)
    assert np.abs(found - truth).mean() < 0.01
    assert found.sum() == pytest.approx(targets.sum(), rel=0.03)
    said = found >= model.thresholds
    assert macro_f1(said, targets) > max(macro_f1(truth >= cut, targets) for cut in (0.2, 0.3, 0.4, 0.5)) - 0.025
    assert said.any(axis=0).all()


def test_a_row_scores_the_same_alone_and_after_saving():
    scores, targets, _ = planted(0, 500)
    model = fit_calibration(scores, targets, False)
    assert all(isinstance(value, np.ndarray) and value.flags.c_contiguous for value in vars(model).values())
    alone = Calibration(**vars(model)).probabilities([member[7:8] for member in scores])
    np.testing.assert_allclose(alone, model.probabilities(scores)[7:8], atol=1e-5)
    assert model.probabilities([member[:0] for member in scores]).shape == (0, len(SHARES))


def test_exclusive_classes_share_one_unit_of_probability():
    generator = np.random.default_rng(0)
    targets = np.eye(6, dtype=bool)[generator.integers(6, size=4000)]
    scores = (2 * targets + generator.normal(size=targets.shape)) / 4
    truth = np.exp(8 * scores) / np.exp(8 * scores).sum(axis=1, keepdims=True)
    found = fit_calibration([scores[:3000]], targets[:3000], True).probabilities([scores[3000:]])
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    assert np.abs(found - truth[3000:]).mean() < 0.02


def test_a_label_is_lifted_by_one_that_it_comes_with():
    generator = np.random.default_rng(0)
    targets = generator.random((2000, 4)) < 0.2
    targets[:, 1] = targets[:, 0]
    scores = (targets + generator.normal(0, 0.2, targets.shape)) * [1, 0, 1, 1]
    found = fit_calibration([scores], targets, False).probabilities([scores])
    assert ((found[:, 1] > 0.5) == targets[:, 1]).mean() > 0.95


def test_labels_with_one_row_do_not_teach_the_vote_to_distrust_a_member():
    targets = np.eye(400, dtype=bool)[:, :40].copy()
    targets[40:80, :5] = np.eye(5, dtype=bool).repeat(8, axis=0)
    # Out of fold, a member cannot find a label's only row.
    scores = targets * (np.arange(40) < 5) * 0.5 + np.random.default_rng(0).normal(0, 0.02, targets.shape)
    model = fit_calibration([scores], targets, False)
    assert (model.probabilities([np.eye(40)[[20]] * 0.5]) >= model.thresholds)[0].nonzero()[0].tolist() == [20]


@pytest.mark.parametrize("rows", [200, 2000])
def test_a_label_with_no_row_is_predicted_by_its_name_alone(rows):
    generator = np.random.default_rng(0)
    targets = generator.random((rows, 12)) < [*np.geomspace(0.2, 2 / rows, 10), 0, 0]
    words = (targets + generator.normal(0, 0.4, targets.shape)) * targets.mean(axis=0) ** 0.5
    names = np.where(targets & (generator.random(targets.shape) < 0.8), 1, generator.random(targets.shape) ** 8 / 2)
    names[:, -1] = 0  # a code
    model = fit_calibration([words, names], targets, False, by_name=[False, True])
    said = model.probabilities([np.zeros((2, 12)), np.eye(12)[[10, 10]] * [[1], [0]]]) >= model.thresholds
    assert said[:, 10:].tolist() == [[True, False], [False, False]]


@pytest.mark.parametrize("exclusive", [False, True])
@pytest.mark.parametrize(
    "targets", [np.zeros((5, 3)), np.zeros((0, 2)), np.ones((5, 1)), np.eye(30)[:, :1], np.eye(2), np.eye(3)[:1]]
)
def test_tiny_and_constant_data(targets, exclusive):
    for scores in (targets, np.zeros(targets.shape)):
        model = fit_calibration([scores], targets.astype(bool), exclusive)
        found = model.probabilities([scores])
        assert ((found >= 0) & (found <= 1)).all()
        assert ((model.thresholds > 0) & (model.thresholds <= 0.5)).all()
