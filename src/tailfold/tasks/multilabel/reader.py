"""Read multi-label rows, with their labels in any of the supported forms."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, Self

from tailfold.config.schema import PrepareRows
from tailfold.data.columns import Columns
from tailfold.data.dataset import Dataset, Example
from tailfold.data.formats.header import Expected
from tailfold.data.limits import check_held, check_labelled_file
from tailfold.data.reading import Counts, labelled_examples, repeated_id
from tailfold.data.records import Record, Source, loose, record_id, text_cell
from tailfold.data.tables import read_table
from tailfold.errors import brief
from tailfold.tasks.multilabel.label_columns import Answers, Gap, LabelColumns
from tailfold.tasks.multilabel.label_files import plain_label, read_descriptions, read_names
from tailfold.tasks.multilabel.label_forms import DEFAULT_NAMES
from tailfold.tasks.multilabel.repeated_rows import has_every_label, is_long, joined, looks_long, repeats
from tailfold.tasks.multilabel.task import MultilabelTask
from tailfold.tasks.multilabel.views import Views


class RowReader:
    """Reads a dataset's files in turn. The first one settles whatever the settings leave open."""

    def __init__(self, settings: PrepareRows, task: MultilabelTask, views: Sequence[str] | None = None) -> None:
        """`task` holds the labels that are known beforehand."""
        self.views, self.labels = Views(settings, views), LabelColumns(settings, task.labels, task.label_names)
        self.columns = self.views.columns
        self.descriptions_file: Source | None = None
        self.notes: dict[str, Any] = {}  # on the training file

    @classmethod
    def for_training(cls, settings: PrepareRows, files: Mapping[str, Source]) -> Self:
        names = read_names(files["label_names"], settings.encoding) if "label_names" in files else []
        reader = cls(settings, MultilabelTask([], names))
        reader.descriptions_file = files.get("label_descriptions")
        return reader

    @property
    def settings(self) -> PrepareRows:
        return self.labels.settings

    def read(self, source: Source, labels_file: Source | None, part: str | None) -> tuple[list[Example], Counts]:
        settings, id_column = self.settings, self.settings.id or "id"
        taken = set(map(loose, [*self.columns, id_column, settings.group or "", settings.fold or ""]))
        named = set(map(loose, settings.labels))

        def holds_labels(name: str) -> bool:
            return loose(name) in named if named else loose(name) not in taken

        table, examples = Columns(lambda name: not labels_file and holds_labels(name)), []
        wanted = [*self.columns, *([id_column] if labels_file else []), *filter(None, [part and settings.group])]
        records = read_table(source, self._expected(wanted, settings.columns))
        for record, example in labelled_examples(source, records, settings, part, self.views):
            table.add(record)
            examples.append(example)
        if not examples:
            return [], Counter()
        if labels_file:
            answers, counts = self._read_apart(labels_file, Columns(holds_labels), examples, table)
        else:
            answers, counts = self._read_beside(examples, table)
        if part == "train":
            self.labels.settle(delimiter=table.header.delimiter or settings.delimiter)
            used = taken | set(map(loose, self.settings.labels))
            self.notes = {
                "label_columns": self.labels.flag_columns,
                "columns_not_read": [name for name in table.names if name and loose(name) not in used],
                "missing_values_found": self.labels.missing_found,
            }
        else:
            self.labels.settings = settings  # what another file shows holds for that file alone
        for position, answer in answers.items():
            if isinstance(answer, Gap):
                counts[answer.value] += 1
            else:
                examples[position].gold = sorted(set(answer))
        return [examples[position] for position, answer in answers.items() if not isinstance(answer, Gap)], counts

    def dataset(self, examples: list[Example]) -> Dataset:
        training = [example for example in examples if example.part != "test"]
        seen, descriptions = {label for example in training for label in example.gold}, {}
        spellings, names, flag_columns = self.labels.spellings, self.labels.names, self.labels.flag_columns
        if self.descriptions_file:
            for label, text in read_descriptions(self.descriptions_file, spellings, self.settings.encoding).items():
                descriptions[spellings.setdefault(plain_label(label), label)] = text
        seen |= descriptions.keys()  # a label with a description can be predicted even if no row has it
        labels = [label for label in dict.fromkeys([*names, *flag_columns, *sorted(seen)]) if label in seen]
        notes = {
            **self.notes,
            "labels_only_in_test": sorted({label for example in examples for label in example.gold} - seen),
            "rewrite_fallbacks": self.views.fallbacks,
        }
        return Dataset(
            MultilabelTask.of(labels, training, label_names=names, descriptions=descriptions), examples, notes
        )

    def records(self, path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
        plain_lines = len(self.columns) == 1 and not columns
        return read_table(path, self._expected(self.columns, columns or self.settings.columns, plain_lines))

    def cells(self, record: Record, value: Any) -> dict[str, Any]:
        if len(self.columns) > 1:
            raise record.fault(f"this model reads {self.columns}. Pass a DataFrame, or dicts with those keys.")
        return {self.columns[0]: text_cell(record, value)}

    def example(self, record: Record, position: int) -> tuple[Example, dict[str, Any]]:
        return Example(record_id(record, self.settings.id, position), self.views(record)), {}

    def _expected(self, wanted: Sequence[str], columns: Sequence[str], plain_lines: bool = False) -> Expected:
        settings = self.settings
        lists = [name for name, form in settings.label_forms.items() if form != "flags"]
        likely = [*(lists if settings.labels else DEFAULT_NAMES), *filter(None, [settings.id])]
        return Expected(wanted, columns, plain_lines, likely, settings.encoding, settings.delimiter)

    def _read_beside(self, examples: list[Example], table: Columns) -> tuple[dict[int, Any], Counts]:
        """The answers by position, where the texts' own table has them."""
        answers, blank = self.labels.read(table)
        same_id = repeats([example.id for example in examples])
        for first, *others in same_id:
            if other := next((row for row in others if examples[row].views != examples[first].views), None):
                raise table.fault(other, repeated_id(examples[first].id, table.rows[first]))
        return self._merged(same_id or self._same_text(examples, answers, table), answers, table, blank)

    def _same_text(self, examples: list[Example], answers: Answers, table: Columns) -> list[list[int]]:
        choice = self.settings.repeated_texts
        if choice == "keep" or (choice == "auto" and not is_long(answers, table, self.settings)):
            return []
        texts = (tuple(filter(None, chain(*example.views.values()))) for example in examples)
        groups = repeats(list(texts))
        if choice == "auto" and groups:
            if group := looks_long(groups, answers):
                raise table.fault(
                    group[1],
                    f"this text is also on row {table.rows[group[0]]}, with another label and no shared id. If the "
                    "file has a row for each text and label, set `repeated_texts` (--repeated-texts) to merge; "
                    "otherwise to keep.",
                )
            self.labels.settle(repeated_texts="keep")
        return groups if choice == "merge" else []

    def _read_apart(
        self, source: Source, table: Columns, examples: list[Example], texts: Columns
    ) -> tuple[dict[int, Any], Counts]:
        """The answers by position, where a second file has them."""
        check_labelled_file(source)
        for first, other, *_ in repeats([example.id for example in examples]):
            raise texts.fault(other, repeated_id(examples[first].id, texts.rows[first]))
        id_column, ids = self.settings.id or "id", []
        for record in read_table(source, self._expected([id_column], ())):
            table.add(record)
            ids.append(record.text(id_column))
            check_held(record, len(ids))
        answers, blank = self.labels.read(table) if ids else ([], 0)
        merged, counts = self._merged(repeats(ids), answers, table, blank)
        places = {ids[position]: position for position in merged}
        for position, example in enumerate(examples):
            if example.id not in places:
                raise texts.fault(
                    position, f"the id {brief(example.id)} is not in {source.name}. Add its labels there."
                )
        found = {position: merged[places.pop(example.id)] for position, example in enumerate(examples)}
        for name, position in places.items():
            raise table.fault(
                position, f"the id {brief(name)} has no text. Add its row to the table, or remove this one."
            )
        return found, counts

    def _merged(
        self, groups: list[list[int]], answers: Answers, table: Columns, blank: int
    ) -> tuple[dict[int, Any], Counts]:
        """Each group's answer stands at its first row."""
        settings, merged = self.settings, dict[int, Any](enumerate(answers))
        unite = bool(groups) and is_long(answers, table, settings)
        for first, *others in groups:
            merged[first] = joined([first, *others], answers, unite, settings.label_threshold)
            if merged[first] is None:
                raise table.fault(
                    others[0],
                    f"this repeats row {table.rows[first]}, with other labels. Keep one row for each id or, if each "
                    "row is one rater's, set `label_threshold` (--label-threshold) to the share that must agree.",
                )
            for row in others:
                del merged[row]
        if unite and has_every_label(list(merged.values())):
            raise table.fault(0, "every text has a row for every label. Keep only the rows whose label applies.")
        return merged, Counter(merged_rows=len(answers) - len(merged), blank_rows=blank)
