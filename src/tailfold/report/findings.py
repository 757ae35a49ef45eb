"""Everything that the report shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tailfold.examples import Example
from tailfold.scoring.answers import Answers
from tailfold.tasks import Task
from tailfold.voting.outcome import Outcome


@dataclass
class Judged:
    outcome: Outcome
    answers: Answers
    intervals: dict[str, tuple[float, float]]


@dataclass
class Findings:
    dataset: str
    task: Task
    examples: Sequence[Example]
    vote: dict[str, Judged]  # by part: validation, then test unless that is not scored
    baseline: dict[str, Judged]
    members: dict[str, dict[str, Judged]]
    thresholds: dict[str, float]
    models: list[dict[str, Any]]  # with their curves
    published: list[dict[str, Any]]

    @property
    def part(self) -> str:
        """The rows whose details are shown."""
        return list(self.vote)[-1]

    @property
    def shown(self) -> Judged:
        return self.vote[self.part]
