"""Tell which columns hold the labels, and in which form, from all their cells."""

from collections.abc import Collection, Sequence
from itertools import compress, islice
from typing import Any

from tailfold.config.schema import PrepareRows
from tailfold.data.columns import Column
from tailfold.data.records import NOT_CALCULATED, as_text, loose
from tailfold.tasks.multilabel.label_cells import CellError, is_unscored, score, vector

DEFAULT_NAMES = ("labels", "label")


def filled_cells(column: Column, missing: Collection[str]) -> dict[Any, int]:
    """The cells that are not blank, and how many rows have each."""
    cells = column.cells.copy()
    for cell in compress(column.cells, map({"", *missing}.__contains__, column.texts)):
        del cells[cell]
    return cells


def find_columns(columns: Sequence[Column], settings: PrepareRows, known: Collection[str]) -> list[Column]:
    """The 0/1 columns, or else one named `labels` or `label`. A trained model's are those of its own labels."""
    if trained := [column for column in columns if loose(column.name) in known and _is_flags(column, settings)]:
        return trained
    named = [column for column in columns if loose(column.name) in DEFAULT_NAMES]
    if any(column.class_names for column in named):
        return named
    fractions = settings.label_threshold is not None
    return [column for column in columns if _is_flags(column, settings, fractions, len(columns) == 1)] or named[:1]


def find_form(column: Column, settings: PrepareRows, known: Collection[str], numbered: bool, alone: bool) -> str:
    """`numbered` says that the labels have a file of names, and `alone` that this is the only label column."""
    cells = filled_cells(column, settings.missing_values)
    if loose(column.name) in known and _is_flags(column, settings):
        return "flags"
    if _are_vectors(cells):
        return "multi_hot"
    has_names = alone and any(score(name) is None for name in column.class_names)
    if numbered or has_names or not _is_flags(column, settings, alone=alone):
        return "list" if cells else "auto"
    if alone and settings.labels and (unscored := [cell for cell in cells if is_unscored(cell)]):
        raise column.fault(
            unscored[0],
            f"in '{column.name}', -1 could be a class, or could mark a row that is not scored. Set `label_form` "
            "(--label-form) to list for a class, or else to flags.",
        )
    return "flags"


def _is_flags(column: Column, settings: PrepareRows, fractions: bool = True, alone: bool = False) -> bool:
    """True when most filled cells are flags, so that a typing slip is an error and not a lost label."""
    cells = filled_cells(column, settings.missing_values)
    total, strays, numbers = sum(cells.values()), 0, []
    for cell, rows in cells.items():
        if cell is not NOT_CALCULATED and ((own := score(cell)) is None or (not fractions and 0 < own < 1)):
            if 3 * (strays := strays + rows) > total:
                return False
            numbers += [rows] * as_text(cell).isdecimal()
    # A count, or the classes 0, 1, 2 and so on.
    numbered = len(numbers) > 3 or (alone and (sum(numbers) > max(2, total / 100) or 3 * sum(numbers) >= total))
    return bool(cells) and not numbered


def _are_vectors(cells: Collection[Any]) -> bool:
    """A list of numbered labels has no repeats, so among 0s and 1s it is short, and its length varies."""
    try:
        lengths = [len(vector(cell) or []) for cell in islice(cells, 200) if not is_unscored(cell)]
    except CellError:
        return False
    return set(lengths) == {2} or 2 * sum(length > 2 for length in lengths) > len(lengths)
