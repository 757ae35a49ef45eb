"""`tailfold score`: score a saved model on labelled data, read as its training data was."""

import json
from argparse import Namespace

from tailfold.commands.dataset import given
from tailfold.errors import TailfoldError
from tailfold.prediction.model import Model
from tailfold.reading.documents import read_documents
from tailfold.reading.rows import RowReader
from tailfold.report.terminal import table
from tailfold.scoring.answers import Answers
from tailfold.settings.sections import PrepareRows


def run(options: Namespace) -> None:
    model = Model(options.model)
    task, settings = model.task, model.manifest.reading
    if isinstance(settings, PrepareRows):
        assert model.inputs.views
        settings = settings.model_copy(update=given(options, "labels", "label_separator", "columns"))
        reader = RowReader(settings, model.inputs.views, model.manifest.label_names, task.columns)
        examples, records = reader.read(options.file, options.labels_file)
    else:
        examples, records = read_documents(options.file, settings)
    if not examples:
        raise TailfoldError(f"{options.file.name} has no rows.")
    gold = [example.gold for example in examples]
    predicted = [line[task.answer_key] for _, line in model.stream(records)]
    answers = Answers(task, gold, predicted)
    scores, breakdown = answers.rounded(), answers.breakdown()
    if options.json:
        print(json.dumps({"rows": len(examples), **scores, "labels": breakdown}, indent=2, ensure_ascii=False))
        return
    print(table([["", *list(breakdown[0])[1:]], *(list(row.values()) for row in breakdown)]), end="\n\n")
    print(table([["rows", len(examples)], *([name, scores[name]] for name in task.headline)]))
