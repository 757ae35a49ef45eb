"""The votes: the calibrated one, and PAI's weighted one. Each is fitted on out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tailfold.config.schema import Ensemble
from tailfold.data.ragged import Ragged
from tailfold.data.task import precision_recall_f1
from tailfold.ensemble.calibration import Calibration, fit_calibration
from tailfold.ensemble.thresholds import fit_thresholds

_ENOUGH_GOLD = 20  # positives that a model must be validated on for its own F1 to count in full


@dataclass
class ModelScores:
    """One model's scores for some of the units that are being decided."""

    member: str
    units: np.ndarray
    values: np.ndarray  # (len(units), columns)


@dataclass
class Vote:
    """What every vote does once it has a score for each decision."""

    thresholds: np.ndarray  # (columns,)
    at_least_one: bool
    one_label: bool

    def decide(self, models: Sequence[ModelScores], layout: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Decisions and scores, each (units, columns)."""
        decisions, scores = self.tally(models, layout.total)
        decisions &= not self.one_label
        return with_best(decisions, scores, layout) if self.at_least_one or self.one_label else decisions, scores

    def tally(self, models: Sequence[ModelScores], units: int) -> tuple[np.ndarray, np.ndarray]:
        raise NotImplementedError


@dataclass
class CalibratedVote(Vote):
    calibration: Calibration
    method: Literal["calibrated"] = "calibrated"

    def tally(self, models: Sequence[ModelScores], units: int) -> tuple[np.ndarray, np.ndarray]:
        scores = self.calibration.probabilities(member_means(models, units))
        return scores >= self.thresholds, scores


@dataclass
class WeightedVote(Vote):
    """PAI's vote. The score shown is the weighted mean probability."""

    weights: np.ndarray  # (models, columns)
    method: Literal["average", "vote"]

    def tally(self, models: Sequence[ModelScores], units: int) -> tuple[np.ndarray, np.ndarray]:
        scores = self.mean(models, [model.values.clip(0, 1) for model in models], units)
        if self.method == "average":
            return scores >= self.thresholds, scores
        ayes = self.mean(models, [model.values >= self.thresholds for model in models], units)
        return ayes > 0.5 + 1e-9, scores  # a tie is off, whichever way it rounds

    def mean(self, models: Sequence[ModelScores], values: Sequence[np.ndarray], units: int) -> np.ndarray:
        totals, weights = np.zeros((2, units, len(self.thresholds)))
        # The floor makes all-zero weights equal ones, among whichever models score a unit.
        for model, value, weight in zip(models, values, self.weights.clip(min=1e-12), strict=True):
            totals[model.units] += weight * value
            weights[model.units] += weight
        return np.divide(totals, weights, out=totals, where=weights > 0)


def fit_vote(
    models: Sequence[ModelScores],
    targets: np.ndarray,
    layout: Ragged,
    settings: Ensemble,
    by_name: Sequence[bool] = (),
    support: np.ndarray | None = None,
) -> Vote:
    """`models` are out-of-fold scores for `targets`. Nothing in `settings` may still be `auto`.

    The last two are for `fit_calibration`.
    """
    if settings.method != "calibrated":
        return _fit_weighted(models, targets, layout, settings, settings.method)
    scores, one_label = member_means(models, layout.total), settings.one_label is True
    calibration = fit_calibration(scores, targets, one_label, by_name, support)
    thresholds = calibration.thresholds.round(4)
    if settings.thresholds != "per_label":
        thresholds = fit_thresholds(calibration.probabilities(scores), targets, settings)
    return CalibratedVote(thresholds, settings.at_least_one is True, one_label, calibration)


def member_means(models: Sequence[ModelScores], units: int) -> list[np.ndarray]:
    """For each member, the mean of whichever of its models score each unit."""
    means = []
    for member in dict.fromkeys(model.member for model in models):
        own = [model for model in models if model.member == member]
        totals = np.zeros((units, own[0].values.shape[1]), np.float32)
        for model in own:
            totals[model.units] += model.values
        totals /= np.bincount(np.concatenate([model.units for model in own]), minlength=units)[:, None]
        means.append(totals)
    return means


def _fit_weighted(
    models: Sequence[ModelScores],
    targets: np.ndarray,
    layout: Ragged,
    settings: Ensemble,
    method: Literal["average", "vote"],
) -> WeightedVote:
    at_least_one = settings.at_least_one is True

    def as_decided(model: ModelScores) -> ModelScores:
        """Where every example gets an answer, its best candidate is on at any threshold."""
        if not (at_least_one and len(model.units)):
            return model
        examples = Ragged(np.unique(layout.owners()[model.units], return_counts=True)[1])
        best = with_best(np.zeros(model.values.shape, bool), model.values, examples)
        return ModelScores(model.member, model.units, np.where(best, 1, model.values))

    # Each model's own yes or no needs thresholds before there can be weights.
    thresholds = _thresholds(models, targets, settings)
    collapsed = _collapsed(models, targets, thresholds)
    sound = np.flatnonzero(~collapsed | collapsed.all()).tolist()
    own = [as_decided(models[number]) for number in sound]
    if at_least_one or len(sound) < len(models):
        thresholds = _thresholds(own, targets, settings)
    weights = np.zeros((len(models), len(thresholds)))
    # The floor keeps a sound model above a collapsed one, even on a label that it never gets right.
    weights[sound] = 1 if settings.weights == "equal" else _f1_weights(own, targets, thresholds).clip(min=1e-6)
    vote = WeightedVote(thresholds, at_least_one, settings.one_label is True, weights, method)
    if vote.method == "average":
        units = np.unique(np.concatenate([model.units for model in own]))
        mean = vote.tally(models, layout.total)[1][units]
        vote.thresholds = _thresholds([as_decided(ModelScores("", units, mean))], targets, settings)
    return vote


def find_collapsed(models: Sequence[ModelScores], targets: np.ndarray, settings: Ensemble) -> np.ndarray:
    """Which models had something to find, and said no to everything, or the same to everything."""
    return _collapsed(models, targets, _thresholds(models, targets, settings))


def with_best(decisions: np.ndarray, scores: np.ndarray, layout: Ragged) -> np.ndarray:
    """Turn on the highest-scoring candidate of each example that has none."""
    empty = ~np.logical_or.reduceat(decisions.any(axis=1), layout.starts)
    units = np.lexsort((-scores.max(axis=1), layout.owners()))[layout.starts][empty]
    decisions[units, scores[units].argmax(axis=1)] = True
    return decisions


def _collapsed(models: Sequence[ModelScores], targets: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    def says_nothing(values: np.ndarray) -> bool:
        return (len(values) > 1 and np.ptp(values, axis=0).max() < 0.01) or bool((values < thresholds).all())

    return np.array([targets[model.units].any() and says_nothing(model.values) for model in models])


def _thresholds(models: Sequence[ModelScores], targets: np.ndarray, settings: Ensemble) -> np.ndarray:
    scores = np.concatenate([model.values for model in models])
    return fit_thresholds(scores, targets[np.concatenate([model.units for model in models])], settings)


def _f1_weights(models: Sequence[ModelScores], targets: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """Each model's F1 for each label. On few positives that is luck, so it leans on that of its member's folds."""
    decided = ((model.values >= thresholds, targets[model.units]) for model in models)
    counts = np.array([[(said & gold).sum(axis=0), said.sum(axis=0), gold.sum(axis=0)] for said, gold in decided])
    members = np.array([model.member for model in models])
    pooled = np.array([counts[members == member].sum(axis=0) for member in members])  # (models, 3, columns)
    own, shared = (precision_recall_f1(*each.swapaxes(0, 1))["f1"] for each in (counts, pooled))
    trust = (counts[:, 2] / _ENOUGH_GOLD).clip(max=1)
    return trust * own + (1 - trust) * shared
