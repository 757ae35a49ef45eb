"""Stream the records of a CSV, TSV, JSON Lines, Parquet or xlsx file."""

import csv
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tailfold.data.records import (
    STANDARD_INPUT,
    InMemory,
    Record,
    Source,
    as_text,
    json_records,
    loose,
    open_text,
    source_name,
)
from tailfold.errors import TailfoldError, brief, choices

Rows = Iterable[tuple[int, Sequence[Any]]]

_DELIMITERS = "\t,;|"
_HEADER_SEARCH = 30  # rows that may stand above the header
csv.field_size_limit(2**27)


@dataclass(frozen=True)
class Expected:
    """What the caller knows of a table, which settles its delimiter and where its header is."""

    wanted: Sequence[str]  # columns that the header must name
    columns: Sequence[str] = ()  # every column's name, for a file with no header
    plain_lines: bool = False  # a .txt file or standard input may hold one text a line, and no table


def read_table(path: Source, expected: Expected) -> Iterator[Record]:
    if isinstance(path, InMemory):
        yield from path.records()
        return
    suffix, source = path.suffix.lower(), source_name(path)
    if suffix == ".parquet":
        yield from _parquet(path)
    elif suffix in (".xlsx", ".xlsm"):
        yield from _workbook(path, expected)
    elif suffix in (".xls", ".ods", ".gz", ".zip"):
        raise TailfoldError(f"{source}: save it as CSV, TSV, JSON Lines, Parquet or xlsx.")
    else:
        with open_text(path) as file:
            head = list(islice(file, _HEADER_SEARCH))
            lines = chain(head, file)
            braced = path == STANDARD_INPUT and "".join(head).lstrip().startswith("{")
            if braced or suffix in (".jsonl", ".ndjson", ".json"):
                yield from json_records(lines, source)
                return
            delimiter = _delimiter(head, expected, suffix)
            may_be_plain = expected.plain_lines and (suffix == ".txt" or path == STANDARD_INPUT)
            if may_be_plain and not _is_table(head, delimiter, expected):
                print(f"{source} has no '{expected.wanted[0]}' column: reading one text a line.", file=sys.stderr)
                yield from (Record(source, row, {expected.wanted[0]: line}) for row, line in enumerate(lines, 1))
            else:
                yield from _records(_delimited(lines, delimiter, source), expected, source)


def _is_table(head: list[str], delimiter: str, expected: Expected) -> bool:
    rows = [row for row in csv.reader(head, delimiter=delimiter, skipinitialspace=True) if row]
    return not rows or _is_header(rows[0], expected) or all(len(row) == len(expected.columns) for row in rows)


def _delimiter(head: list[str], expected: Expected, suffix: str) -> str:
    def fit(delimiter: str) -> tuple[int, ...]:
        rows = list(csv.reader(head, delimiter=delimiter, skipinitialspace=True)) or [[]]
        headers = [len(row) for row in rows if _is_header(row, expected)]
        if expected.columns and not headers:
            return 0, sum(len(row) == len(expected.columns) for row in rows)
        return len(headers) > 0, max(headers or [len(rows[0])])

    # The suffix breaks a tie, as in a file of one column.
    return max(("\t" if suffix in (".tsv", ".txt") else ",") + _DELIMITERS, key=fit)


def _delimited(lines: Iterator[str], delimiter: str, source: str) -> Rows:
    taken: list[str] = []  # the lines of the row being read
    returned: list[str] = []  # lines to read again, last first

    def take() -> str:
        taken.append(returned.pop() if returned else next(lines, ""))
        return taken[-1]

    row = 1
    while True:
        try:
            for cells in csv.reader(iter(take, ""), delimiter=delimiter, strict=True, skipinitialspace=True):
                yield row, cells
                row += len(taken)
                taken.clear()
            return
        except csv.Error as error:
            if delimiter != "\t":
                raise Record(source, row, {}).fault(
                    f'the quoting is broken ({error}). Put a cell that holds quotes inside quotes, and double them: "".'
                ) from None
        # Many TSV files quote nothing, so there a quote that does not enclose a cell is text.
        yield row, taken[0].removesuffix("\n").split("\t")
        row += 1
        returned += filter(None, taken[:0:-1])
        taken.clear()


