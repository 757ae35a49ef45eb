"""`tailfold predict`, `score` and `export`: the commands that take a saved model."""

import json
import sys
from argparse import Namespace

from tailfold.cli.options import reading_settings
from tailfold.compute.files import json_line
from tailfold.data.formats.text import STANDARD_INPUT
from tailfold.data.reading import Reader, read_labelled
from tailfold.errors import TailfoldError
from tailfold.prediction.model import Model
from tailfold.prediction.outputs import check_replaceable, write_predictions
from tailfold.tasks import model_reader


def predict(options: Namespace) -> None:
    output = options.output
    if output is None and options.submission:
        raise TailfoldError("--submission needs --output, such as predictions.tsv.")
    if output and output.exists() and options.file.exists() and output.samefile(options.file):
        raise TailfoldError(f"--output would replace the input, {output}. Name another file.")
    if output and not options.force:
        check_replaceable(output)
    model = Model(options.model)
    columns = vars(options).pop("columns") or ()
    predictions = model.stream(_reader(model, options).records(options.file, columns))
    if output:
        write_predictions(output, model, predictions, options.submission)
    else:
        sys.stdout.buffer.writelines(json_line(line).encode() for _, line in predictions)
        sys.stdout.flush()


def score(options: Namespace) -> None:
    from tailfold.evaluate.scores import Scorer
    from tailfold.evaluate.terminal import table

    model = Model(options.model)
    examples, counts = read_labelled(_reader(model, options), options.file, options.labels_file)
    scorer = Scorer(model.task, [example.gold for example in examples], model.answers(examples))
    scores, breakdown = scorer.rounded(), scorer.breakdown()
    if options.json:
        print(
            json.dumps({"rows": len(examples), **counts, **scores, "labels": breakdown}, indent=2, ensure_ascii=False)
        )
        return
    print(table([["", *list(breakdown[0])[1:]], *(list(row.values()) for row in breakdown)]), end="\n\n")
    print(table([["rows", len(examples)], *([name, scores[name]] for name in model.task.headline)]))


def _reader(model: Model, options: Namespace) -> Reader:
    """A file is read as the training data was, apart from the options given."""
    stored = model.reader.settings.model_dump()
    if getattr(options, "labels", None):  # what was settled was about other columns
        stored = {key: stored[key] for key in stored.keys() - {"label_form", "label_separator", "blank_labels"}}
    if options.file == STANDARD_INPUT:
        del stored["encoding"]
    elif stored["encoding"] != "utf-8" and not options.encoding:
        print(f"Text files are read as {stored['encoding']}, as in training. --encoding changes it.", file=sys.stderr)
    views = [features.view for features in model.manifest.features.values()]
    return model_reader(reading_settings(options, stored), model.task, views)


def export(options: Namespace) -> None:
    from tailfold.prediction.saving import export_model

    export_model(options.model, options.folder)
    print(f"{options.folder} now predicts with no network.")
