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
    return "\n".join(filter(None, [*lines, baseline_warning(scores)]))


def baseline_warning(scores: dict[str, Any]) -> str:
    name = next(iter(scores["validation"]))
    if "baseline" not in scores or scores["baseline"][name] <= scores[name]:
        return ""
    return (
        f"The baseline beats the model on test {name}, by {scores['baseline'][name] - scores[name]:.4f}. "
        "The report's intervals show whether that is noise."
    )
