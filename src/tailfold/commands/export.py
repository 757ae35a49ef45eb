"""`tailfold export`: copy a model with its encoders."""

from argparse import Namespace

from tailfold.prediction.export import export_model


def run(options: Namespace) -> None:
    export_model(options.model, options.folder)
    print(f"{options.folder} now predicts with no network.")
