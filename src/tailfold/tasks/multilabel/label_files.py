"""Read the files that say what the labels are: names for numbered labels, and descriptions."""

import json
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from tailfold.data.limits import LABELS, check_labelled_file, check_text
from tailfold.data.records import InMemory, Record, Source, as_text, loose, open_text
from tailfold.data.tables import Expected, read_table
from tailfold.errors import TailfoldError, brief

_COLUMNS = ("label", "description")


def plain_label(label: str) -> str:
    return loose(label).removesuffix(".")


def read_names(path: Source) -> list[str]:
    if isinstance(path, InMemory):
        return list(map(str, path.rows))
    with open_text(path) as file:
        names = [" ".join(line.split()) for line in "".join(file).rstrip().split("\n")]
    if "" in names:
        raise Record(path.name, names.index("") + 1, {}).fault("the line is empty. Put one label on each line.")
    return names


def read_descriptions(source: Source, known: Collection[str]) -> dict[str, str]:
    """From a table of labels and descriptions, or one JSON object. `known` holds the data's plain labels."""
    check_labelled_file(source)
    found: dict[str, tuple[str, str]] = {}
    for record in _description_records(source, known):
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


def _description_records(source: Source, known: Collection[str]) -> Iterator[Record]:
    content = source.rows if isinstance(source, InMemory) else None
    if not isinstance(source, InMemory) and source.suffix.lower() == ".json":
        with open_text(source) as lines:
            try:
                content = json.loads("".join(lines))
            except (ValueError, RecursionError) as error:
                raise TailfoldError(f"{source.name} is not valid JSON ({error}). Write it as one object.") from None
    if content is not None:
        rows = (
            [dict(zip(_COLUMNS, item, strict=True)) for item in content.items()]
            if isinstance(content, Mapping)
            else content
        )
        yield from InMemory(source.name, rows).records()
        return
    for record in read_table(source, Expected(_COLUMNS, _COLUMNS)):
        # With no header to go by, one that has other names would pass for a label with no rows.
        if record.row == 1 and plain_label(record.text("label")) not in known:
            raise record.fault(
                "this is neither a known label nor the header. Name the columns `label` and `description`."
            )
        yield record


def _phrases(value: Any) -> Iterator[str]:
    """A description may be a list of phrases, or finer labels with theirs."""
    if isinstance(value, Mapping | list | tuple):
        for item in value.items() if isinstance(value, Mapping) else value:
            yield from _phrases(item)
    elif text := as_text(value):
        yield text
