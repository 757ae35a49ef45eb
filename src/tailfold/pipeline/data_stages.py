"""The prepare, split and augment stages, and reading back what they saved."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tailfold.compute.files import read_json, write_json, write_json_lines
from tailfold.config.params import Settings, parse_prepare
from tailfold.config.schema import Prepare
from tailfold.data.augmentation import Joined, augment
from tailfold.data.dataset import Dataset, Example
from tailfold.data.reading import summarize
from tailfold.data.split import Split, make_split
from tailfold.pipeline.project import Paths
from tailfold.tasks import dump_task, load_task, read_dataset


def run_prepare(paths: Paths, settings: Settings) -> None:
    fetched, folder = paths.work("fetch"), paths.work("prepare")
    files = {role: fetched / name for role, name in read_json(fetched / "files.json").items()}
    folds = [path for role, path in files.items() if role.startswith("fold")]
    dataset, reading = read_dataset(settings.prepare, files, folds)
    if unseen := dataset.notes.get("labels_only_in_test"):
        print(f"Only the test file has {unseen}: these cannot be learnt, and count as misses.", file=sys.stderr)
    write_json(folder / "task.json", dump_task(dataset.task))
    write_json(folder / "reading.json", reading.model_dump())
    write_json_lines(folder / "examples.jsonl", map(vars, dataset.examples))
    paths.write_metrics("prepare", summarize(dataset))


def load_dataset(paths: Paths) -> Dataset:
    folder = paths.work("prepare")
    return Dataset(load_task(read_json(folder / "task.json")), _examples(folder / "examples.jsonl"))


def load_reading(paths: Paths) -> Prepare:
    return parse_prepare(read_json(paths.work("prepare") / "reading.json"), "prepare")


def run_split(paths: Paths, settings: Settings) -> None:
    dataset = load_dataset(paths)
    split = make_split(dataset, settings.split, settings.views)
    stored = {name: value if name == "folds" else value.tolist() for name, value in vars(split).items()}
    write_json(paths.work("split") / "split.json", stored, indent=None)
    metrics: dict[str, Any] = {"groups": len(np.unique(split.groups)), "test_rows_in_training": len(split.repeated)}
    for fold, rows in enumerate(split.own_blocks()):
        counts = {f"{role}_rows": len(split.rows(fold, role)) for role in split.folds[fold]}
        metrics[f"fold{fold + 1}"] = {**counts, "label_shares": _shares(dataset, dataset.take(rows).examples)}
    paths.write_metrics("split", metrics)


def load_split(paths: Paths) -> Split:
    stored = read_json(paths.work("split") / "split.json")
    blocks, groups, repeated = (np.array(stored[name], int) for name in ("blocks", "groups", "repeated"))
    return Split(blocks, groups, stored["folds"], repeated)


def run_augment(paths: Paths, settings: Settings) -> None:
    dataset, split = load_dataset(paths), load_split(paths)
    joined = augment(dataset, split, settings.augment)
    write_json(paths.work("augment") / "blocks.json", joined.blocks, indent=None)
    write_json_lines(paths.work("augment") / "joined.jsonl", map(vars, joined.examples))
    metrics: dict[str, Any] = {"joined_rows": len(joined.examples)}
    if joined.examples:
        originals = dataset.take(np.concatenate(split.own_blocks())).examples
        metrics["shares_before"] = _shares(dataset, originals)
        metrics["shares_after"] = _shares(dataset, originals + joined.examples)
    paths.write_metrics("augment", metrics)


def load_joined(paths: Paths) -> Joined:
    return Joined(_examples(paths.work("augment") / "joined.jsonl"), read_json(paths.work("augment") / "blocks.json"))


def _examples(path: Path) -> list[Example]:
    with path.open("rb") as file:
        return [Example(**json.loads(line)) for line in file]


def _shares(dataset: Dataset, rows: Sequence[Example]) -> dict[str, float]:
    return {label: round(count / len(rows), 4) for label, count in dataset.task.describe(rows)["label_counts"].items()}
