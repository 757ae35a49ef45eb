"""Read all of a dataset's files with its task's reader, and describe what was read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from tailfold.config.schema import Prepare
from tailfold.data.dataset import Dataset, Example, text_keys
from tailfold.data.records import Record, Source, record_id
from tailfold.data.task import Task
from tailfold.errors import TailfoldError, brief

PARTS = ("train", "valid", "test")


class Reader(Protocol):
    """Training, scoring and prediction all turn their input into examples here."""

    @property
    def settings(self) -> Prepare:
        """How to read. Once the training file is read, they hold whatever that file settled."""

    @property
    def columns(self) -> list[str]:
        """The columns that hold the text."""

    def read(self, source: Source, labels_file: Source | None = None) -> tuple[list[Example], list[Record]]:
        """Labelled input."""

    def dataset(self, examples: list[Example]) -> Dataset:
        """Those examples, with the task that they set."""

    def records(self, path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
        """Unlabelled input. `columns` are those of a file with no header."""

    def cells(self, record: Record, value: Any) -> dict[str, Any]:
        """The cells that a value from Python stands for, when it is not a dict."""

    def example(self, record: Record, position: int) -> tuple[Example, dict[str, Any]]:
        """An unlabelled example, and what its prediction should show of how it was read."""


def read_examples(reader: Reader, files: Mapping[str, Source], folds: Sequence[Path] = ()) -> list[Example]:
    """`files` are keyed as in the fetch section: train, test, train_labels and so on."""
    examples: list[Example] = []
    for part in (part for part in PARTS if part in files):
        read, records = reader.read(files[part], files.get(f"{part}_labels"))
        settings = reader.settings
        if not read:
            raise TailfoldError(f"{files[part].name} has no rows.")
        # A given test file belongs to no fold.
        _add_grouping(read, records, settings.model_copy(update={"fold": None}) if part == "test" else settings)
        for example in read:
            example.part = part
        if folds and part == "train":
            _assign_folds(reader, read, folds)
        examples += read[:: -(-len(read) // (settings.max_rows or len(read)))]
    if not any(example.gold for example in examples if example.part != "test"):
        raise TailfoldError(f"{files['train'].name} has no labelled row. Check which column holds the labels.")
    return examples


def identify(records: Sequence[Record], settings: Prepare) -> list[Example]:
    """An example for each record, with no text or answer yet."""
    examples = []
    rows: dict[str, int] = {}
    for position, record in enumerate(records, 1):
        if settings.id:
            record.require(settings.id)
        name = record_id(record, settings.id, position)
        if not name:
            raise record.fault("the id is empty. Give every row an id, or remove the id column.")
        if name in rows:
            raise record.fault(f"the id {brief(name)} is also on row {rows[name]}. Give each row its own id.")
        rows[name] = record.row
        examples.append(Example(name, {}))
    return examples


def _add_grouping(examples: Sequence[Example], records: Sequence[Record], settings: Prepare) -> None:
    for example, record in zip(examples, records, strict=True):
        if settings.group:
            example.group = record.text(settings.group) or None
        if settings.fold:
            example.fold = record.text(settings.fold)
            if not example.fold:
                raise record.fault(f"'{settings.fold}' is empty. Give every row its fold.")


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
    trained_on = {key for example in parts["train"] for key in text_keys(example)}
    for part in ("valid", "test"):
        if parts[part]:
            overlap = sum(not trained_on.isdisjoint(text_keys(example)) for example in parts[part])
            summary[part] = {**_describe(dataset.task, parts[part]), "texts_also_in_train": overlap}
    return summary


def _describe(task: Task, examples: Sequence[Example]) -> dict[str, Any]:
    answers = defaultdict(list)
    for example in examples:
        answers[tuple(text_keys(example))].append(str(example.gold))
    return {
        "rows": len(examples),
        **task.describe(examples),
        "empty_texts": len(answers.pop((), [])),
        "duplicate_rows": sum(len(same) - 1 for same in answers.values()),
        "texts_with_conflicting_labels": sum(len(set(same)) > 1 for same in answers.values()),
    }
