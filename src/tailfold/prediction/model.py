"""A trained model, ready to predict. It imports neither DVC nor MLflow."""

import os
import shutil
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import compress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any

import numpy as np
import safetensors.numpy

from tailfold.compute.files import atomic
from tailfold.config.schema import TASKS, Recipe
from tailfold.data.dataset import Answer, Dataset, Example
from tailfold.data.reading import Reader
from tailfold.data.records import InMemory, Record
from tailfold.data.task import Task
from tailfold.encoders.spec import Spec
from tailfold.ensemble.calibration import Calibration
from tailfold.ensemble.vote import CalibratedVote, ModelScores, Vote, WeightedVote
from tailfold.errors import TailfoldError
from tailfold.members.fitting import make_member
from tailfold.prediction.confinement import check_encoder
from tailfold.prediction.format import Manifest, StoredFeatures, checked_path, damaged, read_manifest
from tailfold.tasks import load_task, model_reader

# Input is taken in chunks of about this many characters or rows, which bounds the memory.
_CHUNK_CHARACTERS, _CHUNK_ROWS = 250_000, 4096


class Model:
    # What `tailfold.fit` found. A model that was loaded from a folder has neither.
    scores: dict[str, Any] | None = None
    report: str | None = None

    def __init__(self, folder: str | os.PathLike[str] | TemporaryDirectory[str]) -> None:
        """A temporary folder lasts as long as the model."""
        self._owned = folder
        self.folder = folder = Path(folder.name if isinstance(folder, TemporaryDirectory) else folder).absolute()
        self.manifest = manifest = read_manifest(folder)
        self.task, self.reader = task_and_reader(manifest)
        schema = TASKS[self.task.name]
        specs = {name: located_spec(features, folder) for name, features in manifest.features.items()}
        self._members, weights = {}, []
        for name, stored in manifest.members.items():
            recipe = schema.neural(**stored.network.model_dump()) if stored.network else Recipe(kind=stored.kind)
            member = make_member(self.task, recipe, manifest.features[stored.features].view, specs[stored.features])
            models = [model for model in manifest.models if model.member == name]
            paths = [checked_path(folder, model) for model in models]
            try:
                self._members[name] = member.load([partial(safetensors.numpy.load_file, path) for path in paths])
            except (ValueError, KeyError, TypeError, RuntimeError, safetensors.SafetensorError) as error:
                raise damaged(paths[0].parent) from error
            weights += [model.weights for model in models]
        self._vote = _load_vote(manifest, folder, np.array(weights))
        self._trunks = {name: _load_trunk(spec) for name, spec in specs.items() if spec}
        self._lock = Lock()  # a server's threads share the model, and a pass through it holds state

    def predict(self, texts: Any) -> list[Answer]:
        """For each text, its label names, or its 1-based [emotion, cause] pairs."""
        return [line[self.task.answer_key] for line in self.annotate(texts)]

    def predict_proba(self, texts: Any) -> Any:
        """A DataFrame with a column for each label; for pairs, each text's [emotion, cause, score] lists."""
        scores = [line["scores"] for line in self.annotate(texts)]
        return self.task.probabilities(scores, texts)

    def annotate(self, texts: Any) -> list[dict[str, Any]]:
        """For each text, what `tailfold predict` prints: id, answer and scores, and for pairs the clauses."""
        if isinstance(texts, os.PathLike):
            return [line for _, line in self.stream(self.reader.records(Path(texts)))]
        return [line for _, line in self.stream(InMemory("the input", texts).records(self.reader.cells))]

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the model to a new or empty folder."""
        target = Path(folder)
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise TailfoldError(f"{target} already exists and is not empty. Name a new folder.")
        for path in self._files():  # model.json comes last, so a part of a model never passes for one
            with atomic(target / path.relative_to(self.folder)) as scratch:
                shutil.copyfile(path, scratch)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write the HTML report of the `tailfold.fit` that made this model. It quotes rows of the data."""
        if self.report is None:
            raise TailfoldError("Only a model that `tailfold.fit` has just returned has a report.")
        Path(path).write_text(self.report, encoding="utf-8")

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's files, so a worker needs no shared disk."""
        files = {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in self._files()}
        return _from_files, (files,), {"scores": self.scores}

    def _files(self) -> list[Path]:
        if read_manifest(self.folder) != self.manifest:
            raise TailfoldError(f"{self.folder} has changed since it was loaded. Load it again.")
        encoders = {self.folder / own.folder for own in self.manifest.features.values() if own.folder}
        weights = [self.folder / stored.file for stored in self.manifest.files]
        return [*weights, *(path for own in encoders for path in own.iterdir()), self.folder / "model.json"]

    def stream(self, records: Iterable[Record]) -> Iterator[tuple[Record, dict[str, Any]]]:
        read = ((record, *self.reader.example(record, n)) for n, record in enumerate(records, 1))
        for chunk in _chunks(read):
            lines = self._lines([example for _, example, _ in chunk])
            yield from ((record, line | shown) for (record, _, shown), line in zip(chunk, lines, strict=True))

    def answers(self, examples: Iterable[Example]) -> list[Answer]:
        """For examples that the model's reader has already made."""
        chunks = ([example for _, example, _ in chunk] for chunk in _chunks((None, own, None) for own in examples))
        return [line[self.task.answer_key] for chunk in chunks for line in self._lines(chunk)]

    def _lines(self, examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
        filled = [not example.is_empty for example in examples]
        rows = Dataset(self.task, list(compress(examples, filled)))
        lines = self._decide(rows) if rows.examples else iter(())
        for example, has_text in zip(examples, filled, strict=True):
            yield next(lines) if has_text else self._empty_line(example)

    def _empty_line(self, example: Example) -> dict[str, Any]:
        scores = np.zeros((self.task.unit_count(example), len(self.task.columns)))
        return Dataset(self.task, [example]).line(0, [], scores)

    def _decide(self, rows: Dataset) -> Iterator[dict[str, Any]]:
        manifest, units = self.manifest, np.arange(rows.layout.total)
        with self._lock:
            features = {
                name: trunk.encode(rows.texts(manifest.features[name].view)) for name, trunk in self._trunks.items()
            }
            models = [
                ModelScores(name, units, values)
                for name, predict in self._members.items()
                for values in predict(rows, features.get(manifest.members[name].features))
            ]
        decisions, scores = self._vote.decide(models, rows.layout)
        return map(rows.line, range(len(rows.examples)), rows.answers(decisions), rows.layout.split(scores))


def task_and_reader(manifest: Manifest) -> tuple[Task, Reader]:
    task, views = load_task(manifest.task.model_dump()), [features.view for features in manifest.features.values()]
    return task, model_reader(TASKS[task.name].prepare(**manifest.reading.model_dump()), task, views)


def located_spec(features: StoredFeatures, model: Path) -> Spec | None:
    """The spec, naming the model's own copy of the encoder if it has one."""
    if features.folder:
        check_encoder(model / features.folder)
    if not features.spec:
        return None
    return Spec(**features.spec.model_dump()).at(model / features.folder if features.folder else None)


def _load_vote(manifest: Manifest, folder: Path, weights: np.ndarray) -> Vote:
    rule = (np.array(manifest.thresholds), manifest.at_least_one, manifest.one_label)
    if manifest.method != "calibrated":
        return WeightedVote(*rule, weights, manifest.method)
    if not manifest.calibration:
        raise damaged(folder / "model.json")
    return CalibratedVote(*rule, Calibration(**safetensors.numpy.load_file(checked_path(folder, manifest.calibration))))


def _load_trunk(spec: Spec) -> Any:
    from tailfold.encoders.trunk import Trunk  # a model with no encoder needs no torch

    return Trunk(spec)


def _from_files(files: dict[str, bytes]) -> Model:
    folder = TemporaryDirectory(prefix="tailfold-")
    for name, content in files.items():
        Path(folder.name, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder.name, name).write_bytes(content)
    return Model(folder)


def _chunks(read: Iterable[tuple[Any, Example, Any]]) -> Iterator[list[tuple[Any, Example, Any]]]:
    chunk, characters = [], 0
    for item in read:
        chunk.append(item)
        characters += sum(len(segment) for segments in item[1].views.values() for segment in segments)
        if characters >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_ROWS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