def _is_header(cells: Sequence[Any], expected: Expected) -> bool:
    return {loose(name) for name in expected.wanted} <= {loose(as_text(cell)) for cell in cells}


def _records(rows: Rows, expected: Expected, source: str) -> Iterator[Record]:
    # A row of empty cells is spacing, not data. A lone "" is how a table of one column holds an empty text.
    filled = ((row, cells) for row, cells in rows if any(map(as_text, cells)) or cells == [""])
    head = list(islice(filled, _HEADER_SEARCH))
    if not head:
        return
    # A title may repeat a column's name, but has fewer cells than the header.
    found = [index for index, (_, cells) in enumerate(head) if _is_header(cells, expected)]
    at = max(found, key=lambda index: sum(bool(as_text(cell)) for cell in head[index][1]), default=None)
    if expected.columns and at != 0:
        names, at = list(expected.columns), -1
    elif at is None:
        row, cells = max(head[:5], key=lambda entry: len(entry[1]))
        names = [as_text(cell)[:40] for cell in cells]
        missing = next(name for name in expected.wanted if loose(name) not in map(loose, names))
        raise Record(source, row, {}).fault(
            f"there is no column '{missing}'. {choices(missing, names)} "
            "If the file has no header, name its columns with `columns`."
        )
    else:
        names = [as_text(cell) for cell in head[at][1]]
    named = [loose(name) for name in names if name]
    if repeated := next((name for name in named if named.count(name) > 1), None):
        raise Record(source, head[at][0], {}).fault(f"two columns are named '{repeated}'. Rename one.")
    needed = max(index for index, name in enumerate(names) if name) + 1
    for row, cells in chain(head[at + 1 :], filled):
        record = Record(source, row, {name: cell for name, cell in zip(names, cells, strict=False) if name})
        if cells == [""] and len(names) > 1:
            continue
        if len(cells) < needed or any(map(as_text, cells[len(names) :])):
            raise record.fault(
                f"{len(cells)} cells for {len(names)} columns, in {brief(list(cells))}. Give every row all the "
                "columns, and quote a cell that holds the separator or a line break."
            )
        if at >= 0 and list(cells) == list(head[at][1]):
            raise record.fault("the header is repeated here. Remove this row.")
        yield record


def _parquet(path: Path) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    try:
        batches = pyarrow.parquet.ParquetFile(path).iter_batches(4096)
        for row, cells in enumerate(chain.from_iterable(batch.to_pylist() for batch in batches), 1):
            cells.pop("__index_level_0__", None)
            yield Record(path.name, row, cells)
    except pyarrow.ArrowInvalid as error:
        raise TailfoldError(f"{path.name} is not a whole Parquet file. Export it again.") from error


def _workbook(path: Path, expected: Expected) -> Iterator[Record]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(path, read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError) as error:
        raise TailfoldError(f"{path.name} is not a whole xlsx file. Save it again.") from error
    try:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some writers state them wrongly, which would lose rows
        sheets = [
            sheet
            for sheet in book.worksheets
            if any(_is_header(cells, expected) for cells in islice(sheet.values, _HEADER_SEARCH))
        ]
        if len(sheets) > 1:
            titles = " and ".join(brief(sheet.title) for sheet in sheets)
            raise TailfoldError(f"{path.name}: the sheets {titles} both fit. Keep the table on one sheet.")
        sheet = (sheets or book.worksheets)[0]
        # A sheet leaves out a row's trailing empty cells.
        width = max([len(expected.columns), *map(len, islice(sheet.values, _HEADER_SEARCH))])
        padded = ((*cells, *[None] * (width - len(cells))) for cells in sheet.values)
        yield from _records(enumerate(padded, 1), expected, path.name)
    finally:
        book.close()
