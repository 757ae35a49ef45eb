"""Hold some columns of a streamed table as categories: each distinct cell once, and a small code for each row."""

import json
from array import array
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np

from tailfold.data.limits import COLUMNS
from tailfold.data.records import Header, Record, as_text, fault, loose
from tailfold.errors import TailfoldError

ABSENT = object()  # the cell of an object that lacks the key
_BATCH_ROWS = 256
_NESTED = (list, tuple, dict, set, frozenset, np.ndarray)
_spelt = json.JSONEncoder(
    ensure_ascii=False,
    separators=(",", ":"),
    skipkeys=True,
    default=lambda cell: sorted(cell, key=str) if isinstance(cell, set | frozenset) else str(cell),
).encode


class Column:
    """Lists and objects are held as their JSON text."""

    def __init__(self, table: "Columns", name: str, class_names: list[str]) -> None:
        self.table, self.name, self.class_names = table, name, class_names
        self._index: dict[Any, int] = defaultdict(count(1).__next__, {ABSENT: 0})
        self._codes: Any = bytearray()

    def extend(self, start: int, cells: Sequence[Any]) -> None:
        try:
            codes = list(map(self._index.__getitem__, cells))
        except TypeError:
            codes = [self._index[_spelt(cell) if isinstance(cell, _NESTED) else cell] for cell in cells]
        if len(self._index) > 256 and isinstance(self._codes, bytearray):
            self._codes = array("I", iter(self._codes))
        self._codes.extend(bytes(start - len(self._codes)))
        self._codes.extend(codes)

    @property
    def codes(self) -> np.ndarray:
        """For each row, its cell's position in `cells`."""
        return np.asarray(memoryview(self._codes))

    @cached_property
    def cells(self) -> dict[Any, int]:
        """Each distinct cell, and how many rows have it."""
        return dict(zip(self._index, np.bincount(self.codes, minlength=len(self._index)).tolist(), strict=True))

    @cached_property
    def texts(self) -> list[str]:
        return ["" if cell is ABSENT else as_text(cell) for cell in self.cells]

    def fault(self, cell: Any, message: str) -> TailfoldError:
        return self.table.fault(int((self.codes == self._index[cell]).argmax()), message)


class Columns:
    """`keeps` chooses the columns by name. A repeated name gives several columns."""

    def __init__(self, keeps: Callable[[str], bool]) -> None:
        self.source, self.rows = "", array("I")  # each row's number in the file
        self.skipped: list[int] = []
        self.names: dict[str, None] = {}  # of all the columns, kept or not
        self._keeps, self._columns = keeps, dict[tuple[str, int], Column]()
        self._batch: list[Sequence[Any]] = []
        self._places: list[tuple[int, Column]] = []
        self.header = Header([])

    def add(self, record: Record) -> None:
        if record.header is not self.header or len(self._batch) == _BATCH_ROWS:
            self._flush()
            if record.header is not self.header:
                self._follow(record)
        if record.skipped:
            self.skipped.append(len(self.rows))
        self.rows.append(record.row)
        self._batch.append(record.values)

    def finish(self) -> list[Column]:
        self._flush()
        for column in self._columns.values():
            column.extend(len(self.rows), [])
        return list(self._columns.values())

    def fault(self, position: int, message: str) -> TailfoldError:
        return fault(self.source, self.rows[position], message)

    def _follow(self, record: Record) -> None:
        self.source, self.header, self._places = record.source, record.header, []
        self.names |= dict.fromkeys(self.header.names)
        if len(self.names) > COLUMNS:
            raise record.fault(f"the limit is {COLUMNS:,} columns. List each row's labels in one column.")
        for places in self.header.places.values():
            for repeat, place in enumerate(places):
                if self._keeps(name := self.header.names[place]):
                    if (key := (loose(name), repeat)) not in self._columns:
                        self._columns[key] = Column(self, name, self.header.class_names.get(name, []))
                    self._places.append((place, self._columns[key]))

    def _flush(self) -> None:
        if self._batch and self._places:
            transposed = list(zip(*self._batch, strict=True))
            for place, column in self._places:
                column.extend(len(self.rows) - len(self._batch), transposed[place])
        self._batch.clear()
