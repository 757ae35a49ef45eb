"""fastText's lines, in which a word that starts with `__label__` is a label."""

import re
from collections.abc import Iterable, Iterator

from tailfold.data.records import Record

LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def fasttext_records(lines: Iterable[str], source: str, text_column: str) -> Iterator[Record]:
    for row, line in enumerate(lines, 1):
        if not line.isspace():
            yield Record.of(source, row, {text_column: LABEL.sub("", line), "labels": LABEL.findall(line)})
