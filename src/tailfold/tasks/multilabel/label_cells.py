"""Read one cell that holds labels: a 0/1 flag, a list, a multi-hot vector or an object of scores."""

import ast
import csv
import json
import re
import warnings
from functools import lru_cache
from typing import Any

from tailfold.data.formats.exports import label_studio_choices
from tailfold.data.records import as_text
from tailfold.errors import brief

UNSCORED = -1
_WORDS = dict.fromkeys(("true", "yes", "y", "x"), 1.0) | dict.fromkeys(("false", "no", "n"), 0.0)
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""


class CellError(Exception):
    """What is wrong with a cell. Its column adds the file and the row."""


def score(cell: Any) -> float | None:
    """1 for yes, 0 for no, the fraction between them, or UNSCORED. None for anything else."""
    text = as_text(cell).lower()
    try:
        number = _WORDS[text] if text in _WORDS else float(text.replace(",", "."))
    except ValueError:
        return None
    return number if 0 <= number <= 1 or number == UNSCORED else None


_item_score = lru_cache(maxsize=4096)(score)


def is_unscored(cell: Any) -> bool:
    """-1, or a list of nothing else."""
    return "-1" in (text := str(cell)) and bool(re.fullmatch(r"[\[\s]*(-1(\.0*)?[,\s\]]*)+", text))


def is_yes(cell: Any, threshold: float | None) -> bool:
    number = _item_score(cell) if isinstance(cell, str | int | float) else None
    if number is None or number == UNSCORED:
        raise CellError(
            f"holds {brief(cell)}. Write 0 or 1. If it is not a 0/1 column, name the label columns with `labels` "
            "(--labels); for classes, set `label_form` (--label-form) to list."
        )
    if number in (0, 1):
        return number == 1
    if threshold is None:
        raise CellError(
            f"holds the fraction {brief(cell)}. Set `label_threshold` (--label-threshold) to the least that "
            "counts as yes, such as 0.5."
        )
    return number >= threshold


def vector(cell: Any) -> list[Any] | None:
    """The cell's entries, if they are two or more numbers from 0 to 1."""
    entries = parsed(cell)
    if isinstance(entries, str):
        entries = re.split(r"\s*[,;|]\s*|\s+", entries)
        if len(entries) < 3:  # "1,0" is also a number with a decimal comma
            return None
    try:
        return entries if isinstance(entries, list) and len(entries) > 1 and all(map(_is_entry, set(entries))) else None
    except TypeError:
        return None


def _is_entry(entry: Any) -> bool:
    return as_text(entry).lower() not in ("x", "y", "n", "yes", "no") and _item_score(entry) not in (None, UNSCORED)


def chosen(value: Any, threshold: float | None) -> list[str]:
    """The labels in a parsed list, or those that an object marks as yes."""
    if isinstance(value, dict):
        if (choices := label_studio_choices(value)) is not None:
            return chosen(choices, threshold)
        if value.keys() == {"label", "score"}:
            value = {as_text(value["label"]): value["score"]}
        return [as_text(label) for label, own in value.items() if own is not None and is_yes(own, threshold)]
    labels = []
    for item in value:
        if isinstance(item, list | tuple) and len(item) == 2 and isinstance(item[1], int | float):
            item = {as_text(item[0]): item[1]}  # as a Parquet map comes
        if not isinstance(item, str | int | float | dict | None):
            raise CellError(f"holds {brief(value)}, which is not a list of labels. Write it as ['a', 'b'].")
        labels += chosen(item, threshold) if isinstance(item, dict) else [as_text(item)]
    return labels


def is_bracketed(text: str) -> bool:
    return text[:1] + text[-1:] in ("[]", "()", "{}")


def parsed(cell: Any) -> list[Any] | dict[Any, Any] | str:
    """A list or an object, if the cell is or spells one; otherwise its text."""
    if not is_bracketed(text := as_text(cell)):
        return [] if text == "set()" else text
    # NumPy prints a list with no commas, which Python would read as one joined string.
    if re.fullmatch(rf"\[\s*{_QUOTED}(?:\s+{_QUOTED})+\s*\]", text):
        text = f"[{','.join(re.findall(_QUOTED, text))}]"
    elif re.fullmatch(r"\[(?:[\d\s.]|True|False)*\]", text):
        return [re.sub(r"\.0*$", "", item) for item in text[1:-1].split()]
    try:
        value = _literal(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text if text[0] == "(" else _unquoted(text)
    try:
        if "\\" in text or "0x" in text:  # no file takes half a surrogate pair, or a number too long to print
            json.dumps(value, ensure_ascii=False, default=list).encode()
    except (ValueError, TypeError):
        raise _unreadable(text) from None
    if isinstance(value, set | tuple):
        return sorted(value, key=str)
    return value if isinstance(value, list | dict) else as_text(value)


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)


def _unquoted(text: str) -> list[str]:
    """[a, b], as Java prints a list, or {a,"b c"}, as PostgreSQL does."""
    inner = " ".join(text[1:-1].split())
    delimiter = next((mark for mark in ",|;" if mark in inner), ",")
    try:
        items = next(csv.reader([inner], delimiter=delimiter, skipinitialspace=True, strict=True), [])
    except csv.Error:
        raise _unreadable(text) from None
    if any(re.search(r"""[][{}"]|^'|'\)?$|: *[\d.]+$|^\.\.\.$| \.\.\. """, item.strip()) for item in items):
        raise _unreadable(text)
    return items


def _unreadable(text: str) -> CellError:
    return CellError(f"holds {brief(text)}, which is not a readable list. Write it as ['a', 'b'].")
