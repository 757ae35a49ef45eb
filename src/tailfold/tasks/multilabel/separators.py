"""Tell what parts the labels in a cell, from all the cells of the label columns."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain

from tailfold.data.records import loose
from tailfold.errors import brief

_MARKS = "|\n;#,"
_RARE_IN_NAMES = "|\n"
_OPTION = "`label_separator` (--label-separator)"


def split(cell: str, separator: str) -> list[str]:
    if separator in ("auto", "none"):
        return [cell]
    return cell.split(None if separator == "space" else separator)


def known_parts(label: str, known: Collection[str]) -> list[str]:
    """The known labels that some mark joins into this one, if it is nothing else."""
    for mark in _MARKS:
        parts = [part for part in label.split(mark) if part.strip()] if mark in label else []
        if len(parts) > 1 and all(loose(part) in known for part in parts):
            return parts
    return []


def find_separator(cells: Mapping[str, int], known: set[str], fault: Callable[[str, str], Exception]) -> str:
    """`cells` counts the rows of each. It stays `auto` if no cell has a separator."""
    unknown = [cell for cell in cells if not known or loose(cell) not in known]
    holders = {
        mark: own for mark in _MARKS if (own := [cell for cell in unknown if mark in cell and _splits(cell, mark)])
    }
    if not holders:
        return _spaces({cell: cells[cell] for cell in unknown}, known, fault)
    marks = _best_marks(holders, unknown, known)
    if len(marks) != 1:
        mark = (marks or list(holders))[0]
        raise fault(holders[mark][0], _unclear(holders[mark][0], repr(mark)))
    pieces = {piece: cell for cell in reversed(unknown) for piece in cell.split(marks[0])}
    labels = known | set(map(loose, pieces))
    for piece, cell in pieces.items():
        if loose(piece) not in known and known_parts(piece, labels):
            raise fault(
                cell,
                f"{brief(cell)} seems to use another separator than {marks[0]!r}, which other rows use. Use one "
                f"throughout, or confirm it with {_OPTION}.",
            )
    return marks[0]


def _best_marks(holders: Mapping[str, list[str]], cells: list[str], known: set[str]) -> list[str]:
    """A separator shows itself when the pieces that it leaves turn up in other cells too, and are few."""
    commonest = max(holders, key=lambda mark: len(holders[mark]))
    if commonest in _RARE_IN_NAMES:
        return [commonest]
    sizes = {}
    for mark, own in holders.items():
        counts = _vocabulary(cells, mark) + Counter(known)
        pieces = (_pieces(cell, mark) for cell in own)
        if mark in _RARE_IN_NAMES or any(counts[piece] > 1 for cell in pieces if len(cell) > 1 for piece in cell):
            sizes[mark] = len(counts)
    return [mark for mark, size in sizes.items() if size == min(sizes.values())]


def _spaces(cells: Mapping[str, int], known: set[str], fault: Callable[[str, str], Exception]) -> str:
    """Most names with a space are one label, so spaces need more evidence than other marks."""
    spaced = [cell for cell in cells if len(cell.split()) > 1]
    alone, words = known | set(map(loose, cells)), _vocabulary(cells, "space")
    combined = [cell for cell in spaced if _pieces(cell, "space") <= alone]
    if len(combined) == len(spaced) > 1:
        return "space"
    # Classes recur, and most combinations of tags do not.
    single = [cell for cell in spaced if cells[cell] == 1 and any(words[word] > 1 for word in _pieces(cell, "space"))]
    many_combinations = len(spaced) >= 10 and (3 * len(words) < 2 * len(cells) or 3 * len(single) > sum(cells.values()))
    if many_combinations or (combined and 3 * len(combined) >= len(spaced)):
        cell = (combined or spaced)[0]
        raise fault(cell, _unclear(cell, "space"))
    return "auto"


def _unclear(cell: str, mark: str) -> str:
    return f"{brief(cell)} could be one label or several. Set {_OPTION} to {mark}, or to none."


def _pieces(cell: str, mark: str) -> set[str]:
    return set(filter(None, map(loose, split(cell, mark))))


def _vocabulary(cells: Iterable[str], mark: str) -> Counter[str]:
    return Counter(chain.from_iterable(_pieces(cell, mark) for cell in cells))


def _splits(cell: str, mark: str) -> bool:
    # The mark in "C#" or "C#, Java" ends a name.
    return mark != "#" or bool(re.search(r"#[^\s#,;|]", cell))
