import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailfold.data.dataset import Example
from tailfold.data.ragged import Ragged
from tailfold.config.schema import Ensemble, PairEnsemble, Split
from tailfold.data.split import make_plan
from tailfold.tasks import PairTask
from tailfold.tasks.candidates import Candidates
from tailfold.ensemble.election import Election, Voter
from tailfold.ensemble.fitting import Fitter
from tailfold.ensemble.thresholds import fit_thresholds
from tailfold.ensemble.vote import Ballot, Rule


def decide(method, weights, probabilities, at_least_one=False):
    """One example, one column, and a list of its units' probabilities from each model."""
    ballots = [Ballot(np.arange(len(own)), np.array(own)[:, None]) for own in probabilities]
    rule = Rule(method, np.array(weights, float)[:, None], np.array([0.5]), at_least_one)
    decisions, scores = rule.decide(ballots, Ragged([len(probabilities[0])]))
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
    ballots = [Ballot(np.arange(7), own) for own in probabilities]
    decisions, _ = Rule("vote", weights, thresholds, False).decide(ballots, Ragged([1] * 7))
    for (row, label), decision in np.ndenumerate(decisions):
        ayes = probabilities[:, row, label] >= thresholds[label]
        assert decision == (weights[ayes, label].sum() > weights[~ayes, label].sum())


def test_a_weight_is_the_models_validation_f1_for_the_label():
    targets = np.array([[1, 0], [1, 1], [0, 0]], bool)
    ballots = [Ballot(np.arange(3), np.array(own, float)) for own in ([[1, 0], [0, 1], [0, 0]], np.zeros((3, 2)))]
    rule = Fitter(Ensemble(thresholds="fixed"), Ragged([1] * 3), targets, False).fit(ballots)
    np.testing.assert_allclose(rule.weights, [[2 / 3, 1], [0, 0]])


def test_threshold_rules():
    targets = np.tile(np.array([[1, 1, 0], [0, 0, 0]], bool), (50, 1))
    scores = np.tile([[0.4, 0.9, 0.1], [0.1, 0.3, 0.1]], (50, 1))

    def fit(**settings):
        return fit_thresholds(scores, targets, Ensemble(**settings))

    assert fit(thresholds="fixed", threshold=0.3).tolist() == [0.3] * 3
    assert fit(thresholds="global") == pytest.approx([0.35] * 3, abs=0.011)
    assert fit(shrinkage=0) == pytest.approx([0.25, 0.6, 0.35], abs=0.011)
    assert fit(shrinkage=50) == pytest.approx([0.3, 0.475, 0.35], abs=0.011)


@pytest.mark.parametrize("method", ["vote", "average"])
def test_a_cross_fitted_decision_never_depends_on_its_own_slices_labels(method):
    random = np.random.default_rng(0)
    targets, slices = random.random((100, 4)) < 0.3, np.arange(100) % 5
    ballots = [Ballot(np.arange(100), random.random((100, 4))) for _ in range(3)]
    before, after = (
        Fitter(Ensemble(method=method), Ragged([1] * 100), gold, False).cross_fit(ballots, slices)[1]
        for gold in (targets, targets ^ (slices == 0)[:, None])
    )
    assert (before == after)[slices == 0].all() and (before != after)[slices != 0].any()


@pytest.mark.parametrize(("with_none", "forced"), [(0, True), (6, False)])
def test_forcing_a_pair_is_learnt_from_the_training_data(with_none, forced):
    task = PairTask(0)
    examples = [Example(str(n), {"text": [str(n)]}, [] if n < with_none else [[1, 1]]) for n in range(30)]
    plan = make_plan(task, examples, Split(folds=3))
    voters = [Voter(fold, dict.fromkeys(["validate", "test"], np.zeros((10, 1)))) for fold in range(3)]
    outcome = Election(Candidates(task, examples), plan, PairEnsemble()).test(voters)
    assert outcome.decisions.tolist() == [[forced]] * 30


@pytest.mark.parametrize("level", [0.001, 0.45])
@pytest.mark.parametrize("settings", [Ensemble(), Ensemble(weights="equal"), Ensemble(method="vote", weights="equal")])
def test_a_collapsed_model_changes_nothing_in_the_vote(level, settings):
    random, units, layout = np.random.default_rng(0), np.arange(200), Ragged([1] * 200)
    targets = random.random((200, 3)) < 0.4
    sound = Ballot(units, 0.3 * targets + 0.6 * random.random((200, 3)))
    ballots = [sound, Ballot(units, np.full((200, 3), level))]
    fitter = Fitter(settings, layout, targets, False)
    assert fitter.collapsed(ballots).tolist() == [False, True]
    together, alone = (fitter.fit(team).decide(team, layout)[0] for team in (ballots, [sound]))
    assert (together == alone).all()
