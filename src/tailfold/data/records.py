"""Records: the rows of a user's file or DataFrame, each of which knows where it came from."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

from tailfold.errors import TailfoldError, brief, choices

_FRAME_CELLS = 1_000_000  # a DataFrame becomes Python objects this many cells at a time


def fault(source: str, row: int, message: str) -> TailfoldError:
    return TailfoldError(f"{source}, row {row}: {message}")


@dataclass(frozen=True)
class Unreadable:
    """A cell with no usable value. It stops the read only if its column is used."""

    problem: str


NOT_CALCULATED = Unreadable("is a formula with no stored value. Open the workbook in a spreadsheet, and save it.")


@dataclass(eq=False)
class Header:
    """The columns' names, which a table's records share. A name may be repeated, or empty."""

    names: Sequence[str]
    delimiter: str | None = None
    is_in_file: bool = True  # and not given by `columns`
    class_names: Mapping[str, list[str]] = field(default_factory=dict)  # what a column's numbers stand for

    def __post_init__(self) -> None:
        self.names = list(map(str, self.names))
        counts = Counter(self.names)
        self.unique = {name: place for place, name in enumerate(self.names) if counts[name] == 1}
        self.places: dict[str, list[int]] = {}
        for place, name in enumerate(self.names):
            if name:
                self.places.setdefault(loose(name), []).append(place)

    def __contains__(self, column: str) -> bool:
        return column in self.unique or loose(column) in self.places


_shared_header = lru_cache(maxsize=256)(Header)


@dataclass(slots=True)
class Record:
    source: str
    row: int  # as an editor or a spreadsheet numbers it
    header: Header
    values: Sequence[Any]
    skipped: bool = False  # an annotation tool says that it has no answer

    @classmethod
    def of(cls, source: str, row: int, cells: Mapping[str, Any]) -> Self:
        return cls(source, row, _shared_header(tuple(cells)), tuple(cells.values()))

    @property
    def cells(self) -> dict[str, Any]:
        return dict(zip(self.header.names, self.values, strict=False))

    def fault(self, message: str) -> TailfoldError:
        return fault(self.source, self.row, message)

    def get(self, column: str) -> Any:
        return self.require(column) if column in self.header else None

    def require(self, column: str) -> Any:
        """A cell, found whatever the letter case or spacing of its column's name."""
        place = self.header.unique.get(column)
        if place is None:
            places = self.header.places.get(loose(column))
            if not places:
                raise self.fault(no_column(column, self.header.names))
            if len(places) > 1:
                raise self.fault(f"two columns are named '{column}'. Rename one.")
            place = places[0]
        if type(cell := self.values[place]) is Unreadable:
            raise self.fault(f"'{column}' {cell.problem}")
        return cell

    def text(self, column: str) -> str:
        if isinstance(cell := self.require(column), dict):
            raise self.fault(f"'{column}' holds {brief(cell)}, which is not a text. Give each row its own object.")
        return as_text(cell)


def no_column(column: str, names: Iterable[str]) -> str:
    return f"there is no column '{column}'. {choices(column, dict.fromkeys(filter(None, names)))}"


@dataclass
class InMemory:
    """A DataFrame, or a list of dicts, in the place of a file."""

    name: str
    rows: Any

    def records(self, cells: Callable[[Record, Any], dict[str, Any]] | None = None) -> Iterator[Record]:
        """`cells` reads a row that is not a dict."""
        rows = self.rows
        if isinstance(rows, str | bytes | Mapping) or not isinstance(rows, Iterable):
            raise TailfoldError(f"Expected a list or a DataFrame, not {brief(rows)}. Put one text in a list.")
        if hasattr(rows, "columns"):
            header = Header(rows.columns)
            yield from (Record(self.name, row, header, values) for row, values in enumerate(_frame_rows(rows), 1))
            return
        for row, value in enumerate(rows, 1):
            if isinstance(value, Mapping):
                yield Record.of(self.name, row, {key: _plain(cell) for key, cell in value.items()})
            elif cells:
                yield Record.of(self.name, row, cells(Record.of(self.name, row, {}), value))
            else:
                raise fault(self.name, row, f"{brief(value)} has no columns. Pass a DataFrame, or a list of dicts.")


Source = Path | InMemory


def _frame_rows(frame: Any) -> Iterator[list[Any]]:
    step = _FRAME_CELLS // (len(frame.columns) + 1) + 1
    nested = [place for place, kind in enumerate(frame.dtypes) if kind.kind == "O"]
    for start in range(0, len(frame), step):
        part = frame.iloc[start : start + step]
        cells = part.to_numpy(object, copy=True)
        cells[part.isna().to_numpy(bool)] = None
        for values in cells.tolist():
            for place in nested:
                values[place] = _plain(values[place])
            yield values


def _plain(cell: Any) -> Any:
    return cell.tolist() if hasattr(cell, "tolist") else cell


def record_id(record: Record, column: str | None, position: int) -> str:
    """The id column, or one named `id`, or else the record's position from 1."""
    return record.text(column or "id") if (column or "id") in record.header else str(position)


def text_cell(record: Record, value: Any) -> Any:
    if not isinstance(value, str | float | int | None):
        raise record.fault(f"{brief(value)} is not a text. Pass strings.")
    return value


@lru_cache(maxsize=32768)
def loose(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def as_text(cell: Any) -> str:
    # A spreadsheet or a data frame turns whole numbers into floats, and an empty cell into NaN.
    if isinstance(cell, float) and (cell.is_integer() or cell != cell):
        cell = int(cell) if cell == cell else None
    return "" if cell is None else str(cell).replace("\xa0", " ").replace("\0", "").strip()
