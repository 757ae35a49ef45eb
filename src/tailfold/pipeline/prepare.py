"""Read and check the files, and build each example's views."""

import sys

from tailfold.examples import write_examples
from tailfold.files import read_json, write_json
from tailfold.pipeline.stage import Paths
from tailfold.reading.dataset import read_corpus, summarize
from tailfold.settings.sections import PrepareDocuments, PrepareRows
from tailfold.tasks import dump_task


def run(paths: Paths, settings: PrepareRows | PrepareDocuments) -> None:
    fetched, folder = paths.work("fetch"), paths.work("prepare")
    files = {role: fetched / name for role, name in read_json(fetched / "files.json").items()}
    corpus = read_corpus(settings, files, [path for role, path in files.items() if role.startswith("fold")])
    if unseen := corpus.notes.get("labels_only_in_test"):
        print(f"Only the test file has {unseen}: these cannot be learnt, and count as misses.", file=sys.stderr)
    write_json(folder / "task.json", dump_task(corpus.task))
    write_json(folder / "reading.json", {"settings": settings.model_dump(), "label_names": corpus.label_names})
    write_examples(folder / "examples.jsonl", corpus.examples)
    paths.write_metrics("prepare", summarize(corpus))
