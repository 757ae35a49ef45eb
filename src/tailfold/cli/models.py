"""`tailfold predict`, `score` and `export`: the commands that take a saved model."""

import json
import sys
from argparse import Namespace

from tailfold.compute.files import json_line
from tailfold.errors import TailfoldError
from tailfold.prediction.model import Model
from tailfold.prediction.outputs import write_predictions


def predict(options: Namespace) -> None:
    output = options.output
    if output is None and options.submission:
        raise TailfoldError("--submission needs --output, such as predictions.tsv.")
    if output and output.exists() and options.file.exists() and output.samefile(options.file):
        raise TailfoldError(f"--output would replace the input, {output}. Name another file.")
    model = Model(options.model)
    predictions = model.stream(model.reader.records(options.file, options.columns or ()))
    if output:
        write_predictions(output, model, predictions, options.submission)
    else:
        sys.stdout.buffer.writelines(json_line(line).encode() for _, line in predictions)
        sys.stdout.flush()


def score(options: Namespace) -> None:
    """The file is read as the training data was, apart from the options given."""
    from tailfold.cli.inspect import given
    from tailfold.config.schema import READING_OPTIONS
    from tailfold.evaluate.scores import Scorer
    from tailfold.evaluate.terminal import table
    from tailfold.tasks import model_reader

    model = Model(options.model)
    settings = model.reader.settings.model_copy(update=given(options, READING_OPTIONS))
    reader = model_reader(settings, model.task, [features.view for features in model.manifest.features.values()])
    examples, records = reader.read(options.file, options.labels_file)
    if not examples:
        raise TailfoldError(f"{options.file.name} has no rows.")
    predicted = [line[model.task.answer_key] for _, line in model.stream(records)]
    scorer = Scorer(model.task, [example.gold for example in examples], predicted)
    scores, breakdown = scorer.rounded(), scorer.breakdown()
    if options.json:
        print(json.dumps({"rows": len(examples), **scores, "labels": breakdown}, indent=2, ensure_ascii=False))
        return
    print(table([["", *list(breakdown[0])[1:]], *(list(row.values()) for row in breakdown)]), end="\n\n")
    print(table([["rows", len(examples)], *([name, scores[name]] for name in model.task.headline)]))


def export(options: Namespace) -> None:
    from tailfold.prediction.saving import export_model

    export_model(options.model, options.folder)
    print(f"{options.folder} now predicts with no network.")
