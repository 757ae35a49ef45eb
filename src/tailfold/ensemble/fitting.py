"""Fit the vote on out-of-fold scores, so that nothing that decides a row has seen that row's labels."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import reduce
from itertools import compress

import numpy as np

from tailfold.config import schema
from tailfold.config.schema import BASELINE
from tailfold.data.dataset import Answer, Dataset
from tailfold.data.ragged import Ragged
from tailfold.data.split import Split
from tailfold.data.task import answer_counts
from tailfold.ensemble.vote import ModelScores, Vote, find_collapsed, fit_vote
from tailfold.errors import TailfoldError
from tailfold.members.fitting import FittedMember

VOTE = "vote.model"  # its name beside the members' own, none of which can have it
_SLICES = 5
# To bound the memory, a vote is fitted on at most this many decisions, and applied to this many at a time.
_FITTED_ON, _AT_A_TIME = 50_000_000, 2_000_000


@dataclass
class Ensemble:
    """The vote that ships, fitted on all the out-of-fold scores."""

    vote: Vote
    models: list[tuple[str, str]]  # the member and the model behind each of the scores that it takes
    collapsed: list[str]


@dataclass
class Predictions:
    rows: np.ndarray  # positions among the examples
    outer_folds: np.ndarray  # the one that decided each row
    answers: list[Answer]
    scores: np.ndarray  # (units of those rows, columns); empty for a member alone


def fit_ensemble(
    dataset: Dataset,
    split: Split,
    members: Mapping[str, FittedMember],
    settings: schema.Ensemble,
    log: Callable[[str], None],
) -> Ensemble:
    pool = _Pool(dataset, split, _voters(members, settings), range(len(split.folds)), settings)
    models, collapsed = [(member, model) for member, model, _, _ in pool.entries], []
    # Only gradient descent can collapse.
    if trained := {model.name for member in members.values() for model in member.models if model.curve}:
        rows = pool.sample(pool.rows)
        named = zip(models, pool.scores("validation", rows), strict=True)
        scores = {name: own for (_, name), own in named if name in trained}
        collapsed = list(compress(scores, find_collapsed(list(scores.values()), pool.targets(rows), settings)))
    if collapsed:
        log(f"Collapsed, and of no use in the vote: {', '.join(collapsed)}. Try other learning rates or epochs.")
    return Ensemble(pool.fit(pool.rows), models, collapsed)


def cross_validate(
    dataset: Dataset, split: Split, members: Mapping[str, FittedMember], settings: schema.Ensemble
) -> dict[str, dict[str, Predictions]]:
    """Validation and test predictions of the vote, and of each member and the baseline alone."""
    # Alone, a member's scores are just cut at tuned thresholds. The baseline's are tuned whatever the vote's are.
    alone = settings.model_copy(update={"method": "average"}) if settings.method == "calibrated" else settings
    tuned = type(settings)(method="average", weights="equal")
    teams = {VOTE: (_voters(members, settings), settings)}
    teams |= {name: ({name: own}, tuned if name == BASELINE else alone) for name, own in members.items() if own.learns}
    # Each block's groups are dealt into slices, so that every model has validation rows in each.
    slices = np.unique(np.column_stack([split.blocks, split.groups]), axis=0, return_inverse=True)[1] % _SLICES
    found = {}
    for name, (team, rule) in teams.items():
        pools = [_Pool(dataset, split, team, folds, rule) for folds in split.outer_folds()]
        found[name] = {part: _predict(dataset, pools, part, slices, name == VOTE) for part in ("validation", "test")}
    return found


def _voters(members: Mapping[str, FittedMember], settings: schema.Ensemble) -> dict[str, FittedMember]:
    usable = (name for name, member in members.items() if member.learns or settings.method == "calibrated")
    if not (voters := {name: members[name] for name in usable if name != BASELINE}):
        raise TailfoldError("No member can vote. Add one that learns from the rows, such as `words`, to train.kinds.")
    return voters


class _Pool:
    """Some members' scores in some folds. Only the labels of rows that those folds do not test on are read."""

    def __init__(
        self,
        dataset: Dataset,
        split: Split,
        team: Mapping[str, FittedMember],
        folds: Collection[int],
        settings: schema.Ensemble,
    ) -> None:
        self.dataset, self.split, self.folds = dataset, split, folds
        self.by_name = [not member.learns for member in team.values()]
        at_least_one, one_label = answer_counts(dataset.take(self.role("train")).examples)
        learnt = {"at_least_one": at_least_one, "one_label": one_label and settings.at_least_one is not False}
        self.settings = settings.model_copy(update={k: v for k, v in learnt.items() if getattr(settings, k) == "auto"})
        self.entries = [
            (name, model.name, fold, scores)
            for name, member in team.items()
            for model in member.models
            for fold, scores in model.scores().items()
            if fold in folds
        ]
        scored = [[scores.rows for member, _, _, scores in self.entries if member == name] for name in team]
        # The rows that every member has scored out of fold.
        self.rows = reduce(np.intersect1d, [np.unique(np.concatenate(own)) for own in scored if own], self.role(None))

    def role(self, role: str | None) -> np.ndarray:
        """With no role, the rows that train or validate."""
        blocks = [
            block
            for fold in self.folds
            for own in ([role] if role else ["train", "validate"])
            for block in self.split.folds[fold][own]
        ]
        return np.flatnonzero(np.isin(self.split.blocks, blocks))

    def layout(self, rows: np.ndarray) -> Ragged:
        return Ragged(self.dataset.layout.counts[rows])

    def targets(self, rows: np.ndarray) -> np.ndarray:
        return self.dataset.targets[self.dataset.layout.items(rows)]

    def scores(self, part: str, rows: np.ndarray) -> list[ModelScores]:
        layout, found = self.layout(rows), []
        for member, _, fold, scores in self.entries:
            own = scores.rows if part == "validation" else self.split.rows(fold, "test")
            _, here, there = np.intersect1d(rows, own, assume_unique=True, return_indices=True)
            found.append(ModelScores(member, layout.items(here), getattr(scores, part)[self.layout(own).items(there)]))
        return found

    def sample(self, rows: np.ndarray) -> np.ndarray:
        return rows[:: self.layout(rows).total * len(self.dataset.task.columns) // _FITTED_ON + 1]

    def fit(self, rows: np.ndarray) -> Vote:
        # Rows that no fold validated still show how common a label is.
        support = self.targets(np.union1d(rows, np.setdiff1d(self.role("train"), self.rows))).sum(axis=0)
        rows = self.sample(rows)
        scores = self.scores("validation", rows)
        return fit_vote(scores, self.targets(rows), self.layout(rows), self.settings, self.by_name, support)

    def votes(self, part: str, rows: np.ndarray, slices: np.ndarray) -> Iterator[tuple[np.ndarray, Vote]]:
        """Groups of `rows`, each with a vote that was fitted without them."""
        if part == "test" or len(self.rows) >= 2 * len(rows):
            yield rows, self.fit(np.setdiff1d(self.rows, rows))
        else:
            for number in np.unique(slices[rows]):
                yield rows[slices[rows] == number], self.fit(self.rows[slices[self.rows] != number])


def _predict(dataset: Dataset, pools: list[_Pool], part: str, slices: np.ndarray, with_scores: bool) -> Predictions:
    by_pool = [p.role("test") if part == "test" else np.intersect1d(p.rows, p.role("validate")) for p in pools]
    rows, columns = np.concatenate(by_pool), len(dataset.task.columns)
    layout = Ragged(dataset.layout.counts[rows])
    answers: list[Answer] = [[] for _ in rows]
    scores = np.zeros((layout.total * with_scores, columns), np.float32 if part == "test" else np.float16)
    for pool, own, start in zip(pools, by_pool, Ragged(list(map(len, by_pool))).starts, strict=True):
        for group, vote in pool.votes(part, own, slices):
            for chunk in np.array_split(group, min(pool.layout(group).total * columns // _AT_A_TIME + 1, len(group))):
                decisions, values = vote.decide(pool.scores(part, chunk), pool.layout(chunk))
                taken = dataset.take(chunk)
                empty = np.repeat([example.is_empty for example in taken.examples], taken.layout.counts)
                decisions[empty], values[empty] = False, 0
                positions = start + np.searchsorted(own, chunk)
                for position, answer in zip(positions.tolist(), taken.answers(decisions), strict=True):
                    answers[position] = answer
                if with_scores:
                    scores[layout.items(positions)] = values
    return Predictions(rows, Ragged(list(map(len, by_pool))).owners(), answers, scores)
