"""PAI's augmentation: join a row that has a rare label to a random other row, and unite their labels."""

import numpy as np

from tailfold.examples import Example
from tailfold.settings.sections import Augment


def choose_parents(targets: np.ndarray, settings: Augment, block: int) -> list[tuple[int, int]]:
    """Pairs of one block's rows, chosen until every label has its share or the growth is capped.

    Nothing outside the block is read, so no held-out label can affect a fold's training rows.
    """
    random = np.random.default_rng([settings.seed, block])
    targets = targets[:, targets.any(axis=0)]
    holders = [np.flatnonzero(column) for column in targets.T]
    counts, rows = targets.sum(axis=0), len(targets)
    parents: list[tuple[int, int]] = []
    while holders and rows > 1 and len(parents) < int(settings.max_growth * rows):
        rarest = counts.argmin()
        if counts[rarest] >= settings.min_share * (rows + len(parents)):
            break
        rare = int(random.choice(holders[rarest]))
        other = int(rare + random.integers(1, rows)) % rows
        parents.append((rare, other))
        counts += targets[rare] | targets[other]
    return parents


def join(first: Example, second: Example, views: list[str]) -> Example:
    texts = {view: first.views[view] + second.views[view] for view in views}
    return Example(f"{first.id}+{second.id}", texts, sorted({*first.gold, *second.gold}), part="joined")
