"""Emotion-cause pair extraction: a decision for each pair of clauses that passes the distance filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from tailfold.examples import Answer, Example
from tailfold.tasks.base import Items, precision_recall_f1

_DISTANCES = ("same clause", "1 apart", "2 apart", "3 apart", "4 or more apart")
_DOCUMENTS = {1: "in documents with one pair", 2: "in documents with several"}


@lru_cache(maxsize=256)
def candidate_pairs(clauses: int, max_distance: int | None) -> np.ndarray:
    """The distance filter: 0-based (emotion, cause) rows with |emotion - cause| <= max_distance."""
    reach = clauses if max_distance is None else min(max_distance, clauses)
    emotions = np.arange(clauses).repeat(2 * reach + 1)
    causes = emotions + np.tile(np.arange(-reach, reach + 1), clauses)
    return np.stack([emotions, causes], axis=1)[(causes >= 0) & (causes < clauses)]


@dataclass
class PairTask:
    max_distance: int | None

    name: ClassVar[str] = "ecpe"
    answer_key: ClassVar[str] = "pairs"
    headline: ClassVar[tuple[str, ...]] = ("pair_f1", "emotion_f1", "cause_f1")
    pools_segments: ClassVar[bool] = True
    averages_folds: ClassVar[bool] = True

    @property
    def columns(self) -> list[str]:
        return ["pair"]

    def candidates(self, example: Example) -> np.ndarray:
        """1-based, like the answers."""
        return candidate_pairs(len(example.views["text"]), self.max_distance) + 1

    def unit_count(self, example: Example) -> int:
        return len(self.candidates(example))

    def targets(self, example: Example) -> np.ndarray:
        gold = np.array(example.gold, dtype=int).reshape(1, -1, 2)
        return (self.candidates(example)[:, None] == gold).all(axis=2).any(axis=1)[:, None]

    def strata(self, example: Example) -> np.ndarray:
        return np.arange(3) == min(len(example.gold), 2)

    def answer(self, example: Example, decisions: np.ndarray) -> Answer:
        return self.candidates(example)[decisions[:, 0]].tolist()

    def named_scores(self, example: Example, scores: np.ndarray) -> list[list[float]]:
        candidates = self.candidates(example).tolist()
        return [[*pair, score] for pair, score in zip(candidates, scores[:, 0].tolist(), strict=True)]

    @property
    def kinds(self) -> list[str]:
        return ["pair", "emotion", "cause"]

    def items(self, answer: Answer) -> Items:
        return {item for e, c in answer for item in (("pair", (e, c)), ("emotion", e), ("cause", c))}

    def measures(self, totals: np.ndarray) -> dict[str, float]:
        scores = precision_recall_f1(*totals)
        return {f"{kind}_{name}": float(scores[name][n]) for n, kind in enumerate(self.kinds) for name in scores}

    @property
    def breakdown_kinds(self) -> list[str]:
        return [*_DISTANCES, *_DOCUMENTS.values()]

    def breakdown_items(self, answer: Answer, gold: Answer) -> Items:
        by_distance = {(_DISTANCES[min(abs(e - c), 4)], (e, c)) for e, c in answer}
        return by_distance | {(_DOCUMENTS[min(len(gold), 2)], (e, c)) for e, c in answer if gold}

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        pairs = sum(len(example.gold) for example in examples)
        return {
            "label_counts": {"pair": pairs},
            "rows_without_label": sum(not example.gold for example in examples),
            "clauses": sum(len(example.views["text"]) for example in examples),
            "candidates_kept": sum(map(self.unit_count, examples)),
            "gold_pairs_lost": pairs - sum(int(self.targets(example).sum()) for example in examples),
        }
