"""PAI's augmentation: join a row that has a rare label to a random other row, and unite their labels."""

from dataclasses import dataclass, field

import numpy as np

from tailfold.config.schema import Augment
from tailfold.data.dataset import Dataset, Example
from tailfold.data.split import Split


@dataclass
class Joined:
    """Rows that only train. Each lies in the block of its two parents."""

    examples: list[Example] = field(default_factory=list)
    blocks: list[int] = field(default_factory=list)

    def after(self, dataset: Dataset, view: str) -> Dataset:
        """The dataset, followed by the joined rows if that view has them."""
        has_view = self.examples and view in self.examples[0].views
        return Dataset(dataset.task, dataset.examples + self.examples) if has_view else dataset


def augment(dataset: Dataset, split: Split, settings: Augment) -> Joined:
    joined = Joined()
    views = list(dataset.examples[0].views) if settings.views == "all" else settings.views
    for block, rows in enumerate(split.own_blocks() if settings.min_share else []):
        own = dataset.take(rows)
        for rare, other in choose_parents(own.targets, settings, block):
            joined.examples.append(join(own.examples[rare], own.examples[other], views))
            joined.blocks.append(block)
    return joined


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
