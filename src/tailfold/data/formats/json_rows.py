"""JSON Lines, and a JSON array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from io import StringIO
from itertools import chain
from typing import Any

from tailfold.data.limits import JSON_CHARACTERS
from tailfold.data.records import Record, fault
from tailfold.errors import TailfoldError, brief

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def starts_json(head: Iterable[str]) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]', "".join(head)))


def json_records(lines: Iterator[str], source: str) -> Iterator[Record]:
    """In an array, a row's number is its object's position."""
    filled = ((row, line) for row, line in enumerate(lines, 1) if not line.isspace())
    if (first := next(filled, None)) is None:
        return
    values: Iterable[tuple[int, Any]]
    if first[1].lstrip().startswith("["):
        values = enumerate(json_document(chain(["\n" * (first[0] - 1), first[1]], lines), source), 1)
    else:
        values = ((row, _parse(line.rstrip(), source, row)) for row, line in chain([first], filled))
    for row, value in values:
        if not isinstance(value, dict):
            raise fault(source, row, f"{brief(value)} is not an object. Write each row as {{...}}.")
        yield Record.of(source, row, value)


def json_document(lines: Iterable[str], source: str) -> Any:
    text = StringIO()
    for line in lines:
        if text.tell() + len(line) > JSON_CHARACTERS:
            raise TailfoldError(f"{source} is over {JSON_CHARACTERS:,} characters of JSON. Save it as JSON Lines.")
        text.write(line)
    return _parse(text.getvalue(), source, 1)


def _parse(text: str, source: str, row: int) -> Any:
    try:
        value = json.loads(text)
        if _SURROGATE.search(text):  # half a surrogate pair is valid JSON, but no tokenizer or file takes it
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError) as error:
        raise fault(
            source,
            row + getattr(error, "lineno", 1) - 1,
            f"this is not valid JSON ({getattr(error, 'msg', error)}). Put one whole object on each line, or all "
            "the objects in one array.",
        ) from None
    return value
