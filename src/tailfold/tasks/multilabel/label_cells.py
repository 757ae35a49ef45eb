"""Read the cells that hold labels: 0/1 flags, and lists in the forms that tools export."""

import ast
import json
import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any

from tailfold.data.records import Record, as_text, loose
from tailfold.errors import brief

_FLAGS = dict.fromkeys(("1", "true", "yes", "y", "x"), True) | dict.fromkeys(("0", "false", "no", "n", ""), False)
_SEPARATORS = "|\n;#,"
_QUOTED = r"""(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")"""


def flag(cell: Any) -> bool | None:
    """None if the cell is not a yes or a no."""
    text = as_text(cell).lower()
    if text in _FLAGS:
        return _FLAGS[text]
    try:
        return {0.0: False, 1.0: True}.get(float(text.replace(",", ".")))
    except ValueError:
        return None


def label_lists(records: Sequence[Record], column: str, separator: str, known: Collection[str]) -> list[list[str]]:
    """Each record's labels. `known` labels are never split, and help to tell the separator."""
    cells = [_structured(record, record.require(column)) for record in records]
    whole = {loose(label) for label in known}
    if separator == "auto":
        plain = {cell: record for record, cell in zip(records, cells, strict=True) if isinstance(cell, str)}
        separator = _detect_separator({c: r for c, r in plain.items() if loose(c) not in whole}, whole)
    lists = []
    for cell in cells:
        if isinstance(cell, str):
            cell = [cell] if separator == "none" or loose(cell) in whole else cell.split(separator)
        lists.append([label for label in (" ".join(as_text(item).split()) for item in cell) if label])
    return lists


def _structured(record: Record, cell: Any) -> list[Any] | str:
    """A list, if the cell is or spells one; otherwise its text."""
    if isinstance(cell, str) and (text := cell.strip())[:1] + text[-1:] in ("[]", "()", "{}"):
        # NumPy prints a list with no commas, which Python would read as one joined string.
        if re.fullmatch(rf"\[\s*{_QUOTED}(?:\s+{_QUOTED})+\s*\]", text):
            text = f"[{','.join(re.findall(_QUOTED, text))}]"
        elif re.fullmatch(r"\[[\d\s]*\]", text):
            return text[1:-1].split()
        try:
            with warnings.catch_warnings(action="ignore"):
                parsed = ast.literal_eval(text)
            # Python also reads half a surrogate pair, and a number too long to print. No file takes those.
            json.dumps(parsed, ensure_ascii=False, default=list).encode()
            cell = parsed
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            if text[0] != "(":
                raise record.fault(f"{brief(text)} is not a readable list. Write it as ['a', 'b'].") from None
    if isinstance(cell, list | tuple | set) or cell == {}:
        items = sorted(cell, key=str) if isinstance(cell, set) else list(cell)
        if all(isinstance(item, str | int | float) for item in items):
            return items
    elif not isinstance(cell, dict):
        return as_text(cell)
    raise record.fault(f"{brief(cell)} is not a list of labels. Write it as ['a', 'b'].")


def _detect_separator(cells: dict[str, Record], known: set[str]) -> str:
    """A separator shows itself when the pieces that it leaves turn up in other cells too."""
    present = [mark for mark in _SEPARATORS if any(_splits(cell, mark) for cell in cells)]
    if not present or present[0] in "|\n":
        return present[0] if present else "none"
    vocabulary = {}
    for mark in present:
        pieces = [{loose(piece) for piece in cell.split(mark)} - {""} for cell in cells]
        counts = Counter([*known, *(piece for cell in pieces for piece in cell)])
        if any(counts[piece] > 1 for cell in pieces if len(cell) > 1 for piece in cell):
            vocabulary[mark] = len(counts)
    smallest = [mark for mark, size in vocabulary.items() if size == min(vocabulary.values())]
    if len(smallest) == 1:
        return smallest[0]
    mark = (smallest or present)[0]
    cell = next(cell for cell in cells if _splits(cell, mark))
    raise cells[cell].fault(
        f"{brief(cell)} could be one label or several. Set label_separator (--label-separator) to '{mark}', or to none."
    )


def _splits(cell: str, mark: str) -> bool:
    # The mark in "C#" or "C#, Java" ends a name.
    return bool(re.search(r"#[^\s#,;|]", cell)) if mark == "#" else mark in cell
