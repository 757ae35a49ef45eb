"""Race tailfold against its peers on the same rows, cores and encoder, and print a Markdown table of the ratios.

    python bench/speed.py [--dataset goemotions] [--race predict]

It works in a temporary copy of the checkout. Only the `pipeline` race needs DVC and MLflow.
"""

import argparse
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import peers
import tailfold
from scratch import run, scratch_project, settings_of
from tailfold.compute.devices import KERNEL_CACHES
from tailfold.compute.files import read_json
from tailfold.config.schema import Ensemble, FeatureSet, LabelRecipe
from tailfold.encoders.pretrained import resolve
from tailfold.encoders.spec import Spec
from tailfold.encoders.trunk import Trunk
from tailfold.ensemble.thresholds import fit_thresholds
from tailfold.errors import short_errors
from tailfold.evaluate.scores import Scorer
from tailfold.members.neural.loop import fit
from tailfold.members.neural.network import Network
from tailfold.pipeline.data_stages import load_dataset, load_split
from tailfold.pipeline.project import DATASET_STAGES, Paths
from timing import Runners, race, report, seconds


class Races:
    """Run inside a scratch project."""

    def __init__(self, options: argparse.Namespace, view: str) -> None:
        self.options, self.view, self.paths = options, view, Paths(options.dataset)

    def pipeline(self) -> None:
        options = self.options
        cold = seconds(run, "dvc", "repro")
        measure = load_dataset(self.paths).task.headline[0]
        ours = f"cold start, test {measure} {read_json(self.paths.metrics('scores'))[measure]:.3f}"
        train, valid = self._rows("train"), self._rows("validate")
        trainer = peers.trainer_run(options.encoder, train, valid, options.trainer_epochs, options.trainer_steps)
        name, total = self._finish(f"Trainer, {options.trainer_epochs} epochs", trainer)
        report(ours, name, [cold], [total])
        setfit, setfit_total = self._finish("SetFit", peers.setfit_run(options.encoder, train, options.setfit_steps))
        report(ours, setfit, [cold], [setfit_total])
        folds = len(load_split(self.paths).folds)
        experiment = seconds(run, "dvc", "exp", "run", "-S", f"datasets.{options.dataset}.split.seed=1")
        report("one more experiment, with new folds", f"that Trainer run, times {folds}", [experiment], [folds * total])

    def finetune(self) -> None:
        self._run_stages("split")
        encoder, dataset = self.options.encoder, load_dataset(self.paths)
        whole = FeatureSet(encoder=encoder, layers=[-1], pooling=["first"], token_layer=None, trainable_layers="all")
        spec = resolve(whole, False, "auto", Path())
        recipe = LabelRecipe(head="linear", dropout=0.1, epochs=1, patience=None, batch_size=peers.BATCH_SIZE)

        def ours(rows: np.ndarray) -> float:
            own = dataset.take(rows).examples
            features = Trunk(spec).encode([example.views[self.view] for example in own])
            given = (Network(dataset.task, recipe, spec), recipe, features, np.arange(len(rows)), own)
            return seconds(fit, *given, lambda _: {}, lambda *_: None)

        others: Runners = {
            "the papers' loop": lambda rows: peers.papers_loop(encoder, self._rows(rows)),
            "Trainer": lambda rows: peers.trainer_epoch(encoder, self._rows(rows)),
        }
        race({"full fine-tuning": ours}, others, self.options.rounds, self._sample("train"))

    def predict(self) -> None:
        self._run_stages("ensemble")
        options, texts = self.options, self._rows(self._sample("test")).texts
        model = tailfold.load(self.paths.output("model"))
        trunk = Trunk(Spec(**model.manifest.model_dump()["features"]["main"]["spec"]))
        ours = {"encoding": lambda texts: trunk.encode([[text] for text in texts]), "prediction": model.predict}
        others = dict(peers.sentence_encoders(options.encoder, options.onnx or options.encoder))
        race(_each(seconds, ours), _each(seconds, others), options.rounds, texts)
        one = {"one text": lambda text: model.predict([text])}
        pipeline = {"transformers pipeline": peers.text_pipeline(options.encoder, len(model.task.columns))}
        race(_each(_median_seconds, one), _each(_median_seconds, pipeline), options.rounds, texts[:100], per_row=True)

    def _finish(self, name: str, trained: peers.Trained) -> tuple[str, float]:
        """The peer's name with its test score, and its whole time. Its thresholds are tuned as tailfold's are."""
        if trained.predict is None:
            return f"{name}, extrapolated", trained.seconds
        predict, valid, test = trained.predict, self._rows("validate"), self._rows("test")
        scores: list[np.ndarray] = []
        predicting = seconds(lambda: scores.extend(predict(rows.texts) for rows in (valid, test)))
        tested = load_dataset(self.paths).take(load_split(self.paths).rows(0, "test"))
        answers = tested.answers(scores[1] >= fit_thresholds(scores[0], valid.targets, Ensemble()))
        score = Scorer(tested.task, [row.gold for row in tested.examples], answers).score()[tested.task.headline[0]]
        return f"{name}, {score:.3f}", trained.seconds + predicting

    def _run_stages(self, last: str) -> None:
        for stage in DATASET_STAGES[: DATASET_STAGES.index(last) + 1]:
            if not self.paths.work(stage).exists():
                run(sys.executable, f"stages/{stage}.py", self.options.dataset)

    def _sample(self, role: str) -> np.ndarray:
        return np.random.default_rng(0).permutation(load_split(self.paths).rows(0, role))[: self.options.rows]

    def _rows(self, which: str | np.ndarray) -> peers.Rows:
        """Those positions, or those that have that role in the first fold."""
        rows = load_split(self.paths).rows(0, which) if isinstance(which, str) else which
        return peers.Rows.of(load_dataset(self.paths).take(rows), self.view)


def _each(timer: Callable[..., float], calls: dict[str, Any]) -> Runners:
    return {name: partial(timer, call) for name, call in calls.items()}


def _median_seconds(call: Callable[[str], object], texts: list[str]) -> float:
    return median(seconds(call, text) for text in texts)


def main() -> None:
    races = ["pipeline", "finetune", "predict"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--dataset", default="valueeval", choices=["valueeval", "goemotions", "arguments"])
    parser.add_argument("--race", action="append", choices=races, help="only this race; may repeat")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2", help="a name, or a full path")
    parser.add_argument("--onnx", help="a model with the encoder's ONNX files, if it has none itself")
    parser.add_argument("--rows", type=int, default=1280, help="for a round of fine-tuning or prediction")
    parser.add_argument("--max-rows", type=int, help="use only this many rows of each of the dataset's files")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--trainer-epochs", type=int, default=3)
    parser.add_argument("--trainer-steps", type=int, help="extrapolate Trainer's run from this many steps")
    parser.add_argument("--setfit-steps", type=int, help="extrapolate SetFit's run from this many steps")
    options = parser.parse_args()
    # Importing tailfold shrinks the process's kernel caches, which could slow the peers.
    for name in KERNEL_CACHES:
        del os.environ[name]
    settings = settings_of(options.dataset, options.encoder)
    settings["prepare"]["max_rows"] = options.max_rows
    print("| work | peer | tailfold | the peer | ratio | range |\n|---|---|---|---|---|---|", flush=True)
    with scratch_project(options.dataset, settings), redirect_stdout(sys.stderr):
        runner = Races(options, settings["encode"]["features"]["main"]["view"])
        for name in races:
            if name in (options.race or races):
                getattr(runner, name)()


if __name__ == "__main__":
    with short_errors():
        main()
