"""The `tailfold` command's options. Each command's module is imported only when it runs, to start quickly."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from tailfold import __version__
from tailfold.errors import short_errors


def main(argv: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A terminal may lack a label's letters. JSON is UTF-8 everywhere.
        sys.stdout.reconfigure(encoding="utf-8" if getattr(options, "json", False) else None, errors="backslashreplace")
    with short_errors():
        module = "models" if "model" in options else options.command
        getattr(importlib.import_module(f"tailfold.cli.{module}"), options.command)(options)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("tailfold", description="Train text models where the labels that matter are rare.")
    parser.add_argument("--version", action="version", version=f"tailfold {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str, takes_model: bool = False) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary)
        if takes_model:
            added.add_argument("model", type=Path, help="a model's folder, such as outputs/NAME/model")
        return added

    inspect = command("inspect", "show what is read from a labelled file, before any training")
    inspect.add_argument("train", type=Path, metavar="file", help="the training file")
    inspect.add_argument("--json", action="store_true", help="print JSON")
    _dataset_options(inspect)

    init = command("init", "make a git and DVC project for a labelled file")
    init.add_argument("folder", type=Path, help="a new folder; the dataset takes its name")
    init.add_argument("--train", type=Path, required=True, metavar="FILE", help="the training file")
    init.add_argument("--encoder", help="a Hugging Face name, a folder, or none (default: by the text's language)")
    _dataset_options(init)

    predict = command("predict", "label new texts with a saved model", takes_model=True)
    predict.add_argument("file", type=Path, help="the texts, or - for standard input")
    predict.add_argument("--output", type=Path, metavar="FILE", help=".jsonl, .csv, .tsv, .parquet or .xlsx")
    predict.add_argument("--submission", action="store_true", help="write --output in ValueEval's format")
    predict.add_argument("--force", action="store_true", help="let --output replace a file that is not predictions")
    _layout_options(predict)

    score = command("score", "score a saved model on labelled data", takes_model=True)
    score.add_argument("file", type=Path, help="the labelled file")
    score.add_argument("--labels-file", type=Path, metavar="FILE", help="its labels, joined on id")
    score.add_argument("--json", action="store_true", help="print JSON")
    _label_options(score)

    export = command("export", "copy a model with its encoders, for use with no network", takes_model=True)
    export.add_argument("folder", type=Path, help="a new folder")

    compare = command("compare", "tell whether a change helped, between two experiments or git revisions")
    compare.add_argument("first", metavar="A", help="a DVC experiment, a git revision, or workspace")
    compare.add_argument("second", metavar="B", help="the one to compare with it")

    cache = command("cache", "show the size of this project's caches")
    cache.add_argument("--clear", action="store_true", help="remove what the workspace's results do not need")
    return parser


def _dataset_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--task", choices=["multilabel", "ecpe"], default="multilabel", help="ecpe finds emotion-cause pairs")
    add("--text", action="append", metavar="COLUMN", help="a text column; repeat for several (default: text)")
    _label_options(parser)
    add("--label-names", type=Path, metavar="FILE", help="for numbered labels: one name a line, from 0")
    add("--label-descriptions", type=Path, metavar="FILE", help="a table of `label` and `description`, or JSON")
    add("--id", metavar="COLUMN", help="the rows' ids (default: a column named id, or the row numbers)")
    add("--group", metavar="COLUMN", help="rows that share this column's value stay in one fold")
    add("--valid", type=Path, metavar="FILE", help="a validation file")
    add("--test", type=Path, metavar="FILE", help="a test file (default: test on each fold in turn)")
    for part in ("train", "valid", "test"):
        add(f"--{part}-labels", type=Path, metavar="FILE", help=f"the {part} file's labels, joined on id")


def _label_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--labels", action="append", metavar="COLUMN", help="a label column; may repeat (default: the 0/1 columns)")
    forms = ["flags", "list", "multi_hot"]
    add("--label-form", action="append", choices=forms, help="one for all, or one for each column (default: detected)")
    add("--label-separator", metavar="MARK", help="the separator between labels, space, or none (default: detected)")
    add("--label-threshold", type=float, metavar="SHARE", help="for fractions: the least that counts as yes")
    add("--blank-labels", choices=["no_label", "unlabelled"], help="what blank label cells mean (default: detected)")
    add("--missing-values", type=_names, metavar="A,B", help="label cells that are blank (default: NA, null, ...)")
    add("--repeated-texts", choices=["merge", "keep"], help="merge reads a file with a row for each text and label")
    _layout_options(parser)


def _layout_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--columns", type=_names, metavar="A,B,C", help="every column's name, for a file with no header")
    add("--delimiter", type=_mark, metavar="MARK", help="the mark between columns, or tab (default: detected)")
    add("--encoding", metavar="NAME", help="of text files, such as cp1252 (default: utf-8, or the model's)")


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def _mark(text: str) -> str:
    return "\t" if text in ("tab", "\\t") else text
