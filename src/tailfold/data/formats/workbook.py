"""xlsx workbooks."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.worksheet.formula import ArrayFormula, DataTableFormula

from tailfold.data.formats.header import HEADER_SEARCH, Expected, Row, table_records
from tailfold.data.records import NOT_CALCULATED, Record, Unreadable
from tailfold.errors import TailfoldError, brief

_ESCAPED = re.compile("_x(00[01][0-9A-Fa-f])_")  # how a workbook stores a control character
# These are about styles, or about a bad date, which becomes an error cell.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def workbook_records(path: Path, expected: Expected) -> Iterator[Record]:
    try:
        with closing(_open(path, data_only=False)) as book:
            heads = {sheet.title: list(islice(sheet.values, HEADER_SEARCH)) for sheet in book.worksheets}
            matches = {title: max(map(expected.matches, head), default=0) for title, head in heads.items()}
            best = [title for title, count in matches.items() if count == max(matches.values())]
            if len(best) > 1 and matches[best[0]]:
                titles = " and ".join(map(brief, best))
                raise TailfoldError(f"{path.name}: the sheets {titles} both fit. Keep the table on one sheet.")
            width = max([len(expected.columns), *map(len, heads[best[0]])])
            yield from table_records(_rows(path, book[best[0]], width), expected, path.name, None)
    except (zipfile.BadZipFile, zlib.error, KeyError, SyntaxError) as error:
        raise TailfoldError(f"{path.name} is not a whole xlsx file. Save it again.") from error


def _open(path: Path, data_only: bool) -> Any:
    book = openpyxl.load_workbook(path, read_only=True, data_only=data_only)
    for sheet in book.worksheets:
        sheet.reset_dimensions()  # some writers state them wrongly, which would lose rows
    return book


def _rows(path: Path, sheet: Any, width: int) -> Iterator[Row]:
    """openpyxl gives either formulas or their results, so a sheet that has formulas is read twice."""
    results = _results(path, sheet.title)
    for row, values in enumerate(sheet.values, 1):
        cells = [*values, *[None] * (width - len(values))]  # a sheet leaves out a row's trailing empty cells
        stored = None
        for place, value in enumerate(values):
            if type(value) is str and value[:1] not in "=#" and "_x00" not in value:
                continue
            if _may_be_calculated(value):
                stored = stored or next(own for number, own in results if number == row)
                value = _result(stored[place])
            cells[place] = _unescaped(value) if isinstance(value, str) else value
        yield row, cells


def _results(path: Path, title: str) -> Iterator[Row]:
    with closing(_open(path, data_only=True)) as book:
        yield from enumerate(book[title].rows, 1)


def _may_be_calculated(value: Any) -> bool:
    if isinstance(value, str):
        return value.startswith("=") or (value.startswith("#") and value.isupper())
    return isinstance(value, ArrayFormula | DataTableFormula)


def _result(cell: Any) -> Any:
    if cell.data_type == "e":
        return Unreadable(f"holds the error {cell.value}. Correct that cell, or clear it.")
    return NOT_CALCULATED if cell.value is None and cell.data_type != "str" else cell.value


def _unescaped(text: str) -> str:
    return re.sub("\r\n?", "\n", _ESCAPED.sub(lambda match: chr(int(match[1], 16)), text))
