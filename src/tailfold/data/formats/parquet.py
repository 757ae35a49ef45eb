"""Parquet, with the class names that Hugging Face's `datasets` stores in it."""

import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import pyarrow
import pyarrow.parquet

from tailfold.data.records import Header, Record, Unreadable
from tailfold.errors import TailfoldError


def parquet_records(path: Path) -> Iterator[Record]:
    with path.open("rb") as content:
        try:
            file = pyarrow.parquet.ParquetFile(content, pre_buffer=False)
            names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
            header = Header(names, class_names=_class_names(file.schema_arrow.metadata or {}))
            batches = (map(_cells, batch.columns) for batch in file.iter_batches(2048, columns=names))
            for row, values in enumerate(chain.from_iterable(zip(*batch, strict=True) for batch in batches), 1):
                yield Record(path.name, row, header, values)
        except (pyarrow.ArrowException, OSError) as error:
            raise TailfoldError(f"{path.name} is not a whole Parquet file. Export it again.") from error


def _cells(column: Any) -> list[Any]:
    try:
        return list(map(_decoded, column.to_pylist())) if "binary" in str(column.type) else column.to_pylist()
    except (OverflowError, ValueError) as error:  # such as a date past the year 9999
        if len(column) > 1:
            return _cells(column[: len(column) // 2]) + _cells(column[len(column) // 2 :])
        return [Unreadable(f"cannot be read ({error}). Correct it, and export the file again.")]


def _decoded(cell: Any) -> Any:
    """Spark, Impala and others may store text as bytes."""
    if isinstance(cell, bytes):
        try:
            return cell.decode()
        except UnicodeDecodeError:
            return Unreadable("holds bytes that are not UTF-8 text. Export it as text.")
    return list(map(_decoded, cell)) if isinstance(cell, list) else cell


def _class_names(metadata: dict[bytes, bytes]) -> dict[str, list[str]]:
    try:
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        # A list of classes is written as [feature], or as {"feature": feature}.
        inner = {name: own[0] if isinstance(own, list) else own.get("feature", own) for name, own in features.items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
    classes = {name: own for name, own in inner.items() if isinstance(own, dict) and own.get("_type") == "ClassLabel"}
    return {name: list(map(str, own.get("names") or [])) for name, own in classes.items()}
