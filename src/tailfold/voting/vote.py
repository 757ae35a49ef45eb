"""The weighted vote. Evaluation and prediction both decide here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tailfold.ragged import Ragged


@dataclass
class Ballot:
    """One model's probabilities, for the units that it may vote on."""

    units: np.ndarray
    probabilities: np.ndarray  # (len(units), columns)

    def within(self, chosen: np.ndarray) -> "Ballot":
        """Only the units for which `chosen` is true."""
        kept = chosen[self.units]
        return Ballot(self.units[kept], self.probabilities[kept])


@dataclass
class Rule:
    method: Literal["average", "vote"]
    weights: np.ndarray  # (models, columns)
    thresholds: np.ndarray  # (columns,)
    at_least_one: bool

    def scores(self, ballots: Sequence[Ballot], units: int) -> np.ndarray:
        """The weighted mean probability."""
        return self._mean(ballots, [ballot.probabilities for ballot in ballots], units)

    def decide(self, ballots: Sequence[Ballot], layout: Ragged) -> tuple[np.ndarray, np.ndarray]:
        """Decisions and scores, each (units, columns). Units that no model votes on are off."""
        scores = self.scores(ballots, layout.total)
        if self.method == "vote":
            ayes = self._mean(ballots, [ballot.probabilities >= self.thresholds for ballot in ballots], layout.total)
            decisions = ayes > 0.5 + 1e-9  # a tie is off, whichever way it rounds
        else:
            decisions = scores >= self.thresholds
        if self.at_least_one:
            empty = ~np.logical_or.reduceat(decisions[:, 0], layout.starts)
            decisions[best_units(scores, layout)[empty]] = True
        return decisions & voted_on(ballots, layout.total)[:, None], scores

    def _mean(self, ballots: Sequence[Ballot], values: Sequence[np.ndarray], units: int) -> np.ndarray:
        totals, weights = np.zeros((2, units, len(self.thresholds)))
        # The floor makes all-zero weights equal ones, among whichever models vote on a unit.
        for ballot, value, weight in zip(ballots, values, self.weights.clip(min=1e-12), strict=True):
            totals[ballot.units] += weight * value
            weights[ballot.units] += weight
        return np.divide(totals, weights, out=totals, where=weights > 0)


def voted_on(ballots: Sequence[Ballot], units: int) -> np.ndarray:
    voted = np.zeros(units, dtype=bool)
    voted[np.concatenate([ballot.units for ballot in ballots])] = True
    return voted


def best_units(scores: np.ndarray, layout: Ragged) -> np.ndarray:
    """Each example's highest-scoring unit."""
    return np.lexsort((-scores[:, 0], layout.owners()))[layout.starts]
