"""Train each member on each fold, apart from the jobs that an earlier run has finished."""

from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from tailfold.cluster import wanted_cluster
from tailfold.devices import best_device, resolve_precision
from tailfold.encoding.spec import Spec
from tailfold.files import code_digest, digest, link, read_json, sha256, write_arrays, write_json
from tailfold.pipeline.stage import BASELINE, Paths, project_root, store, stores_lock
from tailfold.progress import progress
from tailfold.sealed import is_finished, require_whole, sealing
from tailfold.settings.sections import Recipe
from tailfold.splitting.plan import Plan
from tailfold.tasks import dump_task
from tailfold.tracking.live import LiveRuns
from tailfold.training.baseline import baseline_probabilities
from tailfold.training.checkpoint import Epoch
from tailfold.training.job import Job
from tailfold.training.remote import run_remotely
from tailfold.training.space import check_free_space
from tailfold.training.workers import run_jobs


def run(paths: Paths, members: dict[str, Recipe]) -> None:
    with stores_lock().read_lock():
        planned = list(_plan_jobs(paths, members))
        _finish(paths, [job for _, _, job in planned])
        _write_index(paths, members, planned, _train_baseline(paths))


def _finish(paths: Paths, jobs: list[Job]) -> None:
    if pending := [job for job in jobs if not is_finished(job.folder)]:
        for features in {job.features for job in pending}:
            require_whole(features)
        check_free_space(pending, project_root())
        _train(paths.dataset, pending)
    print(f"trained {len(pending)} new models of {len(jobs)}")
    for job in jobs:
        _link_all(job.folder, paths.work("train") / job.name)


def _link_all(source: Path, target: Path) -> None:
    for path in source.iterdir():
        link(path, target / path.name)


def _write_index(paths: Paths, members: dict[str, Recipe], planned: list[tuple[str, int, Job]], baseline: str) -> None:
    folder, models, curves = paths.work("train"), [], {}
    for member, fold, job in planned:
        curves[job.name] = curve = read_json(job.folder / "curve.json")
        models.append({"name": job.name, "member": member, "fold": fold, "key": job.folder.name, **curve})
    recipes = {name: recipe.model_dump() for name, recipe in members.items()}
    write_json(folder / "index.json", {"members": recipes, "models": models, "baseline": baseline})
    kept = {name: curve["epochs"][curve["kept_epoch"] - 1] for name, curve in curves.items()}
    paths.write_metrics("train", {"models": len(models), **_mean(list(kept.values())), "kept": kept})
    epochs = [epoch for curve in curves.values() for epoch in curve["epochs"]]
    numbers = sorted({epoch["epoch"] for epoch in epochs})
    write_json(paths.plot("curves"), [_mean([e for e in epochs if e["epoch"] == number]) for number in numbers])


def _mean(epochs: list[Epoch]) -> dict[str, Any]:
    return {name: round(fmean(epoch[name] for epoch in epochs), 5) for name in epochs[0]}


def _plan_jobs(paths: Paths, members: dict[str, Recipe]) -> Iterator[tuple[str, int, Job]]:
    task, examples = paths.prepared()
    plan = Plan.load(paths.work("split") / "plan.json")
    feature_sets = read_json(paths.work("encode") / "index.json")
    code = code_digest("training", "heads", "encoding", "tasks", "devices.py", "ragged.py")
    for member, recipe in members.items():
        features = feature_sets[recipe.features]
        joined, joined_blocks = paths.joined(features["view"])
        everything = examples + joined
        surroundings = (code, torch.__version__, best_device().type, resolve_precision(recipe.precision))
        for fold, roles in enumerate(plan.roles):
            rows = {role: plan.rows(fold, role) for role in roles}
            extra = len(examples) + np.flatnonzero(np.isin(joined_blocks, roles["train"]))
            rows["train"] = np.concatenate([rows["train"], extra])
            training, validation = ([everything[row] for row in rows[role]] for role in ("train", "validate"))
            seed = int(digest(recipe.seed, member, fold)[:8], 16)
            inputs = (
                features["key"],
                dump_task(task),
                {role: positions.tolist() for role, positions in rows.items()},
                [example.gold for example in training + validation],
            )
            yield (
                member,
                fold,
                Job(
                    name=f"{member}/fold{fold + 1}",
                    task=task,
                    recipe=recipe,
                    spec=Spec(**features["spec"]),
                    seed=seed,
                    features=paths.work("encode") / str(recipe.features),
                    rows=rows,
                    training=training,
                    validation_targets=np.concatenate([task.targets(example) for example in validation]),
                    folder=store("jobs") / digest(surroundings, inputs, recipe.model_dump(), seed),
                ),
            )


def _train(dataset: str, jobs: list[Job]) -> None:
    cluster = wanted_cluster()
    done = dict.fromkeys((job.name for job in jobs), 0.0)
    with LiveRuns(project_root()) as live, progress(f"train {dataset}", 100 * len(jobs), "%") as bar:
        bar.bar_format = f"{{desc}}: {{percentage:3.0f}}%|{{bar}}| {len(jobs)} models [{{elapsed}}<{{remaining}}]"

        def advance(job: Job, share: float, curve: list[Epoch]) -> None:
            bar.update(int(100 * share) - int(100 * done[job.name]))
            done[job.name] = share
            live.log(job.folder.name, f"{dataset}/{job.name}", curve)

        def finish(job: Job) -> None:
            advance(job, 1, read_json(job.folder / "curve.json")["epochs"])
            live.finish(job.folder.name)

        if cluster:
            run_remotely(cluster, jobs, advance, finish)
        else:
            run_jobs(jobs, advance, finish)


def _train_baseline(paths: Paths) -> str:
    """Return its key in the store."""
    inputs = [
        paths.work("prepare") / "examples.jsonl",
        paths.work("prepare") / "task.json",
        paths.work("split") / "plan.json",
    ]
    stored = store("jobs") / digest(code_digest("training/baseline.py", "tasks"), list(map(sha256, inputs)))
    if not is_finished(stored):
        with sealing(stored) as folder:
            for fold, probabilities in enumerate(baseline_probabilities(*paths.prepared(), Plan.load(inputs[-1]))):
                write_arrays(folder / f"fold{fold + 1}.safetensors", probabilities)
    _link_all(stored, paths.work("train") / BASELINE)
    return stored.name
