"""Read documents with emotion-cause pairs: JSON, JSON Lines, Parquet, or the ECPE corpus's text format."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self

from tailfold.config.schema import PrepareDocuments
from tailfold.data.dataset import Dataset, Example
from tailfold.data.formats.exports import flattened
from tailfold.data.formats.header import HEADER_SEARCH, Expected
from tailfold.data.formats.json_rows import json_records, starts_json
from tailfold.data.formats.text import STANDARD_INPUT, format_suffix, open_text, source_name
from tailfold.data.limits import check_candidates, check_text
from tailfold.data.reading import Counts, labelled_examples, repeated_id
from tailfold.data.records import InMemory, Record, Source, as_text, fault, record_id, text_cell
from tailfold.data.tables import JSON_SUFFIXES, read_table
from tailfold.errors import brief
from tailfold.tasks.pairs.clauses import normalize, split_clauses
from tailfold.tasks.pairs.task import PairTask

_HEADING = re.compile(r"(\S+)\s+([0-9]{1,6})")
_PAIR = re.compile(r"\(\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*\)")


class DocumentReader:
    def __init__(self, settings: PrepareDocuments, task: object = None, views: object = None) -> None:
        self.settings, self.columns = settings, ["text"]

    @classmethod
    def for_training(cls, settings: PrepareDocuments, files: object) -> Self:
        return cls(settings)

    def read(self, source: Source, labels_file: Source | None, part: str | None) -> tuple[list[Example], Counts]:
        if isinstance(source, InMemory) or format_suffix(source) == ".parquet":
            records = read_table(source, Expected(["clauses"]))
        else:
            records = document_records(source, self.settings.encoding)
        examples, rows, unlabelled = [], dict[str, int](), None
        for record, example in labelled_examples(source, records, self.settings, part, self._views):
            if example.id in rows:
                raise record.fault(repeated_id(example.id, rows[example.id]))
            rows[example.id] = record.row
            if record.get("pairs") is None:
                unlabelled = unlabelled or record
            else:
                example.gold = _pairs(record, len(record.require("clauses")))
                examples.append(example)
        if unlabelled and not examples:
            unlabelled.require("pairs")
        return examples, Counter(unlabelled_rows=len(rows) - len(examples))

    def _views(self, record: Record) -> dict[str, list[str]]:
        clauses = given_clauses(record)
        check_candidates(record, len(clauses), self.settings.max_distance)
        return {"text": normalize(clauses)}

    def dataset(self, examples: list[Example]) -> Dataset:
        return Dataset(PairTask(self.settings.max_distance), examples)

    def records(self, path: Path, columns: Sequence[str] = ()) -> Iterator[Record]:
        if path == STANDARD_INPUT or format_suffix(path) == ".txt":
            return document_records(path, self.settings.encoding, plain_lines=True)
        return read_table(path, Expected(self.columns, columns, encoding=self.settings.encoding))

    def cells(self, record: Record, value: Any) -> dict[str, Any]:
        return {"clauses": list(value)} if isinstance(value, list | tuple) else {"text": text_cell(record, value)}

    def example(self, record: Record, position: int) -> tuple[Example, dict[str, Any]]:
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
        check_candidates(record, len(clauses), self.settings.max_distance)
        shown = [{"text": text[start:end], "start": start, "end": end} for start, end in spans]
        return Example(record_id(record, self.settings.id, position), {"text": normalize(clauses)}), {"clauses": shown}


def document_records(path: Path, encoding: str, plain_lines: bool = False) -> Iterator[Record]:
    """With `plain_lines`, a file in neither format holds one raw text a line."""
    with open_text(path, encoding) as file:
        head = list(islice(file, HEADER_SEARCH))
        lines, start = chain(head, file), "".join(head).lstrip()
        if format_suffix(path) in JSON_SUFFIXES or starts_json(head):
            yield from flattened(json_records(lines, source_name(path)))
        elif plain_lines and not re.match(rf"{_HEADING.pattern}\s+(\(|1,)", start):
            yield from (Record.of(source_name(path), row, {"text": line}) for row, line in enumerate(lines, 1))
        else:
            yield from corpus_records(lines, source_name(path))


def given_clauses(record: Record) -> list[str]:
    clauses = record.require("clauses")
    if not (isinstance(clauses, list) and clauses and all(isinstance(clause, str) for clause in clauses)):
        raise record.fault(f"clauses is {brief(clauses)}. Give a list of one or more texts.")
    check_text(record, clauses)
    return clauses


def _pairs(record: Record, clauses: int) -> list[list[int]]:
    pairs = record.require("pairs")
    if not (isinstance(pairs, list) and all(map(_is_pair, pairs))):
        raise record.fault(f"pairs is {brief(pairs)}. Write [[emotion, cause], ...], or [] for none.")
    for pair in pairs:
        if not all(1 <= int(number) <= clauses for number in pair):
            raise record.fault(f"the pair {pair} points outside its document. Number clauses from 1 to {clauses}.")
    return [list(pair) for pair in sorted({(int(emotion), int(cause)) for emotion, cause in pairs})]


def _is_pair(pair: Any) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and all(re.fullmatch(r"-?\d{1,9}", as_text(n)) for n in pair)


def corpus_records(lines: Iterable[str], source: str) -> Iterator[Record]:
    """A document is `id clause_count`, a line of pairs, then `number,category,keyword,text` for each clause."""
    filled = ((row, line.strip()) for row, line in enumerate(lines, 1) if line.strip())
    # A wrong count shows at the next heading, which explains more than the pairs that it puts out of range.
    waiting: list[Record] = []
    for start, first in filled:
        if not (heading := _HEADING.fullmatch(first)):
            fix = "Check the count of the document before it."
            raise fault(source, start, f"{brief(first)} should be a document's id and clause count. {fix}")
        yield from waiting
        count, pairs = int(heading[2]), []
        body = list(islice(filled, 1))
        if body and body[0][1].startswith("("):  # a document with no pair may leave the line empty
            row, line = body.pop()
            if _PAIR.sub("", line).strip(", \t") not in ("", "()"):
                raise fault(source, row, f"{brief(line)} should be pairs, such as (3,2), (3,4).")
            pairs = [[int(emotion), int(cause)] for emotion, cause in _PAIR.findall(line)]
        body += islice(filled, max(count - len(body), 0))
        if len(body) != count:
            raise fault(source, start, f"the document should have {count} clauses, but has {len(body)}. Fix the count.")
        clauses = [_clause_text(source, row, line, number) for number, (row, line) in enumerate(body, 1)]
        waiting = [Record.of(source, start, {"id": heading[1], "clauses": clauses, "pairs": pairs})]
    yield from waiting


def _clause_text(source: str, row: int, line: str, number: int) -> str:
    # The category and the keyword are gold annotation, and go no further than this.
    fields = line.split(",", 3)
    if len(fields) < 4 or fields[0].strip() != str(number):
        raise fault(source, row, f"{brief(line)} should be `{number},category,keyword,text`.")
    return fields[3]
