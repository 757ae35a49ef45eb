"""The examples that every stage passes on, whatever the task."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tailfold.files import write_json_lines

# What a text is to the encoder: a row's pieces, which it joins with its separator, or a document's clauses.
Segments = list[str]
# Label names, or 1-based [emotion, cause] pairs.
Answer = list[Any]


@dataclass
class Example:
    id: str
    views: dict[str, Segments]
    gold: Answer = field(default_factory=list)
    part: str = "train"  # the file that it came from: train, valid or test
    group: str | None = None
    fold: str | None = None  # a published fold's name


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    write_json_lines(path, map(vars, examples))


def read_examples(path: Path) -> list[Example]:
    with path.open("rb") as file:
        return [Example(**json.loads(line)) for line in file]


def text_keys(example: Example) -> list[tuple[str, str]]:
    """Each view's text without differences of case or spacing. Examples that share a key are duplicates."""
    texts = {view: " ".join(" ".join(parts).casefold().split()) for view, parts in example.views.items()}
    return [(view, text) for view, text in texts.items() if text]
