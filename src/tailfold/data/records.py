"""Records: the rows of a user's file or DataFrame, each of which knows where it came from."""

import io
import json
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from tailfold.errors import TailfoldError, brief, choices

STANDARD_INPUT = Path("-")
_LONGEST_LINE = 20_000_000


@dataclass
class Record:
    source: str
    row: int  # as an editor or a spreadsheet numbers it
    cells: dict[str, Any]

    def fault(self, message: str) -> TailfoldError:
        return TailfoldError(f"{self.source}, row {self.row}: {message}")

    def get(self, column: str) -> Any:
        """A cell, found whatever the letter case or spacing of its column's name. None if there is none."""
        return self.cells[column] if column in self.cells else self.cells.get(self.find(column) or "")

    def find(self, column: str) -> str | None:
        if column in self.cells:
            return column
        return next((name for name in self.cells if loose(name) == loose(column)), None)

    def require(self, column: str) -> Any:
        if (name := self.find(column)) is None:
            raise self.fault(f"there is no column '{column}'. {choices(column, self.cells)}")
        return self.cells[name]

    def text(self, column: str) -> str:
        return as_text(self.require(column))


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
            frame: Any = rows
            rows = frame.astype(object).where(frame.notna(), None).rename(columns=str).to_dict("records")
        for row, value in enumerate(rows, 1):
            record = Record(self.name, row, {})
            if isinstance(value, Mapping):
                record.cells = {key: cell.tolist() if hasattr(cell, "tolist") else cell for key, cell in value.items()}
            elif cells:
                record.cells = cells(record, value)
            else:
                raise record.fault(f"{brief(value)} has no columns. Pass a DataFrame, or a list of dicts.")
            yield record


Source = Path | InMemory


def record_id(record: Record, column: str | None, position: int) -> str:
    """The id column, or one named `id`, or else the record's position from 1."""
    name = record.find(column or "id")
    return str(position) if name is None else as_text(record.cells[name])


def text_cell(record: Record, value: Any) -> Any:
    if not isinstance(value, str | float | int | None):
        raise record.fault(f"{brief(value)} is not a text. Pass strings.")
    return value


@lru_cache(maxsize=4096)
def loose(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def as_text(cell: Any) -> str:
    # A spreadsheet or a data frame turns whole numbers into floats, and an empty cell into NaN.
    if isinstance(cell, float) and (cell.is_integer() or cell != cell):
        cell = int(cell) if cell == cell else None
    return "" if cell is None else str(cell).replace("\xa0", " ").replace("\0", "").strip()


def source_name(path: Path) -> str:
    return "standard input" if path == STANDARD_INPUT else path.name


@contextmanager
def open_text(path: Path) -> Iterator[Iterator[str]]:
    """The file's lines."""
    try:
        with io.TextIOWrapper(sys.stdin.buffer if path == STANDARD_INPUT else path.open("rb"), "utf-8-sig") as file:
            yield _bounded_lines(file, source_name(path))
    except UnicodeDecodeError as error:
        raise TailfoldError(f"{source_name(path)} is not UTF-8 text. Save it as UTF-8.") from error


def _bounded_lines(file: io.TextIOWrapper, source: str) -> Iterator[str]:
    for row, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE + 1), ""), 1):
        if len(line) > _LONGEST_LINE:
            raise Record(source, row, {}).fault(
                f"the line is over {_LONGEST_LINE:,} characters. Put each row on its own."
            )
        yield line


def json_records(lines: Iterable[str], source: str) -> Iterator[Record]:
    for row, line in enumerate(lines, 1):
        if not line.strip():
            continue
        record = Record(source, row, {})
        try:
            record.cells = json.loads(line)
            # Half a surrogate pair is valid JSON, but no tokenizer or file takes it.
            json.dumps(record.cells, ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise record.fault(f"this is not valid JSON ({error}). Put one whole object on each line.") from None
        if not isinstance(record.cells, dict):
            raise record.fault(f"{brief(record.cells)} is not an object. Put one {{...}} on each line.")
        yield record
