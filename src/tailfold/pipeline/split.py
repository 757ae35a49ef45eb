"""Give each row its role in each fold."""

from tailfold.examples import text_keys
from tailfold.pipeline.stage import Paths
from tailfold.settings.sections import Split
from tailfold.splitting.folds import make_plan


def run(paths: Paths, settings: Split) -> None:
    task, examples = paths.prepared()
    plan = make_plan(task, examples, settings)
    plan.save(paths.work("split") / "plan.json")
    folds = {}
    for fold, rows in enumerate(plan.own_blocks()):
        own = [examples[row] for row in rows]
        counts = task.describe(own)["label_counts"]
        folds[f"fold{fold + 1}"] = {
            **{f"{role}_rows": len(plan.rows(fold, role)) for role in plan.roles[fold]},
            "label_shares": {label: round(count / len(own), 4) for label, count in counts.items()},
        }
    texts = [tuple(text_keys(example)) for example in examples]
    paths.write_metrics("split", {"duplicate_texts": len(texts) - len(set(texts)), **folds})
