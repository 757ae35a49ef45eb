"""Turn the command line's options into the settings by which files are read."""

from argparse import Namespace
from collections.abc import Mapping
from typing import Any

from tailfold.config.checking import check
from tailfold.config.schema import READING_OPTIONS, TASKS, Prepare
from tailfold.errors import TailfoldError


def given(options: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name, None)) is not None}


def reading_settings(options: Namespace, stored: Mapping[str, Any] | None = None) -> Prepare:
    """The options, over those that a model has `stored`."""
    reading = {**(stored or {}), **given(options, READING_OPTIONS)}
    section = TASKS[reading["task"]].prepare
    if unused := sorted(reading.keys() - section.model_fields.keys()):
        option = unused[0].replace("_", "-")
        raise TailfoldError(f"--task {reading['task']} reads `clauses` and `pairs`. Leave out --{option}.")
    return check(section, reading, "")
