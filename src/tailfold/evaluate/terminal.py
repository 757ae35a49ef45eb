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


def score_table(dataset: str, scores: dict[str, Any], details: dict[str, Any]) -> str:
    """From scores.json, and the evaluate stage's metrics."""
    baseline, shown = scores.get("baseline", {}), details[list(details)[-1]]
    rows = [[name, value, scores.get(name), baseline.get(name)] for name, value in scores["validation"].items()]
    rows.append(
        ["calibration_error", details["validation"]["calibration_error"], scores.get("calibration_error"), None]
    )
    confused = [f"{own['gold']} as {own['predicted']} ({own['rows']})" for own in shown["confusions"][:3]]
    lines = [table([[dataset, "validation", "test", "baseline test"], *rows])]
    lines += [f"most often mistaken: {', '.join(confused)}"] * bool(confused)
    return "\n".join([*lines, *cautions(scores)])


def cautions(scores: dict[str, Any]) -> list[str]:
    """What a reader must know to trust the test scores."""
    name, found = next(iter(scores["validation"])), []
    if repeated := scores.get("test_rows_in_training"):
        others = scores.get("without_overlap")
        effect = f"Without them, {name} is {figure(others[name])}." if others else "That is all of them."
        found.append(f"Test rows that repeat a training row, or share its group: {repeated:,}. {effect}")
    if "baseline" in scores and (lead := scores["baseline"][name] - scores[name]) > 0:
        noise = "The report's intervals show whether that is noise."
        found.append(f"The baseline beats the model on test {name}, by {lead:.4f}. {noise}")
    return found
