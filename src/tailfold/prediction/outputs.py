"""Write predictions in the format that a file's name asks for, a row at a time."""

import csv
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from tailfold.compute.files import atomic, write_json_lines
from tailfold.data.formats.header import Expected
from tailfold.data.records import Record
from tailfold.data.tables import read_table
from tailfold.errors import TailfoldError, choices
from tailfold.prediction.model import Model

Predictions = Iterable[tuple[Record, dict[str, Any]]]
Table = Iterator[list[Any]]  # the header comes first

_XLSX_ROWS, _XLSX_CHARACTERS = 1_048_576, 32_767
_SHEET = "predictions"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# The columns of a table of labels, of a table of pairs, and the keys of JSON Lines.
_PREDICTED = re.compile(
    r"id(\t[^\t]*)+\tlabels(\tscore:[^\t]*)+|id\ttext\tpairs\tscores\tclauses"
    r"|id\t(labels|pairs)\tscores(\tclauses)?"
)


def check_replaceable(path: Path) -> None:
    """Only earlier predictions are. A submission cannot be told from a file of gold labels."""
    if path.exists() and not (path.is_file() and _holds_predictions(path)):
        raise TailfoldError(
            f"{path} already exists, and may not be earlier predictions. Name another file, or pass --force."
        )


def _holds_predictions(path: Path) -> bool:
    if not path.stat().st_size:
        return True
    try:
        first = next(read_table(path, Expected(["id"])), None)
    except TailfoldError:
        return False
    if path.suffix.lower() == ".xlsx":
        import openpyxl

        with closing(openpyxl.load_workbook(path, read_only=True)) as book:
            if book.sheetnames != [_SHEET]:
                return False
    return first is None or bool(_PREDICTED.fullmatch("\t".join(first.header.names)))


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
        # The writer quotes a lone carriage return only if its own lines end with one.
        lines = SimpleNamespace(write=lambda line: file.write(f"{line[:-2]}\n"))
        writer, changed = csv.writer(lines, delimiter=delimiter, lineterminator="\r\n"), 0
        for name, *cells in table:
            # An id has to join to the input, so it changes only if it could call a function or a program.
            written = _inert(name) if re.search("^=|[(|!]", name) else name
            changed += written != name
            writer.writerow([written, *map(_inert, cells)])
    if changed:
        print(
            f"Ids that a spreadsheet would run as formulas got a leading apostrophe ({changed:,} of them). "
            "JSON Lines, Parquet and xlsx keep every id as it is.",
            file=sys.stderr,
        )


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
    sheet = book.create_sheet(_SHEET)
    cut: list[int] = []

    def cell(value: Any, row: int) -> Any:
        if not isinstance(value, str):
            return value
        text = _NOT_XML.sub(" ", value)
        if len(units := text.encode("utf-16-le")) > 2 * _XLSX_CHARACTERS:  # as a spreadsheet counts them
            text = units[: 2 * _XLSX_CHARACTERS - 2].decode("utf-16-le", "ignore") + "…"
            cut.append(row)
        written = WriteOnlyCell(sheet, text)
        written.data_type = "s"  # never a formula
        return written

    for count, row in enumerate(table, 1):
        if count > _XLSX_ROWS:
            raise TailfoldError(f"A sheet holds {_XLSX_ROWS:,} rows. Write CSV or Parquet instead.")
        sheet.append([cell(value, count) for value in row])
    book.save(path)
    if cut:
        print(
            f"A sheet's cell holds {_XLSX_CHARACTERS:,} characters, so longer ones were cut ({len(cut):,} of them, the "
            f"first on row {cut[0]}). The model read them whole. CSV and Parquet keep them whole.",
            file=sys.stderr,
        )


_TABLE_WRITERS: dict[str, Callable[[Path, Table], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".parquet": _write_parquet,
    ".xlsx": _write_workbook,
}
