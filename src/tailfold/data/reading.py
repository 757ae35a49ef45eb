"""Read all of a dataset's files with its task's reader, and describe what was read."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Protocol

from tailfold.config.schema import Prepare
from tailfold.data.dataset import Dataset, Example, Segments
from tailfold.data.duplicates import text_keys
from tailfold.data.limits import check_held, check_labelled_file
from tailfold.data.records import Record, Source, loose, record_id
from tailfold.data.task import Task
from tailfold.errors import TailfoldError, brief

PARTS = ("train", "valid", "test")
Counts = Counter[str]  # of a file's rows that were left out, merged or blank
_LEFT_OUT = {"unlabelled_rows": "not labelled yet", "unscored_rows": "marked -1, as not scored"}


class Reader(Protocol):
    """Training, scoring and prediction all turn their input into examples here."""

    @property
    def settings(self) -> Prepare:
        """How to read. Once the training file is read, they hold whatever that file settled."""

    @property
    def columns(self) -> list[str]:
        """The columns that hold the text."""

    def read(self, source: Source, labels_file: Source | None, part: str | None) -> tuple[list[Example], Counts]:
        """Labelled input. A file that is only scored is no `part` of a dataset, and needs no group or fold."""

    def dataset(self, examples: list[Example]) -> Dataset:
        """Those examples, with the task that they set."""

    def records(self, path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
        """Unlabelled input. `columns` are those of a file with no header."""

    def cells(self, record: Record, value: Any) -> dict[str, Any]:
        """The cells that a value from Python stands for, when it is not a dict."""

    def example(self, record: Record, position: int) -> tuple[Example, dict[str, Any]]:
        """An unlabelled example, and what its prediction should show of how it was read."""


def read_parts(reader: Reader, files: Mapping[str, Source], folds: Sequence[Path] = ()) -> Dataset:
    """`files` are keyed as in the fetch section: train, test, train_labels and so on."""
    examples, counts = [], {}
    for part in (part for part in PARTS if part in files):
        read, counts[part] = read_labelled(reader, files[part], files.get(f"{part}_labels"), part)
        if folds and part == "train":
            _assign_folds(reader, read, folds)
        examples += read[:: -(-len(read) // (reader.settings.max_rows or len(read)))]
    if not any(example.gold for example in examples if example.part != "test"):
        raise TailfoldError(f"{files['train'].name} has no labelled row. Check which column holds the labels.")
    dataset = reader.dataset(examples)
    dataset.notes["counts"] = counts
    return dataset


def read_labelled(
    reader: Reader, source: Source, labels_file: Source | None, part: str | None = None
) -> tuple[list[Example], dict[str, int]]:
    examples, counts = reader.read(source, labels_file, part)
    for name, why in _LEFT_OUT.items():
        if counts[name]:
            print(f"{source.name}: left out {counts[name]:,} row{'s' * (counts[name] > 1)} {why}.", file=sys.stderr)
    if not examples:
        raise TailfoldError(f"{source.name} has no {'labelled row' if counts.total() else 'rows'}.")
    return examples, dict.fromkeys(_LEFT_OUT, 0) | counts


def labelled_examples(
    source: Source,
    records: Iterable[Record],
    settings: Prepare,
    part: str | None,
    views: Callable[[Record], dict[str, Segments]],
) -> Iterator[tuple[Record, Example]]:
    """Each record with its example, which has no answer yet. The records are not kept."""
    check_labelled_file(source)
    group, characters = part and settings.group, 0
    fold = part in ("train", "valid") and settings.fold  # a given test file belongs to no fold
    for position, record in enumerate(records, 1):
        name = record.text(settings.id) if settings.id else record_id(record, None, position)
        if not name:
            raise record.fault("the id is empty. Give every row an id, or remove the id column.")
        example = Example(name, views(record), part=part or "test")
        if group:
            example.group = record.text(group) or None
        if fold:
            example.fold = record.text(fold)
            if not example.fold:
                raise record.fault(f"'{fold}' is empty. Give every row its fold.")
        characters += sum(map(len, chain(*example.views.values())))
        check_held(record, position, characters)
        yield record, example


def repeated_id(name: str, row: int) -> str:
    return f"the id {brief(name)} is also on row {row}. Give each row its own id."


def _assign_folds(reader: Reader, examples: Sequence[Example], files: Sequence[Path]) -> None:
    """Each file lists one fold's test documents. Only their ids are read."""
    folds: dict[str, str] = {}
    for number, path in enumerate(files, 1):
        for position, record in enumerate(reader.records(path), 1):
            if folds.setdefault(name := record_id(record, None, position), str(number)) != str(number):
                raise record.fault(f"{brief(name)} is also in fold {folds[name]}. Keep it in one fold.")
    for example in examples:
        if example.id not in folds:
            raise TailfoldError(f"The document {brief(example.id)} is in none of fetch.folds. Add it to one.")
        example.fold = folds[example.id]


def summarize(dataset: Dataset) -> dict[str, Any]:
    """The training file's counts, with those of the other files under their names."""
    parts = {part: [example for example in dataset.examples if example.part == part] for part in PARTS}
    summary = {**_describe(dataset.task, parts["train"]), **dataset.notes}
    counts = summary.pop("counts", {})
    summary |= counts.get("train", {})
    groups = {loose(example.group) for example in parts["train"] if example.group}
    others = [part for part in ("valid", "test") if parts[part]]
    # Hashes stand for the texts, so that no second copy of them is held.
    trained_on = {hash(key) for example in parts["train"] for key in text_keys(example)} if others else set()
    for part in others:
        overlap = sum(not trained_on.isdisjoint(map(hash, text_keys(example))) for example in parts[part])
        summary[part] = {**_describe(dataset.task, parts[part]), **counts.get(part, {}), "texts_also_in_train": overlap}
        if groups:
            summary[part]["rows_in_train_groups"] = sum(loose(own.group or "") in groups for own in parts[part])
    return summary


def _describe(task: Task, examples: Sequence[Example]) -> dict[str, Any]:
    answers = defaultdict(list)
    for example in examples:
        answers[hash(tuple(text_keys(example)))].append(example.gold)
    return {
        "rows": len(examples),
        **task.describe(examples),
        "empty_texts": len(answers.pop(hash(()), [])),
        "duplicate_rows": sum(len(same) - 1 for same in answers.values()),
        "texts_with_conflicting_labels": sum(same.count(same[0]) < len(same) for same in answers.values()),
    }
