"""The dataset that the options of `inspect` and `init` describe."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from tailfold.errors import TailfoldError
from tailfold.reading.dataset import PARTS, Corpus, read_corpus
from tailfold.settings.params import check
from tailfold.settings.sections import PREPARES


def given(options: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def given_files(options: Namespace) -> dict[str, Path]:
    return given(options, *PARTS, *(f"{part}_labels" for part in PARTS), "label_names")


def given_reading(options: Namespace) -> dict[str, Any]:
    return given(options, "task", "text", "labels", "label_separator", "columns", "id", "group")


def read_given(options: Namespace) -> Corpus:
    reading = given_reading(options)
    if unused := sorted(reading.keys() - PREPARES[options.task].model_fields.keys()):
        raise TailfoldError(f"--task {options.task} reads `clauses` and `pairs`. Leave out --{unused[0]}.")
    return read_corpus(check(PREPARES[options.task], reading, ""), given_files(options))
