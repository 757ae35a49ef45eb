"""Stream the records of any supported file. To add a format, give it a module in formats/ and a branch here."""

import sys
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from tailfold.data.formats import fasttext
from tailfold.data.formats.delimited import delimited_rows, find_delimiter, has_header, is_table
from tailfold.data.formats.exports import flattened
from tailfold.data.formats.header import HEADER_SEARCH, Expected, table_records
from tailfold.data.formats.json_rows import json_records, starts_json
from tailfold.data.formats.text import STANDARD_INPUT, format_suffix, is_compressed, open_text, source_name
from tailfold.data.records import InMemory, Record, Source
from tailfold.errors import TailfoldError

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_KEY_SEARCH = 1000  # objects in which to look for a key that some of them lack


def read_table(source: Source, expected: Expected) -> Iterator[Record]:
    if isinstance(source, InMemory):
        return _with_omitted_keys(flattened(source.records()), expected)
    suffix = format_suffix(source)
    if suffix in (".xls", ".xlsb", ".ods", ".numbers", ".tar", ".tgz", ".7z", ".rar", ".arrow", ".feather", ".pkl"):
        raise TailfoldError(f"{source.name}: save it as CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
    if suffix not in (".parquet", ".xlsx", ".xlsm"):
        return _text_records(source, expected, suffix)
    if is_compressed(source):
        raise TailfoldError(f"{source.name}: only text files are read compressed. Unpack it first.")
    # These libraries take a while to import.
    if suffix == ".parquet":
        from tailfold.data.formats.parquet import parquet_records

        return flattened(parquet_records(source))
    from tailfold.data.formats.workbook import workbook_records

    return flattened(workbook_records(source, expected))


def _text_records(path: Path, expected: Expected, suffix: str) -> Iterator[Record]:
    source, text_column = source_name(path), expected.wanted[0]
    with open_text(path, expected.encoding) as file:
        if suffix in JSON_SUFFIXES:
            yield from _with_omitted_keys(flattened(json_records(file, source)), expected)
            return
        head = list(islice(file, HEADER_SEARCH))
        lines, delimiter = chain(head, file), find_delimiter(head, expected, suffix)
        may_be_plain = expected.plain_lines and (suffix == ".txt" or path == STANDARD_INPUT)
        tagged = [bool(fasttext.LABEL.search(line)) for line in head]
        if suffix not in (".csv", ".tsv") and starts_json(head):
            yield from _with_omitted_keys(flattened(json_records(lines, source)), expected)
        elif any(tagged) and not expected.columns and (tagged[0] or not has_header(head, delimiter, expected)):
            yield from fasttext.fasttext_records(lines, source, text_column)
        elif may_be_plain and not is_table(head, delimiter, expected):
            print(f"{source} has no '{text_column}' column: reading one text a line.", file=sys.stderr)
            yield from (Record.of(source, row, {text_column: line}) for row, line in enumerate(lines, 1))
        else:
            yield from flattened(table_records(delimited_rows(lines, delimiter, source), expected, source, delimiter))


def _with_omitted_keys(records: Iterator[Record], expected: Expected) -> Iterator[Record]:
    """An object may leave out an empty text. A key that none of the first objects has is a slip, and stays missing."""
    head = list(islice(records, _KEY_SEARCH))
    known = [name for name in expected.wanted if any(name in record.header for record in head)]
    for record in chain(head, records):
        if omitted := [name for name in known if name not in record.header]:
            filled = Record.of(record.source, record.row, record.cells | dict.fromkeys(omitted))
            record.header, record.values = filled.header, filled.values
        yield record
