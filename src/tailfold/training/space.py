"""Refuse to start when the trained models would not fit on the disk."""

import re
import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tailfold.errors import TailfoldError
from tailfold.heads.network import Network
from tailfold.training.job import Job


def check_free_space(jobs: Sequence[Job], root: Path) -> None:
    counts = Counter(job.recipe.features for job in jobs)
    needed = checkpoints = 0
    for name, job in {job.recipe.features: job for job in jobs}.items():
        state = Network(job.task, job.recipe, job.spec).learnt_state()
        size = sum(tensor.nbytes for tensor in state.values())
        needed += counts[name] * size
        # Two at once, each with the latest weights, the best ones and AdamW's two moments.
        checkpoints = max(checkpoints, 8 * size * job.spec.fine_tunes)
    config = root / ".dvc" / "config"
    links = config.exists() and re.search(r'type = "?hardlink', config.read_text(encoding="utf-8"))
    # Without links, DVC's cache and the two outputs that hold a model are copies of it.
    needed = needed * (1 if links else 4) + checkpoints
    if (free := shutil.disk_usage(root).free) < 1.1 * needed:
        advice = "" if links else ", or run `dvc config cache.type hardlink,copy`"
        raise TailfoldError(
            f"The {len(jobs)} models need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. "
            f"Free some space, or lower split.folds, the members or trainable_layers{advice}."
        )
