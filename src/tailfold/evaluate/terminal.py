"""Scores as plain text."""

from collections.abc import Sequence
from typing import Any

from tabulate import tabulate


def figure(value: Any) -> str:
    """A score has the digits that it has when read back from a metrics file."""
    return f"{round(value, 4):.3f}" if isinstance(value, float) else "-" if value is None else str(value)


def table(rows: Sequence[Sequence[Any]]) -> str:
    """The first column to the left, and the others to the right."""
    cells = [list(map(figure, row)) for row in rows]
    return tabulate(cells, tablefmt="plain", disable_numparse=True, colglobalalign="right", colalign=["left"])


def score_table(dataset: str, scores: dict[str, Any]) -> str:
    baseline = scores.get("baseline", {})
    rows = [[name, value, scores.get(name), baseline.get(name)] for name, value in scores["validation"].items()]
    return table([[dataset, "validation", "test", "baseline test"], *rows])
