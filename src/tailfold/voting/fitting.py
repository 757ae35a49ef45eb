"""Fit the vote's weights and thresholds on validation ballots."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tailfold.ragged import Ragged
from tailfold.settings.sections import Ensemble
from tailfold.tasks.base import precision_recall_f1
from tailfold.voting.thresholds import fit_thresholds
from tailfold.voting.vote import Ballot, Rule, best_units, voted_on

_SLICES = 5


@dataclass
class Fitter:
    """A ballot's units choose which `targets` are read, so test labels are never touched."""

    settings: Ensemble
    layout: Ragged
    targets: np.ndarray  # (units, columns)
    at_least_one: bool

    def fit(self, ballots: Sequence[Ballot]) -> Rule:
        collapsed = self.collapsed(ballots)
        sound = np.flatnonzero(~collapsed | collapsed.all()).tolist()
        # Each model's own yes or no needs thresholds before there can be weights.
        own = [self._as_decided(ballots[number]) for number in sound]
        thresholds = self._thresholds(own)
        weights = np.zeros((len(ballots), len(thresholds)))
        weights[sound] = 1
        if self.settings.weights == "f1":
            # The floor keeps a sound model above a collapsed one, even on a label that it never gets right.
            weights[sound] = np.array([self._f1(ballot, thresholds) for ballot in own]).clip(min=1e-6)
        rule = Rule(self.settings.method, weights, thresholds, self.at_least_one)
        if rule.method == "average":
            units = np.flatnonzero(voted_on([ballots[number] for number in sound], self.layout.total))
            mean = Ballot(units, rule.scores(ballots, self.layout.total)[units])
            rule.thresholds = self._thresholds([self._as_decided(mean)])
        return rule

    def collapsed(self, ballots: Sequence[Ballot]) -> np.ndarray:
        """Which models had something to find, and said no to everything, or the same to everything."""
        thresholds = self._thresholds(ballots)
        return np.array([self.targets[ballot.units].any() and _says_nothing(ballot, thresholds) for ballot in ballots])

    def cross_fit(self, ballots: Sequence[Ballot], slices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Decisions and scores for the validation units, each slice by a rule fitted on the others."""
        decisions, scores = np.zeros_like(self.targets), np.zeros(self.targets.shape)
        unit_slices = slices.repeat(self.layout.counts)
        for number in range(_SLICES):
            inside = unit_slices == number
            rule = self.fit([ballot.within(~inside) for ballot in ballots])
            decided, scored = rule.decide([ballot.within(inside) for ballot in ballots], self.layout)
            decisions[inside], scores[inside] = decided[inside], scored[inside]
        return decisions, scores

    def _as_decided(self, ballot: Ballot) -> Ballot:
        """Where every example gets an answer, its best candidate is on at any threshold."""
        if not self.at_least_one or not len(ballot.units):
            return ballot
        examples = Ragged(np.unique(self.layout.owners()[ballot.units], return_counts=True)[1])
        probabilities = ballot.probabilities.copy()
        probabilities[best_units(probabilities, examples)] = 1
        return Ballot(ballot.units, probabilities)

    def _thresholds(self, ballots: Sequence[Ballot]) -> np.ndarray:
        scores = np.concatenate([ballot.probabilities for ballot in ballots])
        targets = np.concatenate([self.targets[ballot.units] for ballot in ballots])
        return fit_thresholds(scores, targets, self.settings)

    def _f1(self, ballot: Ballot, thresholds: np.ndarray) -> np.ndarray:
        said, gold = ballot.probabilities >= thresholds, self.targets[ballot.units]
        return precision_recall_f1((said & gold).sum(axis=0), said.sum(axis=0), gold.sum(axis=0))["f1"]


def _says_nothing(ballot: Ballot, thresholds: np.ndarray) -> bool:
    flat = len(ballot.units) > 1 and np.ptp(ballot.probabilities, axis=0).max() < 0.01
    return bool(flat or (ballot.probabilities < thresholds).all())


def slice_rows(blocks: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Deal each block's clusters into slices, so that every model has validation rows in each."""
    return np.unique(np.column_stack([blocks, clusters]), axis=0, return_inverse=True)[1] % _SLICES
