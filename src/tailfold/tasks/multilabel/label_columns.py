"""Read each row's labels from the label columns. The first file settles how, and later files follow it."""

from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum
from functools import lru_cache
from itertools import chain, compress, cycle
from typing import Any

import numpy as np

from tailfold.config.schema import PrepareRows
from tailfold.data.columns import ABSENT, Column, Columns
from tailfold.data.limits import LABELS
from tailfold.data.records import Unreadable, as_text, loose, no_column
from tailfold.errors import TailfoldError, brief
from tailfold.tasks.multilabel.label_cells import CellError, chosen, is_bracketed, is_unscored, is_yes, parsed, vector
from tailfold.tasks.multilabel.label_files import plain_label
from tailfold.tasks.multilabel.label_forms import filled_cells, find_columns, find_form
from tailfold.tasks.multilabel.separators import find_separator, known_parts, split

Labels = tuple[str, ...]


class Gap(Enum):
    """Why a row has no answer. Each value is the name of its count in the summary."""

    UNLABELLED = "unlabelled_rows"
    UNSCORED = "unscored_rows"


Answers = list[Labels | Gap]
Meanings = dict[Any, Labels | Gap]  # of a column's filled cells


class LabelColumns:
    def __init__(self, settings: PrepareRows, labels: Sequence[str], names: list[str]) -> None:
        """`labels` are those known beforehand, and `names` are what numbers stand for."""
        self.settings, self.names = settings, names
        self.spellings = {plain_label(label): label for label in [*names, *labels]}
        self.missing_found: list[str] = []  # those of `missing_values` that the last file had

    @property
    def flag_columns(self) -> list[str]:
        return [name for name, form in self.settings.label_forms.items() if form == "flags"]

    def settle(self, **found: Any) -> None:
        self.settings = self.settings.model_copy(update=found)

    def read(self, table: Columns) -> tuple[Answers, int]:
        """Each row's answer, and how many rows with only blank cells were read as having no label."""
        self._known = {loose(label) for label in self.spellings.values()}
        found_flags, columns = not self.settings.labels, self._columns(table)
        self._missing = {text for text in self.settings.missing_values if loose(text) not in self._known}
        lists = [column for column, form in columns.items() if form == "list"]
        if len(lists) > 1 and self._missing:
            self._missing |= {text for text in ("None", "none", "-") if loose(text) not in self._known}
        if self.settings.label_separator == "auto":
            self.settle(label_separator=self._separator(lists))
        meanings = {column: self._meanings(column, form) for column, form in columns.items()}
        self._respell(meanings, table.source)
        answers, filled, unscored = _gather(meanings, len(table.rows))
        self._check_unscored({column: meanings[column] for column in columns if column not in lists}, found_flags)
        self.missing_found = sorted(self._missing.intersection(chain(*(column.texts for column in columns))))
        blank = filled == 0
        blank[table.skipped] = False
        if blank.any() and self.settings.blank_labels == "auto":
            self.settle(blank_labels="unlabelled" if _can_say_none(meanings, columns, filled) else "no_label")
        left_out = np.flatnonzero(blank).tolist() if self.settings.blank_labels == "unlabelled" else []
        for gap, rows in (
            (Gap.UNSCORED, np.flatnonzero(unscored).tolist()),
            (Gap.UNLABELLED, left_out + table.skipped),
        ):
            for row in rows:
                answers[row] = gap
        return answers, int(blank.sum()) - len(left_out)

    def _columns(self, table: Columns) -> dict[Column, str]:
        """The label columns, each with its form."""
        settings, held = self.settings, table.finish()
        found = held if settings.labels else find_columns(held, settings, self._known)
        named = {loose(name): name for name in settings.labels or [column.name for column in found]}
        groups: dict[str, list[Column]] = {name: [] for name in named.values()}
        for column in held:
            if loose(column.name) in named:
                column.name = named[loose(column.name)]
                groups[column.name].append(column)
        if not groups:
            raise TailfoldError(
                f"{table.source} has no 0/1 columns. Name the column that holds the labels, with `labels` (--labels). "
                f"Its columns: {', '.join(list(filter(None, table.names))[:40])}."
            )
        forms: dict[str, str] = dict(zip(groups, cycle(settings.label_form)))
        for name, own in groups.items():
            if not own:
                raise table.fault(0, f"{no_column(name, table.names)} Name the label columns with `labels` (--labels).")
            if forms[name] == "auto":
                forms[name] = find_form(own[0], settings, self._known, bool(self.names), len(groups) == 1)
            if forms[name] == "flags" and len(own) > 1:
                raise table.fault(0, f"two columns are named '{loose(name)}'. Rename one.")
        # A column with nothing in it is taken to be like the others.
        usual = "flags" if set(forms.values()) == {"flags", "auto"} else "list"
        settled = [usual if form == "auto" else form for form in forms.values()]
        self.settle(labels=list(groups), label_form=settled[:1] if len(set(settled)) == 1 else settled)
        return {column: form for own, form in zip(groups.values(), settled, strict=True) for column in own}

    def _separator(self, columns: Sequence[Column]) -> str:
        counts, places = Counter[str](), {}
        for column in columns:
            for cell, rows in filled_cells(column, self._missing).items():
                if isinstance(cell, str) and isinstance(text := _checked(column, parsed, cell), str):
                    counts[text] += rows
                    places[text] = column, cell
        return find_separator(
            counts, self._known, lambda text, message: places[text][0].fault(places[text][1], message)
        )

    def _meanings(self, column: Column, form: str) -> Meanings:
        cells, names = filled_cells(column, self._missing), self.names
        if column.class_names and form != "flags" and (not names or self._known & set(map(loose, column.class_names))):
            names = column.class_names
            if len(self.settings.labels) == 1:
                self.names = self.names or names
        read = {"flags": self._flag, "list": self._list, "multi_hot": self._multi_hot}[form]
        if form == "multi_hot" and not names:
            first: list[Any] = next(filter(None, (_checked(column, vector, cell) for cell in cells)), [])
            names = list(map(str, range(len(first))))
        is_class = form == "list" and ("-1" in self._known or (not self._known and not names and _is_scale(cells)))
        return {
            cell: Gap.UNSCORED
            if not is_class and is_unscored(cell)
            else _checked(column, read, cell, [column.name] if form == "flags" else names)
            for cell in cells
        }

    def _flag(self, cell: Any, names: list[str]) -> Labels:
        return (names[0],) if is_yes(cell, self.settings.label_threshold) else ()

    def _multi_hot(self, cell: Any, names: list[str]) -> Labels:
        if len(entries := vector(cell) or []) != len(names) or not entries:
            raise CellError(f"holds {brief(cell)}. Write a 0 or 1 for each of the {len(names)} labels, as [0, 1, ...].")
        yes = {entry for entry in set(entries) if is_yes(entry, self.settings.label_threshold)}
        return tuple(compress(names, map(yes.__contains__, entries)))

    def _list(self, cell: Any, names: list[str]) -> Labels:
        value, separator = parsed(cell), self.settings.label_separator
        if not isinstance(value, str):
            labels = chosen(value, self.settings.label_threshold)
        elif self._known and loose(value) in self._known:
            labels = [value]
        else:
            labels = split(value, separator)
            if self._known and separator != "none":  # a later file may join known labels with another mark
                labels = [part for own in labels for part in self._parts(own)]
        labels = list(filter(None, map(_tidy, labels)))
        if len(labels) > 2 and set(labels) <= {"0", "1"}:
            fix = "If all its rows are such vectors, set `label_form` (--label-form) to multi_hot."
            raise CellError(f"holds {brief(cell)} among lists of labels. {fix}")
        return tuple(self._named(label, names) for label in labels) if names else tuple(labels)

    def _parts(self, label: str) -> list[str]:
        return (loose(label) not in self._known and known_parts(label, self._known)) or [label]

    def _named(self, label: str, names: list[str]) -> str:
        if label.isdecimal() and len(label) < 10 and int(label) < len(names):
            return names[int(label)]
        if label.isdecimal() or not (plain_label(label) in self.spellings or label in names):
            raise CellError(
                f"holds {brief(label)}, which is not among the label names. Use a number from 0 to {len(names) - 1}."
            )
        return label

    def _respell(self, meanings: dict[Column, Meanings], source: str) -> None:
        """Labels that differ only in case or a closing full stop are one label, under its commonest spelling."""
        counts = Counter[str]()
        for column, own in meanings.items():
            for cell, labels in own.items():
                for label in labels if isinstance(labels, tuple) else ():
                    counts[label] += column.cells[cell]
        spelling = {label: self.spellings.setdefault(plain_label(label), label) for label, _ in counts.most_common()}
        if len(self.spellings) > LABELS:
            raise TailfoldError(
                f"{source} has {len(self.spellings):,} labels, and the limit is {LABELS:,}. "
                "Check which column holds them, and their separator."
            )
        for own in meanings.values():
            for cell, labels in own.items():
                if isinstance(labels, tuple):
                    own[cell] = tuple(map(spelling.__getitem__, labels))

    def _check_unscored(self, flags: dict[Column, Meanings], found: bool) -> None:
        """-1 also stands for no in some files, and for a class in a column that is no label."""
        marked = {column: cell for column, own in flags.items() for cell, means in own.items() if means is Gap.UNSCORED}
        if not marked:
            return
        column, cell = next(iter(marked.items()))
        meanings = {means for own in flags.values() for means in own.values()}
        if () not in meanings and len(meanings) > 1 and not self._known and column.name in self.flag_columns:
            raise column.fault(cell, "-1 marks a row that is not scored, but this file has no 0. Write 0 for no.")
        if found and len(marked) < len(flags):
            raise column.fault(
                cell,
                f"'{column.name}' holds -1, unlike other 0/1 columns. Name the label columns with `labels` (--labels).",
            )


