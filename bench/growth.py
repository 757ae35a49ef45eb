"""Print each stage's time and peak memory as the data grows: more rows, more labels, a longer document.

    python bench/growth.py [--case valueeval]

The encoder is tiny and random, and the heads for pairs train for one epoch, so that tailfold's own work is what shows.
The case `500000-rows` has made-up short texts with 1,000 labels, and runs only when it is named.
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
from tailfold.compute.files import write_json_lines
from tailfold.data.dataset import Example
from tailfold.errors import TailfoldError, short_errors
from tailfold.pipeline.data_stages import load_dataset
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


def huge(examples: list[Example]) -> list[Example]:
    """Labels and words follow Zipf's law, and each of a row's labels adds one of its own three words."""
    random, rows = np.random.default_rng(0), 526_316  # a twentieth is for the test file

    def zipf(size: int, shape: tuple[int, int]) -> list[list[int]]:
        return random.choice(size, shape, p=(shares := 1 / np.arange(1, size + 1)) / shares.sum()).tolist()

    vocabulary = ["".join(word) for word in random.choice(list("abcdefghijklmnopqrstuvwxyz"), (50_000, 6))]
    made = []
    for row, (words, labels) in enumerate(zip(zipf(47_000, (rows, 8)), zipf(1000, (rows, 2)), strict=True)):
        words += [47_000 + 3 * label + row % 3 for label in labels]
        text = " ".join(vocabulary[word] for word in words)
        made.append(Example(str(row), {"premise": [text]}, [vocabulary[47_000 + 3 * n] for n in labels]))
    return made


CASES: dict[str, tuple[str, Grow]] = {
    "valueeval": ("valueeval", list),
    "valueeval-x10": ("valueeval", ten_times),
    "500-labels": ("valueeval", many_labels),
    "500000-rows": ("valueeval", huge),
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
        read = load_dataset(Paths(dataset))
    task, examples = read.task, read.examples
    text = "clauses" if task.pools_segments else "text"
    view = settings["encode"]["features"]["main"]["view"]
    rows = grow(examples)
    parts = (
        {"train": rows}
        if task.pools_segments
        else {"train": rows[: -len(rows) // 20], "test": rows[-len(rows) // 20 :]}
    )
    grown: dict[str, Any] = {
        **settings,
        "fetch": {part: f"data/{part}.jsonl" for part in parts},
        "prepare": {"task": task.name} | ({} if task.pools_segments else {"labels": "labels"}),
        "split": {"folds": 4} if task.pools_segments else {},
        "encode": {"features": {"main": {"encoder": str(encoder)}}},
        "train": {"epochs": 1, "width": 32} if task.pools_segments else {},
    }
    with scratch_project(dataset, grown):
        for part, own in parts.items():
            texts = (row.views[view] if task.pools_segments else row.views[view][0] for row in own)
            lines = ({text: each, task.answer_key: row.gold} for each, row in zip(texts, own, strict=True))
            write_json_lines(data := Path(f"data/{part}.jsonl"), lines)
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
    for name in parser.parse_args().case or [name for name in CASES if name != "500000-rows"]:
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
