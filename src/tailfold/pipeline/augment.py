"""Add joined rows for rare labels, within each block of the split."""

from collections.abc import Sequence

import numpy as np

from tailfold.examples import Example, write_examples
from tailfold.files import write_json
from tailfold.pipeline.stage import Paths
from tailfold.settings.sections import Augment
from tailfold.splitting.joining import choose_parents, join
from tailfold.splitting.plan import Plan


def run(paths: Paths, settings: Augment) -> None:
    task, examples = paths.prepared()
    plan = Plan.load(paths.work("split") / "plan.json")
    views = list(examples[0].views) if settings.views == "all" else settings.views
    originals, joined, blocks = [], [], []
    for block, rows in enumerate(plan.own_blocks()):
        own = [examples[row] for row in rows]
        originals += own
        if settings.min_share:
            targets = np.concatenate([task.targets(example) for example in own])
            for rare, other in choose_parents(targets, settings, block):
                joined.append(join(own[rare], own[other], views))
                blocks.append(block)
    write_json(paths.work("augment") / "blocks.json", blocks, indent=None)
    write_examples(paths.work("augment") / "joined.jsonl", joined)

    def shares(rows: Sequence[Example]) -> dict[str, float]:
        return {label: round(count / len(rows), 4) for label, count in task.describe(rows)["label_counts"].items()}

    metrics = {"shares_before": shares(originals), "shares_after": shares(originals + joined)}
    paths.write_metrics("augment", {"joined_rows": len(joined), **metrics})
