"""`tailfold inspect`: read the dataset that the options describe, and show what was read."""

import json
from argparse import Namespace
from typing import Any

from tailfold.config.checking import check
from tailfold.config.schema import FILE_OPTIONS, READING_OPTIONS, TASKS, Prepare
from tailfold.data.dataset import Dataset
from tailfold.data.reading import summarize
from tailfold.errors import TailfoldError
from tailfold.evaluate.terminal import table
from tailfold.tasks import read_dataset


def inspect(options: Namespace) -> None:
    summary = summarize(read_given(options)[0])
    print(json.dumps(summary, indent=2, ensure_ascii=False) if options.json else describe(summary))


def given(options: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def read_given(options: Namespace) -> tuple[Dataset, Prepare]:
    reading, section = given(options, READING_OPTIONS), TASKS[options.task].prepare
    if unused := sorted(reading.keys() - section.model_fields.keys()):
        raise TailfoldError(f"--task {options.task} reads `clauses` and `pairs`. Leave out --{unused[0]}.")
    return read_dataset(check(section, reading, ""), given(options, FILE_OPTIONS))


def describe(summary: dict[str, Any]) -> str:
    parts: dict[str, Any] = {"train": summary} | {part: summary[part] for part in ("valid", "test") if part in summary}
    counted = dict.fromkeys(key for part in parts.values() for key, value in part.items() if isinstance(value, int))
    counted.pop("rewrite_fallbacks", None)
    labels = dict.fromkeys(label for part in parts.values() for label in part["label_counts"])
    rows: list[list[Any]] = [["", *parts]]
    rows += [[key.replace("_", " "), *(part.get(key) for part in parts.values())] for key in counted]
    rows += [[""] * len(rows[0]), ["label", *parts]]
    rows += [[label, *(part["label_counts"].get(label, 0) for part in parts.values())] for label in labels]
    lines = [table(rows)]
    if columns := summary.get("label_columns"):
        lines.append(f"\nThe labels are the 0/1 columns: {', '.join(columns)}.")
    if unseen := summary.get("labels_only_in_test"):
        lines.append(f"\nOnly the test file has {', '.join(unseen)}. These cannot be learnt, and count as misses.")
    return "\n".join(lines)
