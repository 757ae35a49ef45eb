"""Scores as plain text."""

from collections.abc import Sequence
from typing import Any


def table(rows: Sequence[Sequence[Any]]) -> str:
    """Text to the left and everything else to the right, under the first row's headings."""
    cells = [
        [f"{round(cell, 4):.3f}" if isinstance(cell, float) else "-" if cell is None else str(cell) for cell in row]
        for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in cells)
    return "\n".join("  ".join(line).rstrip() for line in lines)


def score_table(dataset: str, scores: dict[str, Any]) -> str:
    baseline = scores.get("baseline", {})
    rows = [[name, value, scores.get(name), baseline.get(name)] for name, value in scores["validation"].items()]
    return table([[dataset, "validation", "test", "baseline test"], *rows])
