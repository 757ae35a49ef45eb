"""Encoded texts, kept between runs so that no text is encoded twice under the same settings."""

import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from tailfold.encoding.features import Features
from tailfold.encoding.spec import Spec
from tailfold.encoding.trunk import Trunk
from tailfold.encoding.windows import window_lengths
from tailfold.examples import Segments
from tailfold.files import code_digest, digest
from tailfold.progress import progress


class FeatureStore:
    """One SQLite file for each setting: a commit is atomic, and queued experiments can share it."""

    def __init__(self, folder: Path, spec: Spec) -> None:
        self.spec = spec
        self.key = digest(spec.model_dump(), code_digest("encoding", "devices.py", "ragged.py"))
        folder.mkdir(parents=True, exist_ok=True)
        self.database = sqlite3.connect(folder / f"{self.key}.sqlite", timeout=600)
        self.database.execute("pragma page_size = 16384")
        self.database.execute(
            "create table if not exists texts (key text primary key, tokens int, windows int, features blob)"
        )

    def close(self) -> None:
        self.database.close()

    def add(self, texts: Sequence[Segments], description: str) -> int:
        """Encode the texts that are not here yet, and return how many those were."""
        held = {key for (key,) in self.database.execute("select key from texts")}
        missing = {key: text for text in texts if (key := digest(text)) not in held}
        if not missing:
            return 0
        trunk, keys = Trunk(self.spec), list(missing)
        tables = trunk.windower(list(missing.values()))
        with progress(description, sum(map(len, tables)), "token") as bar:
            for rows, features in trunk.stream(tables):
                with self.database:
                    for position, row in enumerate(rows):
                        blob = safetensors.numpy.save(features.take(np.array([position])).arrays())
                        record = (keys[row], len(tables[row]), len(window_lengths(tables[row])), blob)
                        self.database.execute("insert or ignore into texts values (?, ?, ?, ?)", record)
                bar.update(sum(len(tables[row]) for row in rows))
        return len(missing)

    def read(self, texts: Sequence[Segments]) -> Iterator[Features]:
        for (blob,) in self._select("select features from texts where key = ?", texts):
            yield Features(**safetensors.numpy.load(blob))

    def describe(self, texts: Sequence[Segments]) -> dict[str, int]:
        counts = list(self._select("select tokens, windows from texts where key = ?", texts))
        return {
            "texts": len(texts),
            "tokens": sum(tokens for tokens, _ in counts),
            "texts_windowed": sum(windows > 1 for _, windows in counts),
        }

    def _select(self, query: str, texts: Sequence[Segments]) -> Iterator[tuple]:
        return (self.database.execute(query, (digest(text),)).fetchone() for text in texts)
