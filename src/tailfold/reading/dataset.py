"""Read all of a dataset's files into examples, and describe what was read."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tailfold.errors import TailfoldError, brief
from tailfold.examples import Example, text_keys
from tailfold.reading.documents import document_records, read_documents
from tailfold.reading.identity import add_grouping, record_id
from tailfold.reading.rows import RowReader, read_names
from tailfold.reading.views import Views
from tailfold.settings.sections import PrepareDocuments, PrepareRows
from tailfold.tasks import MultilabelTask, PairTask, Task

PARTS = ("train", "valid", "test")


@dataclass
class Corpus:
    task: Task
    examples: list[Example]
    notes: dict[str, Any]  # what reading found out, for the summary
    label_names: list[str]  # what numbered labels stand for


def read_corpus(
    settings: PrepareRows | PrepareDocuments, files: Mapping[str, Path], folds: Sequence[Path] = ()
) -> Corpus:
    """`files` are keyed as in the fetch section: train, test, train_labels, label_names and so on."""
    rows = None
    if isinstance(settings, PrepareRows):
        names = read_names(files["label_names"]) if "label_names" in files else []
        rows = RowReader(settings, Views(settings), names)
    examples: list[Example] = []
    for part in (part for part in PARTS if part in files):
        if rows:
            read, records = rows.read(files[part], files.get(f"{part}_labels"))
        elif isinstance(settings, PrepareDocuments):
            read, records = read_documents(files[part], settings)
        if not read:
            raise TailfoldError(f"{files[part].name} has no rows.")
        # A given test file belongs to no fold.
        add_grouping(read, records, settings.model_copy(update={"fold": None}) if part == "test" else settings)
        for example in read:
            example.part = part
        if folds and part == "train":
            _assign_folds(read, folds)
        examples += read[:: -(-len(read) // (settings.max_rows or len(read)))]
    learnable = [example for example in examples if example.part != "test"]
    if not any(example.gold for example in learnable):
        raise TailfoldError(f"{files['train'].name} has no labelled row. Check which column holds the labels.")
    if isinstance(settings, PrepareDocuments):
        return Corpus(PairTask(settings.max_distance), examples, {}, [])
    assert rows
    seen = {label for example in learnable for label in example.gold}
    labels = [label for label in dict.fromkeys([*rows.names, *rows.flag_columns, *sorted(seen)]) if label in seen]
    notes = {
        "label_columns": rows.flag_columns,
        "labels_only_in_test": sorted({label for example in examples for label in example.gold} - seen),
        "rewrite_fallbacks": rows.views.fallbacks,
    }
    return Corpus(MultilabelTask(labels), examples, notes, rows.names)


def _assign_folds(examples: Sequence[Example], files: Sequence[Path]) -> None:
    """Each file lists one fold's test documents. Only their ids are read."""
    folds: dict[str, str] = {}
    for number, path in enumerate(files, 1):
        for position, record in enumerate(document_records(path), 1):
            if folds.setdefault(name := record_id(record, None, position), str(number)) != str(number):
                raise record.fault(f"{brief(name)} is also in fold {folds[name]}. Keep it in one fold.")
    for example in examples:
        if example.id not in folds:
            raise TailfoldError(f"The document {brief(example.id)} is in none of fetch.folds. Add it to one.")
        example.fold = folds[example.id]


def summarize(corpus: Corpus) -> dict[str, Any]:
    """The training file's counts, with those of the other files under their names."""
    parts = {part: [example for example in corpus.examples if example.part == part] for part in PARTS}
    summary = {**_describe(corpus.task, parts["train"]), **corpus.notes}
    trained_on = {key for example in parts["train"] for key in text_keys(example)}
    for part in ("valid", "test"):
        if parts[part]:
            overlap = sum(not trained_on.isdisjoint(text_keys(example)) for example in parts[part])
            summary[part] = {**_describe(corpus.task, parts[part]), "texts_also_in_train": overlap}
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
