"""Fit members on a split, apart from the models that the cache already holds."""

import pkgutil
import shutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tailfold.compute.cache import checked_folder, is_finished, require_whole
from tailfold.compute.files import code_digest, digest, map_arrays, read_json, write_arrays, write_json
from tailfold.compute.runtime import Curve, Runtime, progress
from tailfold.config.schema import BASELINE, Recipe, Train
from tailfold.data.augmentation import Joined
from tailfold.data.dataset import Dataset
from tailfold.data.split import Split
from tailfold.data.task import Task
from tailfold.encoders.cache import VALUE_CODE
from tailfold.encoders.features import Encoded, map_features
from tailfold.encoders.spec import Spec
from tailfold.errors import TailfoldError
from tailfold.members.base import Fit, FoldScores, Job, Member

# By name, so that only a neural member imports torch.
KINDS = {
    "neural": "tailfold.members.neural.member:NeuralMember",
    "words": "tailfold.tasks.multilabel.members:Words",
    "centroids": "tailfold.tasks.multilabel.members:Centroids",
    "keywords": "tailfold.tasks.multilabel.members:Keywords",
    "kernel": "tailfold.tasks.multilabel.members:VectorKernel",
    "names": "tailfold.tasks.multilabel.members:Names",
    "similarity": "tailfold.tasks.multilabel.members:Similarity",
    "svm": "tailfold.tasks.multilabel.members:SvmWords",
    "position": "tailfold.tasks.pairs.position:Position",
}


@dataclass
class FittedModel:
    name: str  # such as words/all, or premise/fold3
    folds: list[int]
    key: str
    folder: Path  # its weights and scores, which may not fit in memory beside the others'
    curve: list[dict[str, float]]
    kept_epoch: int | None

    def scores(self) -> dict[int, FoldScores]:
        arrays = map_arrays(self.folder / "scores.safetensors")
        names = read_json(self.folder / "fit.json")["scores"]
        return {fold: FoldScores(*(arrays[name] for name in names[str(fold)])) for fold in self.folds}


@dataclass
class FittedMember:
    recipe: dict[str, Any]
    view: str
    spec: Spec | None
    learns: bool
    models: list[FittedModel]


@dataclass(eq=False)
class _Planned:
    member: Member
    job: Job
    encoded: Encoded | None
    folder: Path  # appears only once the job has finished


def make_member(task: Task, recipe: Recipe, view: str, spec: Spec | None) -> Member:
    kind = pkgutil.resolve_name(KINDS[recipe.kind])
    return kind(task, recipe, view, spec if kind.uses_encoder else None)


def fit_members(
    dataset: Dataset, split: Split, joined: Joined, encoded: Mapping[str, Encoded], settings: Train, runtime: Runtime
) -> dict[str, FittedMember]:
    """The members of `settings` by name, but for any that has nothing to read."""
    planned, members = {}, {}
    for name, recipe in settings.members.items():
        view, features = settings.views[name], encoded.get(str(recipe.features))
        member = make_member(dataset.task, recipe, view, spec := features.spec if features else None)
        features, spec = (features, spec) if member.uses_encoder else (None, None)
        rows = joined.after(dataset, view) if member.takes_joined_rows else dataset
        blocks = np.array(joined.blocks[: len(rows.examples) - len(dataset.examples)], int)
        read = features.key if features else digest(rows.texts(view))
        inputs = [recipe.model_dump(), read, _surroundings(member, runtime)]
        whole = Job(name, [], rows, split, blocks, view, getattr(recipe, "seed", 0), name != BASELINE)
        jobs = _jobs(whole, member.plan(split))
        planned[name] = [_Planned(member, job, features, runtime.cache / "jobs" / _key(job, inputs)) for job in jobs]
        members[name] = FittedMember(recipe.model_dump(), view, spec, member.learns, [])
    pending = [each for own in planned.values() for each in own if not is_finished(each.folder)]
    _run(pending, runtime)
    counted = [each in pending for own in planned.values() for each in own if each.job.ships]
    runtime.log(f"trained {sum(counted)} new models of {len(counted)}")
    for name, own in planned.items():
        for each in own:
            fit, job = read_json(each.folder / "fit.json"), each.job
            members[name].models.append(
                FittedModel(job.name, job.folds, each.folder.name, each.folder, fit["curve"], fit["kept_epoch"])
            )
    return {name: member for name, member in members.items() if member.models}


def _jobs(whole: Job, plan: list[list[int]]) -> Iterator[Job]:
    for folds in plan:
        roles = [whole.split.folds[fold] for fold in folds]
        seen = np.zeros(len(whole.dataset.examples), bool)
        seen[whole.training_rows([block for own in roles for block in own["train"] + own["validate"]])] = True
        examples = [
            row if own else replace(row, gold=[]) for row, own in zip(whole.dataset.examples, seen, strict=True)
        ]
        name = f"{whole.name}/{f'fold{folds[0] + 1}' if len(plan) > 1 else 'all'}"
        seed = int(digest(whole.seed, whole.name, folds[0])[:8], 16)
        yield replace(whole, name=name, folds=folds, dataset=replace(whole.dataset, examples=examples), seed=seed)


