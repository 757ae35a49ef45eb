"""Turn new, unlabelled input into examples, exactly as `prepare` did for training."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from tailfold.errors import TailfoldError, brief
from tailfold.examples import Example
from tailfold.prediction.manifest import Manifest
from tailfold.reading.clauses import normalize, split_clauses
from tailfold.reading.documents import document_records, given_clauses
from tailfold.reading.identity import record_id
from tailfold.reading.limits import check_candidates, check_text
from tailfold.reading.lines import STANDARD_INPUT, Record
from tailfold.reading.tables import Expected, read_table
from tailfold.reading.views import Views
from tailfold.settings.sections import PrepareRows


class Inputs:
    def __init__(self, manifest: Manifest) -> None:
        self.settings, self.views = manifest.reading, None
        if isinstance(self.settings, PrepareRows):
            self.views = Views(self.settings, [features.view for features in manifest.features.values()])
        self.columns = self.views.columns if self.views else ["text"]

    def from_file(self, path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
        if not self.views and (path == STANDARD_INPUT or path.suffix.lower() == ".txt"):
            return document_records(path, plain_lines=True)
        headerless = columns or getattr(self.settings, "columns", ())
        return read_table(path, Expected(self.columns, headerless, plain_lines=len(self.columns) == 1))

    def from_values(self, values: Any) -> Iterator[Record]:
        """A DataFrame, or a list of texts, of dicts or (for pairs) of clause lists."""
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise TailfoldError(f"Expected a list or a DataFrame, not {brief(values)}. Put one text in a list.")
        if hasattr(values, "columns"):
            values = _rows_of(values)
        for row, value in enumerate(values, 1):
            record = Record("the input", row, {})
            if isinstance(value, Mapping):
                record.cells = {key: cell.tolist() if hasattr(cell, "tolist") else cell for key, cell in value.items()}
            elif isinstance(value, list | tuple) and not self.views:
                record.cells = {"clauses": list(value)}
            elif len(self.columns) > 1:
                raise record.fault(f"this model reads {self.columns}. Pass a DataFrame, or dicts with those keys.")
            elif isinstance(value, str | float | int | None):
                record.cells = {self.columns[0]: value}
            else:
                raise record.fault(f"{brief(value)} is not a text. Pass strings.")
            yield record

    def example(self, record: Record, position: int) -> tuple[Example, dict[str, Any]]:
        """The example, and what its prediction should show of how it was read."""
        name = record_id(record, self.settings.id, position)
        if self.views:
            return Example(name, self.views(record)), {}
        if record.get("clauses") is None:
            raw = record.require("text")
            text = raw if isinstance(raw, str) else record.text("text")  # unstripped, or the offsets would shift
            check_text(record, [text])
            spans = split_clauses(text)
        else:
            text, spans = "", []
            for clause in given_clauses(record):
                spans.append((len(text), len(text) + len(clause)))
                text += f"{clause} "
        clauses = [text[start:end] for start, end in spans]
        check_text(record, clauses)
        check_candidates(record, len(clauses), getattr(self.settings, "max_distance", None))
        shown = [{"text": text[start:end], "start": start, "end": end} for start, end in spans]
        return Example(name, {"text": normalize(clauses)}), {"clauses": shown}


def _rows_of(frame: Any) -> list[dict[str, Any]]:
    return frame.astype(object).where(frame.notna(), None).rename(columns=str).to_dict("records")
