import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailfold.config.schema import Ensemble
from tailfold.data.ragged import Ragged
from tailfold.ensemble.thresholds import fit_thresholds
from tailfold.ensemble.vote import ModelScores, WeightedVote, find_collapsed, fit_vote


def scored(*values):
    """A member with one model for each array."""
    return [ModelScores(str(n), np.arange(len(own)), np.array(own, float)) for n, own in enumerate(values)]


def decide(method, weights, probabilities, at_least_one=False):
    """One example, one column, and a list of its units' probabilities from each model."""
    vote = WeightedVote(np.array([0.5]), at_least_one, False, np.array(weights, float)[:, None], method)
    decisions, scores = vote.decide(scored(*np.array(probabilities)[..., None]), Ragged([len(probabilities[0])]))
    return decisions[:, 0].tolist(), scores[:, 0].round(3).tolist()


def test_the_vote_weighs_ayes_and_shows_the_mean_probability():
    assert decide("vote", [0.6, 0.2, 0.2], [[0.6], [0.1], [0.1]]) == ([True], [0.4])
    assert decide("average", [0.6, 0.2, 0.2], [[0.6], [0.1], [0.1]]) == ([False], [0.4])


def test_a_tie_is_off_and_zero_weights_are_equal():
    assert decide("vote", [0.1, 0.2, 0.3], [[0.9], [0.9], [0.1]])[0] == [False]
    assert decide("vote", [0, 0, 0], [[0.9], [0.9], [0.0]]) == ([True], [0.6])


def test_the_best_pair_is_forced_only_on_request_and_only_when_none_is_on():
    assert decide("vote", [1], [[0.1, 0.3]])[0] == [False, False]
    assert decide("vote", [1], [[0.1, 0.3]], True)[0] == [False, True]
    assert decide("vote", [1, 1, 1], [[0.6, 1], [0.6, 0.4], [0, 0.4]], True)[0] == [True, False]


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_the_vote_equals_the_slow_version(seed, models):
    random = np.random.default_rng(seed)
    probabilities, weights, thresholds = (random.random((models, 7, 3)), random.random((models, 3)), random.random(3))
    decisions, _ = WeightedVote(thresholds, False, False, weights, "vote").decide(
        scored(*probabilities), Ragged([1] * 7)
    )
    for (row, label), decision in np.ndenumerate(decisions):
        ayes = probabilities[:, row, label] >= thresholds[label]
        assert decision == (weights[ayes, label].sum() > weights[~ayes, label].sum())


def test_a_weight_is_the_models_validation_f1_for_the_label():
    targets = np.array([[1, 0], [1, 1], [0, 0]], bool)
    models = scored([[1, 0], [0, 1], [0, 0]], np.zeros((3, 2)))
    vote = fit_vote(models, targets, Ragged([1] * 3), Ensemble(method="average", thresholds="fixed"))
    np.testing.assert_allclose(vote.weights, [[2 / 3, 1], [0, 0]])


def test_a_rare_labels_weight_does_not_hang_on_the_fold_that_hit_it():
    targets = np.column_stack([np.arange(200) % 2, np.isin(np.arange(200), [0, 100])]).astype(bool)
    said = targets & (np.arange(200) < 100)[:, None]
    said[101::4, 0] = True
    models = [ModelScores("member", units, said[units].astype(float)) for units in np.arange(200).reshape(2, 100)]
    vote = fit_vote(models, targets, Ragged([1] * 200), Ensemble(method="average", thresholds="fixed"))
    np.testing.assert_allclose(vote.weights, [[1, 2 / 3], [2 / 3, 2 / 3]], atol=0.04)


def test_a_rare_labels_threshold_is_not_pulled_up_to_the_common_ones():
    targets = np.arange(1000)[:, None] < [300, 300, 300, 3, 3]
    scores = np.where(targets, [0.9, 0.9, 0.9, 0.2, 0.2], [0.4, 0.4, 0.4, 0.01, 0.01])
    assert ((scores >= fit_thresholds(scores, targets, Ensemble())) == targets).all()


def test_with_one_label_for_each_row_only_the_best_is_on():
    vote = WeightedVote(np.full(3, 0.5), False, True, np.ones((1, 3)), "average")
    decisions, _ = vote.decide(scored([[0.6, 0.9, 0], [0.1, 0, 0.2]]), Ragged([1, 1]))
    assert np.argwhere(decisions).tolist() == [[0, 1], [1, 2]]


def test_threshold_rules():
    targets = np.tile(np.array([[1, 1, 0], [0, 0, 0]], bool), (50, 1))
    scores = np.tile([[0.4, 0.9, 0.1], [0.1, 0.3, 0.1]], (50, 1))

    def fit(**settings):
        return fit_thresholds(scores, targets, Ensemble(**settings))

    assert fit(thresholds="fixed", threshold=0.3).tolist() == [0.3] * 3
    assert fit(thresholds="global") == pytest.approx([0.35] * 3, abs=0.011)
    assert fit(shrinkage=0) == pytest.approx([0.25, 0.6, 0.35], abs=0.011)
    assert fit(shrinkage=50) == pytest.approx([0.3, 0.475, 0.35], abs=0.011)


@pytest.mark.parametrize("level", [0.001, 0.45])
@pytest.mark.parametrize(("method", "weights"), [("average", "f1"), ("average", "equal"), ("vote", "equal")])
def test_a_collapsed_model_changes_nothing_in_the_vote(level, method, weights):
    random, layout, settings = np.random.default_rng(0), Ragged([1] * 200), Ensemble(method=method, weights=weights)
    targets = random.random((200, 3)) < 0.4
    models = scored(0.3 * targets + 0.6 * random.random((200, 3)), np.full((200, 3), level))
    assert find_collapsed(models, targets, settings).tolist() == [False, True]
    together, alone = (
        fit_vote(team, targets, layout, settings).decide(team, layout)[0] for team in (models, models[:1])
    )
    assert (together == alone).all()
