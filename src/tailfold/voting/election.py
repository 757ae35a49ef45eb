"""Hold the vote on a split, so that nothing that decides a row has seen that row's labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from tailfold.settings.sections import Ensemble
from tailfold.splitting.plan import Plan
from tailfold.tasks.candidates import Candidates
from tailfold.voting.fitting import Fitter, slice_rows
from tailfold.voting.outcome import Outcome
from tailfold.voting.vote import Ballot, Rule

# Every example is given an answer when at least this share of the training examples have one.
_NEARLY_ALL = 0.99


@dataclass
class Voter:
    fold: int
    probabilities: dict[str, np.ndarray]  # for its validate and test rows


class Election:
    def __init__(self, candidates: Candidates, plan: Plan, settings: Ensemble) -> None:
        self.layout, self.plan, self.settings = candidates.layout, plan, settings
        self.targets = candidates.targets()
        self.answered = np.array([bool(example.gold) for example in candidates.examples])
        self.slices = slice_rows(plan.blocks, plan.clusters)

    def validate(self, voters: Sequence[Voter]) -> Outcome:
        """Cross-fitted decisions on the validation rows."""
        parts = []
        for number, own in self._contests(voters):
            decided = self._fitter(own).cross_fit(self._ballots(own, "validate"), self.slices)
            parts.append(self._outcome(number, self._rows(own, "validate"), *decided))
        return Outcome.join(parts)

    def test(self, voters: Sequence[Voter]) -> Outcome:
        parts = []
        for number, own in self._contests(voters):
            decided = self.rule(own).decide(self._ballots(own, "test"), self.layout)
            parts.append(self._outcome(number, self._rows(own, "test"), *decided))
        return Outcome.join(parts)

    def rule(self, voters: Sequence[Voter]) -> Rule:
        return self._fitter(voters).fit(self._ballots(voters, "validate"))

    def collapsed(self, voters: Sequence[Voter]) -> np.ndarray:
        return self._fitter(voters).collapsed(self._ballots(voters, "validate"))

    def _contests(self, voters: Sequence[Voter]) -> Iterator[tuple[int, list[Voter]]]:
        for number, folds in enumerate(self.plan.contests()):
            yield number, [voter for voter in voters if voter.fold in folds]

    def _fitter(self, voters: Sequence[Voter]) -> Fitter:
        at_least_one = getattr(self.settings, "at_least_one", False)
        if at_least_one == "auto":
            at_least_one = self.answered[self._rows(voters, "train")].mean() >= _NEARLY_ALL
        return Fitter(self.settings, self.layout, self.targets, bool(at_least_one))

    def _rows(self, voters: Sequence[Voter], role: str) -> np.ndarray:
        return np.unique(np.concatenate([self.plan.rows(fold, role) for fold in {voter.fold for voter in voters}]))

    def _ballots(self, voters: Sequence[Voter], role: str) -> list[Ballot]:
        return [Ballot(self.layout.items(self.plan.rows(v.fold, role)), v.probabilities[role]) for v in voters]

    def _outcome(self, contest: int, rows: np.ndarray, decisions: np.ndarray, scores: np.ndarray) -> Outcome:
        units = self.layout.items(rows)
        return Outcome(rows, np.full(len(rows), contest), decisions[units], scores[units])
