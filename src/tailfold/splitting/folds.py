"""Make the folds: published ones, or stratified ones that keep groups and identical texts together."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tailfold.errors import TailfoldError
from tailfold.examples import Example, text_keys
from tailfold.settings.sections import Split
from tailfold.splitting.plan import Plan
from tailfold.tasks import Task

_VALID, _TEST = -1, -2  # the blocks of a held-out validation file and of a given test file


def make_plan(task: Task, examples: Sequence[Example], settings: Split) -> Plan:
    parts = np.array([example.part for example in examples])
    held_out, has_test = settings.valid == "hold_out", "test" in parts
    if held_out and "valid" not in parts:
        raise TailfoldError("split.valid is hold_out, but there is no validation file. Set fetch.valid.")
    blocks = np.where(parts == "test", _TEST, np.where((parts == "valid") & held_out, _VALID, 0))
    clusters = np.zeros(len(examples), dtype=int)
    # Files are clustered apart, so that a test row cannot move the folds.
    for block in np.unique(blocks):
        rows = np.flatnonzero(blocks == block)
        clusters[rows] = find_clusters([examples[row] for row in rows.tolist()]) + clusters.max() + 1
    rows = np.flatnonzero(blocks == 0)
    pool = [examples[row] for row in rows.tolist()]
    if settings.folds == "published":
        blocks[rows] = _published(pool)
    else:
        strata = np.array([task.strata(example) for example in pool])
        blocks[rows] = stratify(strata, clusters[rows], settings.folds, settings.seed)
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
    return Plan(blocks, clusters, roles)


def _published(examples: Sequence[Example]) -> list[int]:
    if any(example.fold is None for example in examples):
        raise TailfoldError("split.folds is published, but some rows have no fold. Set fetch.folds or prepare.fold.")
    names = sorted({str(example.fold) for example in examples}, key=lambda name: (len(name), name))
    return [names.index(str(example.fold)) for example in examples]


def find_clusters(examples: Sequence[Example]) -> np.ndarray:
    first_row: dict[object, int] = {}
    links = []
    for row, example in enumerate(examples):
        groups = [" ".join(example.group.casefold().split())] if example.group else []
        links += [(row, first_row.setdefault(key, row)) for key in (row, *groups, *text_keys(example))]
    graph = coo_array((np.ones(len(links)), np.array(links).T), shape=(len(examples), len(examples)))
    return connected_components(graph, directed=False)[1]


def stratify(strata: np.ndarray, clusters: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold. Clusters go, weightiest first, to the fold that has least of what they hold."""
    names, cluster_of = np.unique(clusters, return_inverse=True)
    if len(names) < folds:
        raise TailfoldError(
            f"split.folds: {folds} folds need {folds} distinct texts or groups, and there are {len(names)}. "
            "Lower it, or add rows."
        )
    counts = np.zeros((len(names), strata.shape[1] + 1))
    np.add.at(counts, cluster_of, np.column_stack([strata, np.ones(len(strata))]))
    shares = counts / counts.sum(axis=0).clip(min=1)  # (clusters, strata and size)
    shuffled = np.random.default_rng(seed).permutation(len(names))
    filled, fold_of = np.zeros((folds, shares.shape[1])), np.zeros(len(names), dtype=int)
    for cluster in shuffled[np.argsort(-shares[shuffled].max(axis=1), kind="stable")]:
        fold_of[cluster] = fold = (filled @ shares[cluster]).argmin()
        filled[fold] += shares[cluster]
    return fold_of[cluster_of]
