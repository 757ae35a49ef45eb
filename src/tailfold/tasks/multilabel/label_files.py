"""Read the files that say what the labels are: names for numbered labels, and descriptions."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any

from tailfold.data.formats.header import Expected
from tailfold.data.formats.json_rows import json_document
from tailfold.data.formats.text import format_suffix, open_text
from tailfold.data.limits import LABELS, check_labelled_file, check_text
from tailfold.data.records import InMemory, Record, Source, as_text, fault, loose
from tailfold.data.tables import read_table
from tailfold.errors import TailfoldError, brief

_COLUMNS = ("label", "description")


def plain_label(label: str) -> str:
    return loose(label).removesuffix(".")


def read_names(source: Source, encoding: str) -> list[str]:
    """What the numbers from 0 stand for: a list of names, or the names with their numbers."""
    if isinstance(source, InMemory):
        names = source.rows
    else:
        with open_text(source, encoding) as lines:
            is_json = format_suffix(source) == ".json"
            names = json_document(lines, source.name) if is_json else _name_lines(lines, source.name)
    if isinstance(names, Mapping):  # id2label or label2id, as in Hugging Face's models
        is_inverse = all(isinstance(number, int) for number in names.values())
        numbered = {str(value if is_inverse else key): key if is_inverse else value for key, value in names.items()}
        names = [numbered.get(str(number)) for number in range(len(names))]
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TailfoldError(f"{source.name} holds {brief(names)}. Give a list of the labels' names.")
    names = [" ".join(as_text(name).split()) for name in names]
    if "" in names:
        raise TailfoldError(f"{source.name} has no name for {names.index('')}. Number the labels from 0, with no gap.")
    return names


def _name_lines(lines: Iterable[str], source: str) -> list[str] | dict[str, str]:
    names = [line.strip() for line in "".join(islice(lines, 2 * LABELS)).rstrip().split("\n")]
    # Either of these would shift every later name by one.
    if "" in names:
        raise fault(source, names.index("") + 1, "the line is empty. Put one label on each line.")
    if re.fullmatch(r"((id|index)?[,;\t] *)?label(s|[ _]names?)?|(id|index)[,;\t] *name", names[0], re.IGNORECASE):
        raise fault(source, 1, f"{brief(names[0])} looks like a header. Remove it: the first line names label 0.")
    numbered = [(match[1], match[2]) for name in names if (match := re.fullmatch(r"(\d+)(?:[,;\t] *|: +)(\D.*)", name))]
    return dict(numbered) if len(numbered) == len(names) else names


def read_descriptions(source: Source, known: Collection[str], encoding: str) -> dict[str, str]:
    """From a table of labels and descriptions, or one JSON object. `known` holds the data's plain labels."""
    check_labelled_file(source)
    found: dict[str, tuple[str, str]] = {}
    for record in _description_records(source, known, encoding):
        label, text = " ".join(record.text("label").split()), " ".join(_phrases(record.require("description")))
        check_text(record, [text])
        if not label or plain_label(label) in found:
            raise record.fault(f"the label {brief(label)} is empty or repeated. Give each label one row.")
        if len(found) >= LABELS:
            raise record.fault(f"the limit is {LABELS:,} labels. Check that this file holds descriptions.")
        found[plain_label(label)] = label, text
    if found.keys().isdisjoint(known):
        raise TailfoldError(f"{source.name} describes none of the data's labels. Spell them as the data does.")
    return {label: text for label, text in found.values() if text}


def _description_records(source: Source, known: Collection[str], encoding: str) -> Iterable[Record]:
    if isinstance(source, InMemory):
        return _given_records(source.name, source.rows)
    if format_suffix(source) == ".json":
        with open_text(source, encoding) as lines:
            return _given_records(source.name, json_document(lines, source.name))
    records = read_table(source, Expected(_COLUMNS, _COLUMNS, encoding=encoding))
    for first in records:
        # A header with other names would pass for a label that has no rows.
        if not first.header.is_in_file and plain_label(first.text("label")) not in known:
            raise first.fault(
                "this is neither a known label nor the header. Name the columns `label` and `description`."
            )
        return chain([first], records)
    return []


def _given_records(source: str, content: Any) -> Iterator[Record]:
    if isinstance(content, str) or not isinstance(content, Iterable):
        raise TailfoldError(f"{source} holds {brief(content)}. Write one object, with a description for each label.")
    if isinstance(content, Mapping):
        content = [dict(zip(_COLUMNS, item, strict=True)) for item in content.items()]
    return InMemory(source, content).records()


def _phrases(value: Any) -> Iterator[str]:
    """A description may be a list of phrases, or finer labels with theirs."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _phrases(item)
    elif text := as_text(value):
        yield text
