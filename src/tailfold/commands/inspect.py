"""`tailfold inspect`: show what was read."""

import json
from argparse import Namespace
from typing import Any

from tailfold.commands.dataset import read_given
from tailfold.reading.dataset import summarize
from tailfold.report.terminal import table


def run(options: Namespace) -> None:
    summary = summarize(read_given(options))
    print(json.dumps(summary, indent=2, ensure_ascii=False) if options.json else describe(summary))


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
