"""The split: which rows train, validate and test in each fold.

Rows are dealt into blocks, as into the k parts of k-fold cross-validation. A fold gives each block one role.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from tailfold.config import schema
from tailfold.data.dataset import Dataset, Example
from tailfold.data.duplicates import exact_keys, find_groups
from tailfold.errors import TailfoldError

_VALID, _TEST = -1, -2  # the blocks of a held-out validation file and of a given test file


@dataclass
class Split:
    blocks: np.ndarray  # (rows,)
    groups: np.ndarray  # (rows,) rows that must stay in one fold share a number
    folds: list[dict[str, list[int]]]  # for each fold, the blocks that train, validate and test
    repeated: np.ndarray  # the rows of a test file that share a group or a text with a row that trains

    def rows(self, fold: int, role: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.blocks, self.folds[fold][role]))

    def own_blocks(self) -> list[np.ndarray]:
        """The rows of each block that the folds share out, which leaves aside a held-out or test file."""
        return [np.flatnonzero(self.blocks == block) for block in range(self.blocks.max() + 1)]

    def outer_folds(self) -> list[list[int]]:
        """The folds whose models may vote together, because they have the same test rows."""
        by_test: dict[tuple[int, ...], list[int]] = {}
        for fold, roles in enumerate(self.folds):
            by_test.setdefault(tuple(roles["test"]), []).append(fold)
        return list(by_test.values())


def make_split(dataset: Dataset, settings: schema.Split, views: Collection[str]) -> Split:
    """Published folds, or stratified ones that keep groups and like texts in those `views` together."""
    examples = dataset.examples
    parts = np.array([example.part for example in examples])
    held_out, has_test = settings.valid == "hold_out", "test" in parts
    if held_out and "valid" not in parts:
        raise TailfoldError("split.valid is hold_out, but there is no validation file. Set fetch.valid.")
    blocks = np.where(parts == "test", _TEST, np.where((parts == "valid") & held_out, _VALID, 0))
    groups = np.zeros(len(examples), dtype=int)
    # Files are grouped apart, so that a test row cannot move the folds.
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        groups[rows] = find_groups(dataset.take(rows).examples, views, settings.folds != "published") + groups.max() + 1
    rows = np.flatnonzero(blocks == 0)
    pool = [examples[row] for row in rows.tolist()]
    if settings.folds == "published":
        blocks[rows] = _published(pool)
    else:
        blocks[rows] = stratify(dataset.task.strata(pool), groups[rows], settings.folds, settings.seed)
    count = int(blocks.max()) + 1
    if count < (least := 3 - held_out - has_test):
        raise TailfoldError(f"split.folds: {count} leaves no rows to train on. Use {least} or more.")
    most = 1 if held_out or has_test else count - 1
    if settings.rotations > most:
        raise TailfoldError(
            f"split.rotations: {settings.rotations} is too many. It can be up to one less than the folds, and only "
            f"with no test file and no held-out validation file. Use {most} or less."
        )
    roles = []
    for rotation, fold in product(range(1, settings.rotations + 1), range(count)):
        validate = _VALID if held_out else fold if has_test else (fold + rotation) % count
        train = [block for block in range(count) if block not in (fold, validate)] if count > 1 else [0]
        roles.append({"train": train, "validate": [validate], "test": [_TEST if has_test else fold]})
    known = {hash(key) for example in pool for key in exact_keys(example, views)} if has_test else set()
    tested = np.flatnonzero(blocks == _TEST).tolist()
    repeated = [row for row in tested if not known.isdisjoint(map(hash, exact_keys(examples[row], views)))]
    return Split(blocks, groups, roles, np.array(repeated, int))


def _published(examples: Sequence[Example]) -> list[int]:
    if any(example.fold is None for example in examples):
        raise TailfoldError("split.folds is published, but some rows have no fold. Set fetch.folds or prepare.fold.")
    names = sorted({str(example.fold) for example in examples}, key=lambda name: (len(name), name))
    return [names.index(str(example.fold)) for example in examples]


def stratify(strata: np.ndarray, groups: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Groups go, weightiest first, to the fold that has least of what they hold."""
    names, group_of = np.unique(groups, return_inverse=True)
    if len(names) < folds:
        raise TailfoldError(
            f"split.folds: {folds} folds need {folds} distinct texts or groups, and there are {len(names)}. "
            "Lower it, or add rows."
        )
    from scipy.sparse import csr_array

    rows, columns = np.nonzero(np.column_stack([strata, np.ones(len(strata), bool)]))
    shares = csr_array((np.ones(len(rows)), (group_of[rows], columns)))  # (groups, strata and size)
    shares.data /= np.bincount(columns)[shares.indices]
    shuffled = np.random.default_rng(seed).permutation(len(names))
    filled, fold_of = np.zeros((folds, shares.shape[1])), np.zeros(len(names), dtype=int)
    for group in shuffled[np.argsort(-shares.max(axis=1).toarray().ravel()[shuffled], kind="stable")]:
        cells = slice(*shares.indptr[group : group + 2])
        own = np.bincount(shares.indices[cells], shares.data[cells], shares.shape[1])
        fold_of[group] = fold = (filled @ own).argmin()
        filled[fold] += own
    return fold_of[group_of]
