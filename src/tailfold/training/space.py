"""Refuse to start when the trained models would not fit on the disk."""

import shutil
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from tailfold.errors import TailfoldError
from tailfold.heads.network import Network
from tailfold.training.job import Job


def check_free_space(jobs: Sequence[Job], root: Path) -> None:
    counts = Counter(job.recipe.features for job in jobs)
    needed = 0
    for name, job in {job.recipe.features: job for job in jobs}.items():
        state = Network(job.task, job.recipe, job.spec).learnt_state()
        needed += counts[name] * sum(tensor.nbytes for tensor in state.values())
    config = root / ".dvc" / "config"
    links = config.exists() and "hardlink" in config.read_text(encoding="utf-8")
    # Without links, DVC's cache and the two outputs that hold a model are copies of it.
    needed *= 1 if links else 4
    if (free := shutil.disk_usage(root).free) < 1.1 * needed:
        advice = "" if links else ", or run `dvc config cache.type reflink,hardlink,copy`"
        raise TailfoldError(
            f"The {len(jobs)} models need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. "
            f"Free some space, or lower split.folds, the members or trainable_layers{advice}."
        )
