"""Score a network on its validation rows after each epoch."""

from dataclasses import dataclass

import numpy as np

from tailfold.encoding.features import Features
from tailfold.heads.network import Network
from tailfold.tasks.base import precision_recall_f1, ratio


@dataclass
class Monitor:
    features: Features
    rows: np.ndarray
    targets: np.ndarray  # (units, columns)

    def __call__(self, network: Network) -> dict[str, float]:
        """Means over the columns that have a positive. F1 is taken at 0.5."""
        present = self.targets.any(axis=0)
        probabilities, targets = (network.predict(self.features, self.rows)[:, present], self.targets[:, present])
        decisions = probabilities >= 0.5
        f1 = precision_recall_f1((decisions & targets).sum(0), decisions.sum(0), targets.sum(0))["f1"]
        ranked = np.take_along_axis(targets, np.argsort(-probabilities, axis=0, kind="stable"), axis=0)
        precisions = ranked.cumsum(axis=0) / np.arange(1, len(ranked) + 1)[:, None]
        average_precision = (precisions * ranked).sum(axis=0) / ranked.sum(axis=0)
        return {
            "validation_average_precision": float(ratio(average_precision.sum(), present.sum())),
            "validation_f1": float(ratio(f1.sum(), present.sum())),
        }
