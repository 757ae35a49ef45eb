"""Find the header among the rows of a CSV file or a sheet, and check the rows under it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

from tailfold.data.records import Header, Record, as_text, fault, loose, no_column
from tailfold.errors import brief

Row = tuple[int, Sequence[Any]]
HEADER_SEARCH = 30  # rows that may stand above the header


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a table, which settles its delimiter and where its header is."""

    wanted: Sequence[str]  # columns that the header must name
    columns: Sequence[str] = ()  # every column's name, for a file with no header
    plain_lines: bool = False  # a .txt file or standard input may hold one text a line, and no table
    likely: Sequence[str] = ()  # other columns that the header may name
    encoding: str = "utf-8"
    delimiter: str = "auto"  # the one to try first

    def matches(self, cells: Sequence[Any]) -> int:
        """How many known columns a row names, or 0 if it lacks a wanted one."""
        names, wanted = {loose(as_text(cell)[:500]) for cell in cells}, {loose(name[:500]) for name in self.wanted}
        return len(names & {*wanted, *map(loose, chain(self.columns, self.likely, ["id"]))}) * (wanted <= names)


def table_records(rows: Iterable[Row], expected: Expected, source: str, delimiter: str | None) -> Iterator[Record]:
    # A row of empty cells is spacing, not data. A lone "" is how a table of one column holds an empty text.
    filled = ((row, cells) for row, cells in rows if any(map(as_text, cells)) or cells == [""])
    head = list(islice(filled, HEADER_SEARCH))
    if not head:
        return
    at = _header_position(head, expected, source)
    written = None if at is None else head[at][1]
    header = Header(list(map(as_text, written or expected.columns)), delimiter, is_in_file=at is not None)
    width, overflow = len(header.names), _overflow(header.names, expected)
    needed = max(place for place, name in enumerate(header.names) if name) + 1
    for row, cells in chain(head if at is None else head[at + 1 :], filled):
        if len(cells) != width:
            if cells == [""]:
                continue
            if len(cells) < needed or any(map(as_text, cells[width:])):
                raise fault(
                    source,
                    row,
                    f"{len(cells)} cells for {width} columns, in {brief(list(cells))}. Give every row all the "
                    "columns, and quote a cell that holds the separator or a line break.",
                )
            cells = [*cells, *[None] * (width - len(cells))][:width]
        for place in overflow:
            if as_text(cells[place]):
                raise fault(source, row, f"{brief(cells[place])} is in a column with no name. Name that column.")
        if cells == written and width > 1:
            raise fault(source, row, "the header is repeated here. Remove this row.")
        yield Record(source, row, header, cells)


def _header_position(head: Sequence[Row], expected: Expected, source: str) -> int | None:
    """The first row that names the most known columns, unless it is a title. None where `columns` name them."""
    matches = [expected.matches(cells) for _, cells in head]
    found = [at for at, count in enumerate(matches) if count and count == max(matches)]
    if not found and not expected.columns:
        row, cells = max(head[:5], key=lambda entry: _filled(entry[1]))
        names = [as_text(cell)[:40] for cell in cells]
        missing = next(name for name in expected.wanted if loose(name) not in map(loose, names))
        raise fault(source, row, f"{no_column(missing, names)} If the file has no header, name them with `columns`.")
    if not found:
        return None
    at = next((later for later in found[1:] if _is_title(head[found[0]][1], head[later][1])), found[0])
    if matches[at] > 1:
        return at
    # One name is weak evidence, since any cell may hold the word "text".
    if expected.columns:
        return None if at or _has_number(head[at][1]) else at
    if at and _continues(head[at - 1], head[at], at):
        raise fault(
            source,
            head[at][0],
            f"this row holds '{expected.wanted[0]}', but the rows above it look like a table too. If they are a "
            f"title, remove them. Otherwise {no_column(expected.wanted[0], map(as_text, head[0][1]))}",
        )
    return at


def _is_title(first: Sequence[Any], later: Sequence[Any]) -> bool:
    return (len(first) < len(later) or 2 * _filled(first) <= _filled(later)) and not _has_number(later)


def _continues(above: Row, row: Row, at: int) -> bool:
    if row[0] - above[0] > 1 and len(above[1]) != len(row[1]):
        return False
    if _filled(row[1]) == 1:
        return at > 2
    return _filled(above[1]) >= (2 if _has_number(row[1]) else _filled(row[1]))


def _overflow(names: Sequence[str], expected: Expected) -> list[int]:
    """The unnamed columns into which a text or a list of labels may have run on."""
    read = set(map(loose, chain(expected.wanted, expected.likely)))
    places, last = [], ""
    for place, name in enumerate(names):
        last = name or last
        if not name and last and loose(last) in read:
            places.append(place)
    return places


def _filled(cells: Sequence[Any]) -> int:
    return sum(bool(as_text(cell)) for cell in cells)


def _has_number(cells: Sequence[Any]) -> bool:
    return any(re.fullmatch(r"[\d.,]+", as_text(cell)) for cell in cells)
