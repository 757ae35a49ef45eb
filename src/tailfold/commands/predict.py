"""`tailfold predict`: stream a file through a saved model."""

import sys
from argparse import Namespace

from tailfold.errors import TailfoldError
from tailfold.files import json_line
from tailfold.prediction.model import Model
from tailfold.prediction.outputs import write_predictions


def run(options: Namespace) -> None:
    output = options.output
    if output is None and options.submission:
        raise TailfoldError("--submission needs --output, such as predictions.tsv.")
    if output and output.exists() and options.file.exists() and output.samefile(options.file):
        raise TailfoldError(f"--output would replace the input, {output}. Name another file.")
    model = Model(options.model)
    predictions = model.stream(model.inputs.from_file(options.file, options.columns or ()))
    if output:
        write_predictions(output, model, predictions, options.submission)
    else:
        sys.stdout.buffer.writelines(json_line(line).encode() for _, line in predictions)
        sys.stdout.flush()
