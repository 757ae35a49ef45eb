"""The split, as later stages read it. Rows lie in blocks, and each fold gives a block one role."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tailfold.files import read_json, write_json


@dataclass
class Plan:
    blocks: np.ndarray  # (rows,)
    clusters: np.ndarray  # (rows,) rows that share a group or a text share a cluster
    roles: list[dict[str, list[int]]]  # for each fold, the blocks that train, validate and test

    def rows(self, fold: int, role: str) -> np.ndarray:
        return np.flatnonzero(np.isin(self.blocks, self.roles[fold][role]))

    def own_blocks(self) -> list[np.ndarray]:
        """The rows of each block that the folds share out, which leaves aside a held-out or test file."""
        return [np.flatnonzero(self.blocks == block) for block in range(self.blocks.max() + 1)]

    def contests(self) -> list[list[int]]:
        """The folds whose models may vote together, because they have the same test rows."""
        by_test: dict[tuple[int, ...], list[int]] = {}
        for fold, roles in enumerate(self.roles):
            by_test.setdefault(tuple(roles["test"]), []).append(fold)
        return list(by_test.values())

    def save(self, path: Path) -> None:
        content = {"blocks": self.blocks.tolist(), "clusters": self.clusters.tolist(), "roles": self.roles}
        write_json(path, content, indent=None)

    @classmethod
    def load(cls, path: Path) -> "Plan":
        stored = read_json(path)
        return cls(np.array(stored["blocks"]), np.array(stored["clusters"]), stored["roles"])
