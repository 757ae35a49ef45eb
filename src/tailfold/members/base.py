"""What a member is. A member is one recipe that votes: it makes one model, or one for each fold."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

import numpy as np

from tailfold.compute.files import Arrays
from tailfold.data.dataset import Dataset
from tailfold.data.split import Split
from tailfold.encoders.features import Features


@dataclass
class Job:
    """The fitting of one model. It can run in any process."""

    name: str
    folds: list[int]  # those that this model answers for
    dataset: Dataset  # with any joined rows at the end, and no gold for the rows that these folds only test on
    split: Split  # of the rows before the joined ones
    joined_blocks: np.ndarray
    view: str
    seed: int
    ships: bool  # whether its weights are wanted; the baseline's are not
    checkpoint: Path | None = None  # where it may keep its state, to resume after a stop

    def training_rows(self, blocks: Sequence[int]) -> np.ndarray:
        return np.flatnonzero(np.isin(np.concatenate([self.split.blocks, self.joined_blocks]), blocks))


@dataclass
class FoldScores:
    """A model's scores, as (units, columns), for rows whose labels it did not train on."""

    rows: np.ndarray  # the fold's validation rows, and any others that were scored out of fold; never its test rows
    validation: np.ndarray
    test: np.ndarray


@dataclass
class Fit:
    weights: Arrays
    scores: dict[int, FoldScores]  # by fold
    curve: list[dict[str, float]] = field(default_factory=list)  # a record for each epoch
    kept_epoch: int | None = None


# From new rows, and their features if the member reads any, to each model's (units, columns) scores.
Predictor = Callable[[Dataset, Any], Iterable[np.ndarray]]


class Member(Protocol):
    """Made from a task, a recipe, a view, and the spec of its encoder or None."""

    uses_encoder: ClassVar[bool]
    # False where its scores are hints and not estimates, which only the calibrated vote can use.
    learns: ClassVar[bool]
    # Labels choose the joined rows, so one solve over all blocks would let a block's labels into its own scores.
    takes_joined_rows: ClassVar[bool]

    @property
    def needs(self) -> Literal["here", "light", "heavy"]:
        """Whether its jobs run in the calling process, on part of a worker's device, or on all of it."""

    def plan(self, split: Split) -> list[list[int]]:
        """The folds that each of its models answers for: one each, all at once, only some, or none."""

    def disk_bytes(self) -> int:
        """The size of one model, where it can be large and is known beforehand; otherwise 0."""

    def fit(self, job: Job, features: Features | None, report: Callable[..., None]) -> Fit:
        """`report` hears the share that is done, and the curve so far."""

    def load(self, models: Sequence[Callable[[], Arrays]]) -> Predictor:
        """Each of `models` reads the weights of a `Fit`."""
