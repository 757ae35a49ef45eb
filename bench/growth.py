"""Print each stage's time and peak memory as the data grows: ten times the rows, 500 labels, a 1,000-clause document.

    python bench/growth.py [--case valueeval]

The encoder is tiny and random, and heads train for one epoch, so that tailfold's own work is what shows.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from scratch import run, scratch_project, settings_of
from tailfold.errors import TailfoldError, short_errors
from tailfold.data.dataset import Example
from tailfold.compute.files import write_json_lines
from tailfold.pipeline.project import DATASET_STAGES, Paths

Grow = Callable[[list[Example]], list[Example]]


def ten_times(examples: list[Example]) -> list[Example]:
    """Each copy's number leads its text, or the copies would be encoded once and fall into one fold."""
    return [
        replace(example, views={view: [f"{copy} {first}", *rest] for view, (first, *rest) in example.views.items()})
        for copy in range(10)
        for example in examples
    ]


def many_labels(examples: list[Example]) -> list[Example]:
    """Each of ValueEval's 20 labels becomes 25."""
    random = np.random.default_rng(0)
    return [replace(row, gold=[f"{label} {random.integers(25)}" for label in row.gold]) for row in examples]


def long_document(examples: list[Example]) -> list[Example]:
    clauses = [clause for example in examples for clause in example.views["text"]]
    return [*examples, replace(examples[0], views={"text": clauses[:1000]})]


CASES: dict[str, tuple[str, Grow]] = {
    "valueeval": ("valueeval", list),
    "valueeval-x10": ("valueeval", ten_times),
    "500-labels": ("valueeval", many_labels),
    "ecpe": ("ecpe", list),
    "ecpe-x10": ("ecpe", ten_times),
    "1000-clauses": ("ecpe", long_document),
}
_TOKENIZERS = {"valueeval": "sentence-transformers/all-MiniLM-L6-v2", "ecpe": "google-bert/bert-base-chinese"}


def measure_case(dataset: str, grow: Grow, encoder: Path) -> list[str]:
    settings = settings_of(dataset, str(encoder))
    with scratch_project(dataset, settings):
        for stage in ("fetch", "prepare"):
            run(sys.executable, f"stages/{stage}.py", dataset)
        task, examples = Paths(dataset).prepared()
    text, data = "clauses" if task.pools_segments else "text", Path("data/grown.jsonl")
    view = settings["encode"]["features"]["main"]["view"]
    texts = [(row.views[view] if task.pools_segments else row.views[view][0], row.gold) for row in grow(examples)]
    grown: dict[str, Any] = {
        **settings,
        "fetch": {"train": str(data)},
        "prepare": {"task": task.name} | ({} if task.pools_segments else {"labels": "labels"}),
        "split": {"folds": 4},
        "encode": {"features": {"main": {"encoder": str(encoder)}}},
        "train": {"epochs": 1, "width": 32},
    }
    with scratch_project(dataset, grown):
        write_json_lines(data, ({text: own, task.answer_key: gold} for own, gold in texts))
        commands = [[sys.executable, f"stages/{stage}.py", dataset] for stage in DATASET_STAGES]
        model = str(Paths(dataset).output("model"))
        predict = ["tailfold", "predict", model, str(data), "--output", "predicted.jsonl"]
        return [_cost(command) for command in (*commands, [sys.executable, "stages/publish.py"], predict)]


def _cost(command: list[str]) -> str:
    """Its seconds, and the megabytes of its largest process."""
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=sys.stderr).pid, 0)
    if status:
        raise TailfoldError(f"`{' '.join(command)}` failed.")
    return f"{time.perf_counter() - start:.1f} s, {usage.ru_maxrss / (1e6 if sys.platform == 'darwin' else 1e3):.0f} MB"


def _save_tiny_encoder(folder: Path, tokenizer_name: str) -> Path:
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_name)
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 1, "intermediate_size": 32}
    transformers.BertModel(transformers.BertConfig(vocab_size=len(tokenizer), **sizes)).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--case", action="append", choices=CASES, help="only this case; may repeat")
    columns = {}
    for name in parser.parse_args().case or CASES:
        dataset, grow = CASES[name]
        with TemporaryDirectory() as folder:
            # In another process, because a stage's peak memory is counted from this one's size.
            with ProcessPoolExecutor(1) as apart:
                encoder = apart.submit(_save_tiny_encoder, Path(folder, "encoder"), _TOKENIZERS[dataset]).result()
            columns[name] = measure_case(dataset, grow, encoder)
    print(f"| stage | {' | '.join(columns)} |\n{'|---' * (len(columns) + 1)}|")
    for cells in zip([*DATASET_STAGES, "publish", "predict"], *columns.values(), strict=True):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    with short_errors():
        main()
