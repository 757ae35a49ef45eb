"""The contract between a task and the shared code.

Both tasks are yes/no decisions in a (units, columns) matrix. A multi-label row is one unit, with a column for
each label. A document has one unit for each candidate pair, and one column.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from tailfold.examples import Answer, Example


class Task(Protocol):
    name: ClassVar[str]
    answer_key: ClassVar[str]  # what a prediction calls its answer
    headline: ClassVar[tuple[str, ...]]  # the scores to show; the first one ranks recipes
    pools_segments: ClassVar[bool]  # one vector for each segment, not one for the whole text
    averages_folds: ClassVar[bool]  # score each test fold and take the mean, not pool their decisions

    @property
    def columns(self) -> list[str]: ...

    def unit_count(self, example: Example) -> int: ...

    def targets(self, example: Example) -> np.ndarray:
        """The gold answer as (units, columns) booleans."""

    def strata(self, example: Example) -> np.ndarray:
        """The counts that folds should share out evenly."""

    def answer(self, example: Example, decisions: np.ndarray) -> Answer: ...

    def named_scores(self, example: Example, scores: np.ndarray) -> Any:
        """Every candidate's score, as a prediction shows it."""

    def score(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]: ...

    def breakdown(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> list[dict[str, Any]]:
        """Support, precision, recall and F1 for each kind of answer."""

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        """Counts of the gold answers."""


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """Elementwise division that gives 0 where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator == 0, 1, denominator))


def precision_recall_f1(hits: Any, predicted: Any, gold: Any) -> dict[str, np.ndarray]:
    return {
        "precision": ratio(hits, predicted),
        "recall": ratio(hits, gold),
        "f1": ratio(2 * hits, predicted + gold),
    }


def tally(gold: Sequence[set[Any]], predicted: Sequence[set[Any]], prefix: str = "") -> dict[str, float]:
    """Precision, recall and F1 of one set for each example, counted over all of them."""
    hits = sum(len(true & guess) for true, guess in zip(gold, predicted, strict=True))
    scores = precision_recall_f1(hits, sum(map(len, predicted)), sum(map(len, gold)))
    return {prefix + name: float(value) for name, value in scores.items()}
