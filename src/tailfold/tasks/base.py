"""The contract between a task and the shared code.

Both tasks are yes/no decisions in a (units, columns) matrix. A multi-label row is one unit, with a column for
each label. A document has one unit for each candidate pair, and one column.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

import numpy as np

from tailfold.examples import Answer, Example

# (kind, item): ("billing", "billing"), or ("emotion", 3).
Items = set[tuple[str, Any]]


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

    @property
    def kinds(self) -> list[str]: ...

    def items(self, answer: Answer) -> Items:
        """What the scores count in an answer, each under one of `kinds`."""

    def measures(self, totals: np.ndarray) -> dict[str, float]:
        """The scores, from the (3, kinds) counts of hits, predicted items and gold items."""

    @property
    def breakdown_kinds(self) -> list[str]: ...

    def breakdown_items(self, answer: Answer, gold: Answer) -> Items:
        """Like `items`, for the report's table of where the model does well and badly."""

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        """Counts of the gold answers."""


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """Elementwise division that gives 0 where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator == 0, 1, denominator))


def precision_recall_f1(hits: Any, predicted: Any, gold: Any) -> dict[str, np.ndarray]:
    return {"precision": ratio(hits, predicted), "recall": ratio(hits, gold), "f1": ratio(2 * hits, predicted + gold)}