def _surroundings(member: Member, runtime: Runtime) -> list[Any]:
    """The code and the hardware that decide a model's weights."""
    code = code_digest("members/**/*.py", "tasks/*/*.py", *VALUE_CODE)
    return [code] if member.needs == "here" else [code, runtime.workers.hardware]


def _key(job: Job, inputs: list[Any]) -> str:
    roles = {fold: job.split.folds[fold] for fold in job.folds}
    rows = [job.split.blocks.tolist(), job.joined_blocks.tolist(), [example.gold for example in job.dataset.examples]]
    return digest(inputs, job.dataset.task.identity, roles, rows, job.seed, job.ships)


def _run(pending: list[_Planned], runtime: Runtime) -> None:
    for folder in {each.encoded.folder for each in pending if each.encoded}:
        require_whole(folder)
    _check_free_space(pending, runtime)
    done = dict.fromkeys((each.job.name for each in pending), 0)
    with progress("train", 100 * len(pending), "%") as bar:
        bar.bar_format = f"{{desc}}: {{percentage:3.0f}}%|{{bar}}| {len(pending)} models [{{elapsed}}<{{remaining}}]"

        def advance(each: _Planned, share: float, curve: Curve, finished: bool = False) -> None:
            bar.update(int(100 * share) - done[each.job.name])
            done[each.job.name] = int(100 * share)
            if curve:
                runtime.watch(each.folder.name, each.job.name, curve, finished)

        for needs in ("light", "heavy", "here"):
            for each, fit in _fits([each for each in pending if each.member.needs == needs], runtime, advance):
                _store(fit, each.folder)
                advance(each, 1, fit.curve, True)


def _fits(own: list[_Planned], runtime: Runtime, advance: Callable[..., None]) -> Iterator[tuple[_Planned, Fit]]:
    calls = []
    for each in own:
        here, encoded = each.member.needs == "here" or runtime.workers.shares_disk, each.encoded
        each.job.checkpoint = each.folder.with_suffix(".checkpoint") if here else None
        encoder = encoded.spec.folder if encoded and encoded.spec.fine_tunes else None
        calls.append((each.member, each.job, encoded.folder if encoded else None, encoder))
    if own and own[0].member.needs != "here":
        fits = runtime.workers.map(_fit, calls, own[0].member.needs == "light", lambda n, *news: advance(own[n], *news))
    else:
        fits = enumerate(_fit(*call, lambda *news: None) for call in calls)
    return ((own[number], fit) for number, fit in fits)


def _fit(member: Any, job: Job, features: Path | None, encoder: Path | None, report: Callable[..., None]) -> Fit:
    try:
        located = replace(member, spec=member.spec.at(encoder)) if encoder else member
        return located.fit(job, map_features(features) if features else None, report)
    except TailfoldError as error:
        raise TailfoldError(f"{job.name}: {error}") from None


def _store(fit: Fit, folder: Path) -> None:
    # Folds may share one array of test scores, and it is written once.
    arrays = {id(array): array for scores in fit.scores.values() for array in vars(scores).values()}
    names = {address: str(number) for number, address in enumerate(arrays)}
    scores = {fold: [names[id(array)] for array in vars(own).values()] for fold, own in fit.scores.items()}
    with checked_folder(folder) as scratch:
        write_arrays(scratch / "weights.safetensors", fit.weights)
        write_arrays(scratch / "scores.safetensors", {names[address]: array for address, array in arrays.items()})
        write_json(scratch / "fit.json", {"scores": scores, "curve": fit.curve, "kept_epoch": fit.kept_epoch})
    folder.with_suffix(".checkpoint").unlink(missing_ok=True)


def _check_free_space(pending: list[_Planned], runtime: Runtime) -> None:
    sizes = {address: member.disk_bytes() for address, member in {id(e.member): e.member for e in pending}.items()}
    # Two checkpoints at once, each with the latest weights, the best ones and AdamW's two moments.
    checkpoints = max([8 * sizes[id(each.member)] for each in pending if each.member.needs == "heavy"], default=0)
    needed = runtime.copies * sum(sizes[id(each.member)] for each in pending) + checkpoints
    runtime.cache.mkdir(parents=True, exist_ok=True)
    if (free := shutil.disk_usage(runtime.cache).free) < 1.1 * needed:
        advice = ", or run `dvc config cache.type hardlink,copy`" if runtime.copies > 2 else ""
        raise TailfoldError(
            f"The models need {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. "
            f"Free some space, or lower split.folds, the members or trainable_layers{advice}."
        )
