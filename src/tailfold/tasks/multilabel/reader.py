"""Read multi-label rows, with their labels in any of the supported forms."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from tailfold.config.schema import PrepareRows
from tailfold.data.dataset import Dataset, Example
from tailfold.data.limits import LABELS, check_labelled_file
from tailfold.data.reading import identify
from tailfold.data.records import Record, Source, as_text, loose, record_id, text_cell
from tailfold.data.tables import Expected, read_table
from tailfold.errors import TailfoldError, brief
from tailfold.tasks.multilabel.label_cells import flag, label_lists
from tailfold.tasks.multilabel.label_files import plain_label, read_descriptions, read_names
from tailfold.tasks.multilabel.task import MultilabelTask
from tailfold.tasks.multilabel.views import Views


class RowReader:
    """Reads a dataset's files in turn. The first one settles the label columns and the labels' spelling."""

    def __init__(self, settings: PrepareRows, task: MultilabelTask, views: Sequence[str] | None = None) -> None:
        """`task` holds the labels that are known beforehand."""
        self.settings, self.task, self.views = settings, task, Views(settings, views)
        self.columns, self.names = self.views.columns, task.label_names
        self.spellings = {plain_label(label): label for label in [*self.names, *task.labels]}
        self.flag_columns: list[str] = []
        self.list_columns: list[str] = []
        self.seen_columns: set[str] = set()
        self.descriptions_file: Source | None = None

    @classmethod
    def for_training(cls, settings: PrepareRows, files: Mapping[str, Source]) -> Self:
        reader = cls(settings, MultilabelTask([], read_names(files["label_names"]) if "label_names" in files else []))
        reader.descriptions_file = files.get("label_descriptions")
        return reader

    def read(self, path: Source, labels_file: Source | None = None) -> tuple[list[Example], list[Record]]:
        settings = self.settings
        for given in filter(None, (path, labels_file)):
            check_labelled_file(given)
        records = list(read_table(path, Expected(self.views.columns, settings.columns)))
        examples = identify(records, settings)
        labelled = _join(examples, records, labels_file, settings.id or "id") if labels_file else records
        labels = self._labels(labelled) if records else []
        # Labels that differ only in case or a closing full stop are one label, under its commonest spelling.
        for label, _ in Counter(label for row in labels for label in row).most_common():
            self.spellings.setdefault(plain_label(label), label)
        if len(self.spellings) > LABELS:
            raise TailfoldError(
                f"{path.name} has {len(self.spellings):,} labels, and the limit is {LABELS:,}. "
                "Check which column holds them, and their separator."
            )
        for example, record, row in zip(examples, records, labels, strict=True):
            example.views = self.views(record)
            example.gold = sorted({self.spellings[plain_label(label)] for label in row})
        return examples, records

    def dataset(self, examples: list[Example]) -> Dataset:
        training = [example for example in examples if example.part != "test"]
        seen, descriptions = {label for example in training for label in example.gold}, {}
        # A label with a description can be predicted even if no row has it.
        for label, text in (
            read_descriptions(self.descriptions_file, self.spellings).items() if self.descriptions_file else []
        ):
            descriptions[self.spellings.setdefault(plain_label(label), label)] = text
        seen |= descriptions.keys()
        labels = [label for label in dict.fromkeys([*self.names, *self.flag_columns, *sorted(seen)]) if label in seen]
        notes = {
            "label_columns": self.flag_columns,
            "labels_only_in_test": sorted({label for example in examples for label in example.gold} - seen),
            "rewrite_fallbacks": self.views.fallbacks,
        }
        return Dataset(
            MultilabelTask.of(labels, training, label_names=self.names, descriptions=descriptions), examples, notes
        )

    def records(self, path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
        return read_table(path, Expected(self.columns, columns or self.settings.columns, len(self.columns) == 1))

    def cells(self, record: Record, value: Any) -> dict[str, Any]:
        if len(self.columns) > 1:
            raise record.fault(f"this model reads {self.columns}. Pass a DataFrame, or dicts with those keys.")
        return {self.columns[0]: text_cell(record, value)}

    def example(self, record: Record, position: int) -> tuple[Example, dict[str, Any]]:
        return Example(record_id(record, self.settings.id, position), self.views(record)), {}

    def _labels(self, records: Sequence[Record]) -> list[list[str]]:
        self._sort_columns(records)
        separator, known = self.settings.label_separator, self.spellings.values()
        rows = [[column for column in self.flag_columns if _checked_flag(record, column)] for record in records]
        for column in self.list_columns:
            for row, record, labels in zip(rows, records, label_lists(records, column, separator, known), strict=True):
                row += [self._named(label, record) for label in labels]
        return rows

    def _sort_columns(self, records: Sequence[Record]) -> None:
        """Tell the columns of flags from those of lists, among the columns that no earlier file had."""
        settings = self.settings
        taken = [*self.views.columns, settings.id or "id", settings.group or "", settings.fold or ""]
        present = dict.fromkeys(name for record in records for name in record.cells)
        for column in settings.labels or [name for name in present if loose(name) not in map(loose, taken)]:
            if loose(column) in self.seen_columns:
                continue
            self.seen_columns.add(loose(column))
            if not self.names and _holds_flags(records, column):
                self.flag_columns.append(column)
            elif settings.labels:
                self.list_columns.append(column)
        if not (self.flag_columns or self.list_columns):
            raise TailfoldError(
                f"{records[0].source} has no 0/1 columns. Name the column that lists the labels, with "
                f"`labels` (--labels). Its columns: {', '.join(present)}."
            )

    def _named(self, label: str, record: Record) -> str:
        if not self.names or (not label.isdecimal() and plain_label(label) in self.spellings):
            return label
        if not (label.isdecimal() and len(label) < 10 and int(label) < len(self.names)):
            raise record.fault(
                f"{brief(label)} is not a line of the label names file. Use a number from 0 to {len(self.names) - 1}."
            )
        return self.names[int(label)]


def _holds_flags(records: Sequence[Record], column: str) -> bool:
    """True when most filled cells are flags, so that a typing slip is an error and not a lost label."""
    filled = [cell for record in records if as_text(cell := record.get(column))]
    strays = [cell for cell in filled if flag(cell) is None]
    numbered = sum(as_text(cell).isdecimal() for cell in strays) > 1  # a count, or classes 0, 1, 2, ...
    return bool(filled) and len(strays) <= len(filled) // 3 and not numbered


def _checked_flag(record: Record, column: str) -> bool:
    if (value := flag(record.require(column))) is None:
        raise record.fault(
            f"'{column}' holds {brief(record.get(column))}. Write 0 or 1, or name the label columns with "
            "`labels` (--labels)."
        )
    return value


def _join(examples: Sequence[Example], records: Sequence[Record], path: Source, id_column: str) -> list[Record]:
    labelled: dict[str, Record] = {}
    for record in read_table(path, Expected([id_column])):
        if labelled.setdefault(name := record.text(id_column), record) is not record:
            raise record.fault(f"the id {brief(name)} is also on row {labelled[name].row}. Keep one of them.")
    joined = []
    for example, record in zip(examples, records, strict=True):
        record.require(id_column)
        if example.id not in labelled:
            raise record.fault(f"the id {brief(example.id)} is not in {path.name}. Add its labels there.")
        joined.append(labelled.pop(example.id))
    for name, record in labelled.items():
        raise record.fault(f"the id {brief(name)} has no text. Add its row to the table, or remove this one.")
    return joined
