"""The contract between a task and the shared code.

Both tasks are yes/no decisions in a (units, columns) matrix. A multi-label row is one unit, with a column for
each label. A document has one unit for each candidate pair, and one column.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import numpy as np

if TYPE_CHECKING:
    from tailfold.data.dataset import Answer, Dataset, Example

# (kind, item): ("billing", "billing"), or ("emotion", 3).
Items = set[tuple[str, Any]]


class Task(Protocol):
    name: ClassVar[str]
    title: ClassVar[str]
    answer_key: ClassVar[str]  # what a prediction calls its answer
    pools_segments: ClassVar[bool]  # one vector for each segment, not one for the whole text
    averages_folds: ClassVar[bool]  # score each test fold and take the mean, not pool their decisions

    @property
    def columns(self) -> list[str]: ...

    @property
    def identity(self) -> Any:
        """All of it that can change what a member learns, for the keys of the cache."""

    @property
    def label_texts(self) -> list[str]:
        """Each column's name and description, for an encoder to read; or none."""

    def unit_count(self, example: "Example") -> int: ...

    def targets(self, examples: Sequence["Example"]) -> np.ndarray:
        """The gold answers as (units, columns) booleans."""

    def strata(self, examples: Sequence["Example"]) -> np.ndarray:
        """(examples, any) booleans: what folds should share out evenly."""

    def describe(self, examples: Sequence["Example"]) -> dict[str, Any]:
        """Counts of the gold answers."""

    def head(self, recipe: Any, spec: Any) -> Any:
        """The task's neural head."""

    # Predictions

    def answer(self, example: "Example", decisions: np.ndarray) -> "Answer": ...

    def named_scores(self, example: "Example", scores: np.ndarray, kept: "Answer | None" = None) -> Any:
        """Every candidate's score, as a prediction shows it. Given an answer, a long list is cut to it and the best."""

    def probabilities(self, scores: list[Any], given: Any) -> Any:
        """What `predict_proba(given)` returns, from each row's named scores."""

    def table(self, texts: list[str], predictions: Any) -> Iterator[list[Any]]:
        """A header, then a row for each record and its prediction."""

    def signature(self, texts: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        """The types of a served model's input and output columns. `[X]` is a list, and `(X, None)` is optional."""

    # Scores

    @property
    def headline(self) -> tuple[str, ...]:
        """The scores to show. The first one ranks recipes."""

    @property
    def kinds(self) -> list[str]: ...

    def items(self, answer: "Answer", gold: "Answer") -> Items:
        """What the scores count in an answer, each under one of `kinds`."""

    def measures(self, totals: np.ndarray) -> dict[str, float]:
        """The scores, from the (3, kinds) counts of hits, predicted items and gold items."""

    def breakdown(self, kinds: list[str]) -> list[str]:
        """The kinds that the report's table shows."""

    def confusions(self, gold: Sequence["Answer"], predicted: Sequence["Answer"]) -> list[dict[str, Any]]:
        """The classes that are most often taken for each other, where each example has one."""

    def mistakes(self, rows: "Dataset", decisions: np.ndarray, scores: np.ndarray) -> tuple[list[dict[str, Any]], int]:
        """A bounded list for the report, which the task's mistakes.js shows, and how many there are in all."""


def answer_counts(examples: Sequence["Example"]) -> tuple[bool, bool]:
    """Whether nearly all the examples have an answer, and whether in addition none has two."""
    sizes = [len(example.gold) for example in examples]
    at_least_one = sizes.count(0) <= 0.01 * len(sizes)
    return at_least_one, at_least_one and max(sizes) == 1


def shown_scores(scores: np.ndarray) -> list[Any]:
    return scores.astype(np.float32).astype(float).round(4).tolist()


def ratio(numerator: Any, denominator: Any) -> np.ndarray:
    """Elementwise division that gives 0 where there is nothing to divide by."""
    return np.asarray(numerator / np.where(denominator == 0, 1, denominator))


def precision_recall_f1(hits: Any, predicted: Any, gold: Any) -> dict[str, np.ndarray]:
    return {"precision": ratio(hits, predicted), "recall": ratio(hits, gold), "f1": ratio(2 * hits, predicted + gold)}