@lru_cache(maxsize=4 * LABELS)  # so that the rows share one string for each label
def _tidy(label: str) -> str:
    return " ".join(label.split())


def _checked(column: Column, read: Callable[..., Any], cell: Any, *arguments: Any) -> Any:
    try:
        if isinstance(cell, Unreadable):
            raise CellError(cell.problem)
        return read(cell, *arguments)
    except CellError as error:
        raise column.fault(cell, f"'{column.name}' {error}") from None


def _is_scale(cells: dict[Any, int]) -> bool:
    """On a scale from -n to n, such as one of sentiment, -1 is a class like the others."""
    texts = set(map(as_text, cells))
    if not all(len(text) < 4 and text.removeprefix("-").isdecimal() for text in texts):
        return False
    return bool(texts) and min(map(int, texts)) == -max(map(int, texts))


def _gather(meanings: dict[Column, Meanings], rows: int) -> tuple[Answers, np.ndarray, np.ndarray]:
    """For each row: its labels, how many of its cells are filled, and whether one is unscored."""
    answers: list[Any] = [()] * rows
    filled, unscored = np.zeros(rows, np.int32), np.zeros(rows, bool)
    for column, own in meanings.items():
        means, codes = list(map(own.get, column.cells)), column.codes.astype(np.intp)
        filled += np.array([one is not None for one in means])[codes]
        unscored |= np.array([one is Gap.UNSCORED for one in means])[codes]
        labelled = np.flatnonzero(np.array([isinstance(one, tuple) and one != () for one in means])[codes])
        for row, code in zip(labelled.tolist(), codes[labelled].tolist(), strict=True):
            answers[row] += means[code]
    return answers, filled, unscored


def _can_say_none(meanings: dict[Column, Meanings], forms: dict[Column, str], filled: np.ndarray) -> bool:
    """Whether the file has another way than a blank to say that a row has no label: a 0, or an empty list."""
    written = sum(column.cells[cell] for column, own in meanings.items() for cell in own if own[cell] == ())
    if set(forms.values()) == {"flags"}:
        return bool(written > (len(forms) - filled[filled > 0]).sum())
    if written or "multi_hot" in forms.values():
        return True
    # A null among lists is not an empty list. Some tools do leave out the key of an empty one.
    has_lists = all(is_bracketed(as_text(cell)) for own in meanings.values() for cell in own)
    return has_lists and not any(column.cells[ABSENT] for column in meanings)
