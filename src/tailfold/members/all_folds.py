"""Members that answer for all folds in one job, without torch, and ship one model that is fitted on all rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from tailfold.compute.files import Arrays
from tailfold.data.dataset import Dataset
from tailfold.data.ragged import Ragged
from tailfold.data.split import Split
from tailfold.members.base import Fit, FoldScores, Job, Predictor
from tailfold.members.dual import HeldOut, pairs_are_cheap

# Past these, scoring every row once for each test fold takes too much time or space.
_NESTED_BLOCKS, _NESTED_SCORES = 10, 4_000_000
_VALIDATED_SCORES = 50_000_000  # enough to fit the vote on


@dataclass
class Rows:
    """What a member learns from, or scores."""

    dataset: Dataset
    vectors: Any  # (rows, vector size), for a member that uses an encoder


@dataclass
class Problem(Rows):
    blocks: np.ndarray
    held_out: HeldOut  # for each of these, score those blocks' rows without their labels
    label_vectors: Any


Score = Callable[[Rows], np.ndarray]


@dataclass
class AllFolds:
    task: Any
    recipe: Any
    view: str
    spec: Any

    uses_encoder: ClassVar[bool] = False
    learns: ClassVar[bool] = True
    takes_joined_rows: ClassVar[bool] = False
    nests: ClassVar[bool] = True  # whether holding out every pair of blocks is worth its time
    needs: ClassVar[Literal["here"]] = "here"

    def solve(self, problem: Problem) -> tuple[Arrays, list[np.ndarray]]:
        """The weights of the model of all rows, and the scores for each of `held_out`, in the rows' order."""
        raise NotImplementedError

    def restore(self, weights: Arrays) -> Score:
        raise NotImplementedError

    def plan(self, split: Split) -> list[list[int]]:
        folds, rows = len(split.folds), sum(map(len, split.own_blocks()))
        if len(split.outer_folds()) == 1:  # every fold has the same test rows, so more folds only validate more
            folds = min(folds, math.ceil(folds * _VALIDATED_SCORES / (rows * len(self.task.columns))))
        return [list(range(folds))]

    def disk_bytes(self) -> int:
        return 0

    def load(self, models: Sequence[Callable[[], Arrays]]) -> Predictor:
        (score,) = (self.restore(read()) for read in models)
        return lambda rows, features: [score(Rows(rows, features and features.vectors))]

    def fit(self, job: Job, features: Any, report: Callable[..., None]) -> Fit:
        dataset, blocks = job.dataset, job.split.blocks
        own = list(range(len(job.split.own_blocks())))
        unseen = {fold: self._unseen(job, fold, own) for fold in job.folds}
        # The model of all rows has seen no block of a validation or test file, so it can score those.
        wanted = {held for each in unseen.values() for held in each.values()}
        held_out = sorted(held for held in wanted if max(held) >= 0)

        def take(rows: np.ndarray) -> Rows:
            return Rows(dataset.take(rows), features and features.vectors[rows])

        def solve(among: Sequence[int], held_out: HeldOut) -> tuple[Arrays, list[np.ndarray]]:
            taken = take(rows := job.training_rows(among))
            labels = features and features.vectors[len(features) - len(self.task.label_texts) :]
            return self.solve(Problem(taken.dataset, taken.vectors, blocks[rows], held_out, labels))

        among = sorted({*own, *(block for held in held_out for block in held)})
        ships = job.ships or len(held_out) < len(wanted)
        weights, solved = solve(among, held_out)
        if ships and among != own:  # a held-out validation file must not train the model that ships
            weights, _ = solve(own, [])

        def pick(rows: np.ndarray, chosen: np.ndarray, scores: np.ndarray) -> np.ndarray:
            return scores[Ragged(dataset.layout.counts[rows]).items(rows.searchsorted(chosen))]

        @cache  # folds that share their test rows then share one array
        def gather(*sources: tuple[int, tuple[int, ...]]) -> tuple[np.ndarray, np.ndarray]:
            parts = [np.flatnonzero(job.split.blocks == block) for block, _ in sources]
            scores = [
                pick(job.training_rows(held), rows, solved[held_out.index(held)])
                if held in held_out
                else self.restore(weights)(take(rows))
                for rows, (_, held) in zip(parts, sources, strict=True)
            ]
            rows = np.concatenate(parts)
            return np.sort(rows), np.concatenate(scores)[Ragged(dataset.layout.counts[rows]).items(rows.argsort())]

        by_fold = {fold: list(each.items()) for fold, each in unseen.items()}
        scores = {fold: FoldScores(*gather(*rest), gather(test)[1]) for fold, (test, *rest) in by_fold.items()}
        return Fit(weights if job.ships else {}, scores)

    def _unseen(self, job: Job, fold: int, own: list[int]) -> dict[int, tuple[int, ...]]:
        """For the fold's test block, and then each block that validates: the blocks whose labels it must not use."""
        (validate,), (test,) = (job.split.folds[fold][role] for role in ("validate", "test"))
        if test < 0:
            return {test: (test,), validate: (validate,)}
        rows = len(job.split.blocks)
        small = pairs_are_cheap(rows) and len(own) <= _NESTED_BLOCKS and rows * len(self.task.columns) <= _NESTED_SCORES
        if self.nests and small and validate >= 0:
            # Nested cross-validation: the vote for this test fold learns from all the other rows, not from one block.
            return {test: (test,)} | {block: (min(block, test), max(block, test)) for block in own if block != test}
        return dict.fromkeys((test, validate), (min(validate, test), max(validate, test)))
