"""`tailfold inspect`: read the dataset that the options describe, and show what was read."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from tailfold.cli.options import given, reading_settings
from tailfold.config.schema import FILE_OPTIONS, Prepare
from tailfold.data.dataset import Dataset
from tailfold.data.reading import summarize
from tailfold.evaluate.terminal import table
from tailfold.tasks import read_dataset


def inspect(options: Namespace) -> None:
    dataset, reading = read_given(options)
    summary = summarize(dataset)
    if options.json:
        print(json.dumps(summary | {"reading": settled(reading)}, indent=2, ensure_ascii=False))
    else:
        print(describe(summary, reading))


def read_given(options: Namespace) -> tuple[Dataset, Prepare]:
    return read_dataset(reading_settings(options), given(options, FILE_OPTIONS))


def settled(reading: Prepare) -> dict[str, Any]:
    """What was given, or found in the training file, as params.yaml holds it."""
    values = {"task": reading.task} | reading.model_dump(exclude_defaults=True)
    if len(values.get("label_form", ())) == 1:
        values["label_form"] = values["label_form"][0]
    return values


def describe(summary: dict[str, Any], reading: Prepare) -> str:
    parts: dict[str, Any] = {"train": summary} | {part: summary[part] for part in ("valid", "test") if part in summary}
    counted = dict.fromkeys(key for part in parts.values() for key, value in part.items() if isinstance(value, int))
    counted.pop("rewrite_fallbacks", None)
    labels = dict.fromkeys(label for part in parts.values() for label in part["label_counts"])
    rows: list[list[Any]] = [["", *parts]]
    rows += [[key.replace("_", " "), *(part.get(key) for part in parts.values())] for key in counted]
    rows += [[""] * len(rows[0]), ["label", *parts]]
    rows += [[label, *(part["label_counts"].get(label, 0) for part in parts.values())] for label in labels]
    found = {key: json.dumps(value, ensure_ascii=False) for key, value in settled(reading).items()}
    how = "\n".join(["Read with:", *(f"  {key}: {value}" for key, value in found.items())])
    return "\n\n".join([table(rows), how, *_remarks(summary, reading, list(parts.values()))])


def _remarks(summary: dict[str, Any], reading: Prepare, parts: list[dict[str, Any]]) -> Iterator[str]:
    if columns := summary.get("label_columns"):
        yield f"The labels are the 0/1 columns: {', '.join(columns)}."
    if columns := summary.get("columns_not_read"):
        yield f"These columns are not read: {', '.join(columns)}."
    if marks := summary.get("missing_values_found"):
        yield f"A label cell that holds {' or '.join(marks)} is blank. If that is a label, pass --missing-values ''."
    if any(part.get("blank_rows") for part in parts):
        yield (
            "Rows with blank label cells are read as having no label. If they are not labelled yet, pass "
            "--blank-labels unlabelled."
        )
    elif getattr(reading, "blank_labels", None) == "unlabelled":
        yield "Rows with blank label cells are left out. If they have no label, pass --blank-labels no_label."
    if unseen := summary.get("labels_only_in_test"):
        yield f"Only the test file has {', '.join(unseen)}. These cannot be learnt, and count as misses."
    if shared := summary.get("test", {}).get("rows_in_train_groups"):
        yield f"{shared:,} test rows share their group with training rows, which can make the test score too high."
