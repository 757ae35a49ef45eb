"""Emotion-cause pair extraction: a decision for each pair of clauses that passes the distance filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar

import numpy as np

from tailfold.examples import Answer, Example
from tailfold.tasks.base import tally

_DISTANCES = ("same clause", "1 apart", "2 apart", "3 apart", "4 or more apart")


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

    def score(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> dict[str, float]:
        scores = {}
        for name, part in (("pair_", slice(0, 2)), ("emotion_", slice(0, 1)), ("cause_", slice(1, 2))):
            true, guessed = (
                [{tuple(pair[part]) for pair in pairs} for pairs in side] for side in (gold, predicted)
            )
            scores |= tally(true, guessed, name)
        return scores

    def breakdown(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> list[dict[str, Any]]:
        rows = []
        for distance, name in enumerate(_DISTANCES):
            true, guessed = (
                [{(e, c) for e, c in pairs if min(abs(e - c), 4) == distance} for pairs in side]
                for side in (gold, predicted)
            )
            rows.append({"name": name, "support": sum(map(len, true)), **tally(true, guessed)})
        return rows

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        pairs = sum(len(example.gold) for example in examples)
        return {
            "label_counts": {"pair": pairs},
            "rows_without_label": sum(not example.gold for example in examples),
            "clauses": sum(len(example.views["text"]) for example in examples),
            "candidates_kept": sum(map(self.unit_count, examples)),
            "gold_pairs_lost": pairs - sum(int(self.targets(example).sum()) for example in examples),
        }
