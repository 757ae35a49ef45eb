"""A saved model, ready to predict. It imports neither DVC nor MLflow."""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np

from tailfold.encoding.trunk import Trunk
from tailfold.examples import Answer, Example
from tailfold.prediction.inputs import Inputs
from tailfold.prediction.manifest import read_manifest
from tailfold.prediction.member import Member
from tailfold.reading.lines import Record
from tailfold.settings.sections import RECIPES
from tailfold.tasks import MultilabelTask, load_task
from tailfold.tasks.candidates import Candidates
from tailfold.voting.vote import Ballot, Rule

# Input is taken in chunks of about this many characters or rows, which bounds the memory.
_CHUNK_CHARACTERS, _CHUNK_ROWS = 250_000, 4096


class Model:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = Path(path)
        self.manifest = manifest = read_manifest(folder)
        self.task = load_task(manifest.task)
        self.inputs = Inputs(manifest)
        specs = {name: features.located(folder) for name, features in manifest.features.items()}
        self._members, weights = [], []
        for name, settings in manifest.members.items():
            recipe = RECIPES[self.task.name](**settings)
            models = [model for model in manifest.models if model.member == name]
            self._members.append(Member(folder, models, self.task, recipe, specs[str(recipe.features)]))
            weights += [model.weights for model in models]
        self._rule = Rule(manifest.method, np.array(weights), np.array(manifest.thresholds), manifest.at_least_one)
        self._trunks = {name: Trunk(spec) for name, spec in specs.items()}
        self._lock = Lock()  # a server's threads share the model, and a pass through it holds state

    def predict(self, texts: Any) -> list[Answer]:
        """For each text, its label names, or its 1-based [emotion, cause] pairs."""
        return [line[self.task.answer_key] for line in self.annotate(texts)]

    def predict_proba(self, texts: Any) -> Any:
        """A DataFrame with a column for each label; for pairs, each text's [emotion, cause, score] lists."""
        scores = [line["scores"] for line in self.annotate(texts)]
        if not isinstance(self.task, MultilabelTask):
            return scores
        import pandas as pd

        index = texts.index if isinstance(texts, pd.DataFrame | pd.Series) else None
        return pd.DataFrame(scores, columns=self.task.labels, index=index)

    def annotate(self, texts: Any) -> list[dict[str, Any]]:
        """For each text, what `tailfold predict` prints: id, answer and scores, and for pairs the clauses."""
        return [line for _, line in self.stream(self.inputs.from_values(texts))]

    def stream(self, records: Iterable[Record]) -> Iterator[tuple[Record, dict[str, Any]]]:
        read = ((record, *self.inputs.example(record, n)) for n, record in enumerate(records, 1))
        for chunk in _chunks(read):
            lines = self.predict_examples([example for _, example, _ in chunk])
            yield from ((record, line | shown) for (record, _, shown), line in zip(chunk, lines, strict=True))

    def predict_examples(self, examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
        # A text with no clause has no candidate to decide.
        readable = [example for example in examples if self.task.unit_count(example)]
        lines = self._vote(readable) if readable else iter(())
        for example in examples:
            empty = {"id": example.id, self.task.answer_key: [], "scores": []}
            yield next(lines) if self.task.unit_count(example) else empty

    def _vote(self, examples: Sequence[Example]) -> Iterator[dict[str, Any]]:
        candidates = Candidates(self.task, examples)
        units = np.arange(candidates.layout.total)
        with self._lock:
            features = {
                name: trunk.encode([example.views[self.manifest.features[name].view] for example in examples])
                for name, trunk in self._trunks.items()
            }
            ballots = [Ballot(units, p) for member in self._members for p in member.predict(features[member.features])]
        return candidates.predictions(*self._rule.decide(ballots, candidates.layout))


def _chunks(read: Iterable[tuple[Record, Example, Any]]) -> Iterator[list[tuple[Record, Example, Any]]]:
    chunk, characters = [], 0
    for item in read:
        chunk.append(item)
        characters += sum(len(segment) for segments in item[1].views.values() for segment in segments)
        if characters >= _CHUNK_CHARACTERS or len(chunk) >= _CHUNK_ROWS:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
