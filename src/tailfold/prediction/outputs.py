"""Write predictions in the format that a file's name asks for, a row at a time."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tailfold.compute.files import atomic, write_json_lines
from tailfold.data.records import Record
from tailfold.errors import TailfoldError, choices
from tailfold.prediction.model import Model

Predictions = Iterable[tuple[Record, dict[str, Any]]]
Table = Iterator[list[Any]]  # the header comes first

_XLSX_ROWS = 1_048_576


def write_predictions(path: Path, model: Model, predictions: Predictions, submission: bool) -> None:
    suffix = path.suffix.lower()
    if suffix not in (formats := [".jsonl", *_TABLE_WRITERS]):
        raise TailfoldError(f"{path.name}: cannot write this kind of file. {choices(suffix, formats)}")
    with atomic(path) as scratch:
        if submission:
            _write_submission(scratch, model, predictions)
        elif suffix == ".jsonl":
            write_json_lines(scratch, (line for _, line in predictions))
        else:
            _TABLE_WRITERS[suffix](scratch, model.task.table(model.reader.columns, predictions))


def _write_submission(path: Path, model: Model, predictions: Predictions) -> None:
    """ValueEval's format: the id, then a 0 or 1 for each label."""
    if model.task.answer_key != "labels":
        raise TailfoldError("Only a multi-label model can write a submission. Leave out --submission.")
    labels = model.task.columns
    rows = ([line["id"], *(int(label in line["labels"]) for label in labels)] for _, line in predictions)
    _write_delimited("\t", path, chain([[model.manifest.reading.id or "id", *labels]], rows))


def _write_delimited(delimiter: str, path: Path, table: Table) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows(map(_inert, row) for row in table)


def _inert(cell: Any) -> Any:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    risky = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) and not re.fullmatch(r"[+-][\d.]+", cell)
    return f"'{cell}" if risky else cell


def _write_parquet(path: Path, table: Table) -> None:
    import pyarrow
    import pyarrow.parquet

    header = next(table)
    schema = pyarrow.schema((name, "double" if name.startswith("score:") else "string") for name in header)
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        while rows := list(islice(table, 4096)):
            writer.write_table(pyarrow.table(list(zip(*rows, strict=True)), schema=schema))


def _write_workbook(path: Path, table: Table) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        written = WriteOnlyCell(sheet, re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", value))  # XML forbids these
        written.data_type = "s"  # never a formula
        return written

    for count, row in enumerate(table, 1):
        if count > _XLSX_ROWS:
            raise TailfoldError(f"A sheet holds {_XLSX_ROWS:,} rows. Write CSV or Parquet instead.")
        sheet.append(list(map(cell, row)))
    book.save(path)


_TABLE_WRITERS: dict[str, Callable[[Path, Table], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
