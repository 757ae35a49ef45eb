"""Emotion-cause pair extraction: a decision for each pair of clauses that passes the distance filter."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, ClassVar

import numpy as np

from tailfold.data.dataset import Answer, Dataset, Example
from tailfold.data.records import as_text
from tailfold.data.task import Items, precision_recall_f1, shown_scores

# The report holds this many documents, so that it stays quick on any test set.
_SHOWN, _LONGEST_CLAUSE = 2000, 2000
_SCORED = ("pair", "emotion", "cause")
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
    title: ClassVar[str] = "Emotion-cause pairs"
    headline: ClassVar[tuple[str, ...]] = ("pair_f1", "emotion_f1", "cause_f1")
    pools_segments: ClassVar[bool] = True
    averages_folds: ClassVar[bool] = True

    @property
    def columns(self) -> list[str]:
        return ["pair"]

    @property
    def identity(self) -> Any:
        return self.max_distance

    @property
    def label_texts(self) -> list[str]:
        return []

    def candidates(self, example: Example) -> np.ndarray:
        """1-based, like the answers."""
        return candidate_pairs(len(example.views["text"]), self.max_distance) + 1

    def unit_count(self, example: Example) -> int:
        return len(self.candidates(example))

    def targets(self, examples: Sequence[Example]) -> np.ndarray:
        gold = (np.array(example.gold, dtype=int).reshape(1, -1, 2) for example in examples)
        found = [
            (self.candidates(own)[:, None] == pairs).all(2).any(1) for own, pairs in zip(examples, gold, strict=True)
        ]
        return np.concatenate(found)[:, None]

    def strata(self, examples: Sequence[Example]) -> np.ndarray:
        return np.eye(3, dtype=bool)[[min(len(example.gold), 2) for example in examples]]

    def head(self, recipe: Any, spec: Any) -> Any:
        from tailfold.tasks.pairs.head import PairHead

        return PairHead(self, recipe, spec)

    def answer(self, example: Example, decisions: np.ndarray) -> Answer:
        return self.candidates(example)[decisions[:, 0]].tolist()

    def named_scores(self, example: Example, scores: np.ndarray, kept: Answer | None = None) -> list[list[float]]:
        candidates = self.candidates(example).tolist()
        return [[*pair, score] for pair, score in zip(candidates, shown_scores(scores[:, 0]), strict=True)]

    def probabilities(self, scores: list[Any], given: Any) -> Any:
        return scores

    def table(self, texts: list[str], predictions: Any) -> Iterator[list[Any]]:
        dumps = partial(json.dumps, ensure_ascii=False)
        yield ["id", "text", "pairs", "scores", "clauses"]
        for record, line in predictions:
            chosen = [score for *pair, score in line["scores"] if pair in line["pairs"]]
            text = as_text(record.get("text")) or " ".join(clause["text"] for clause in line["clauses"])
            yield [line["id"], text, dumps(line["pairs"]), dumps(chosen), dumps(line["clauses"])]

    def signature(self, texts: list[str]) -> tuple[dict[str, Any], dict[str, Any]]:
        clauses = [{"text": str, "start": int, "end": int}]
        return {"text": (str, None), "clauses": ([str], None)}, {
            "pairs": [[int]],
            "scores": [[float]],
            "clauses": clauses,
        }

    @property
    def kinds(self) -> list[str]:
        return [*_SCORED, *_DISTANCES, *_DOCUMENTS.values()]

    def items(self, answer: Answer, gold: Answer) -> Items:
        items: Items = set()
        for e, c in answer:
            items |= {("pair", (e, c)), ("emotion", e), ("cause", c), (_DISTANCES[min(abs(e - c), 4)], (e, c))}
            if gold:
                items.add((_DOCUMENTS[min(len(gold), 2)], (e, c)))
        return items

    def measures(self, totals: np.ndarray) -> dict[str, float]:
        scores = precision_recall_f1(*totals)
        return {f"{kind}_{name}": float(scores[name][n]) for n, kind in enumerate(_SCORED) for name in scores}

    def breakdown(self, kinds: list[str]) -> list[str]:
        return kinds[len(_SCORED) :]

    def describe(self, examples: Sequence[Example]) -> dict[str, Any]:
        pairs = sum(len(example.gold) for example in examples)
        return {
            "label_counts": {"pair": pairs},
            "rows_without_label": sum(not example.gold for example in examples),
            "clauses": sum(len(example.views["text"]) for example in examples),
            "candidates_kept": sum(map(self.unit_count, examples)),
            "gold_pairs_lost": pairs - int(self.targets(examples).sum()),
        }

    def confusions(self, gold: Sequence[Answer], predicted: Sequence[Answer]) -> list[dict[str, Any]]:
        return []

    def mistakes(self, rows: Dataset, decisions: np.ndarray, scores: np.ndarray) -> tuple[list[dict[str, Any]], int]:
        """Documents, those with the most confident mistake first."""
        errors = ((decisions != rows.targets) * np.abs(scores - ~decisions))[:, 0]
        predicted, rounded = rows.answers(decisions), rows.layout.split(scores.astype(float).round(2))
        mistaken = np.array([example.gold != own for example, own in zip(rows.examples, predicted, strict=True)])
        order = np.argsort(-(np.maximum.reduceat(errors, rows.layout.starts) + mistaken), kind="stable")
        return [
            {
                "id": (example := rows.examples[row]).id,
                "clauses": [clause[:_LONGEST_CLAUSE] for clause in example.views["text"]],
                "gold": example.gold,
                "predicted": predicted[row],
                "scores": [scored for scored in self.named_scores(example, rounded[row]) if scored[2]],
            }
            for row in order[:_SHOWN]
        ], int(mistaken.sum())
