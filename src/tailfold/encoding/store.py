"""Encoded texts, kept between runs so that no text is encoded twice under the same settings."""

import shutil
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import safetensors.numpy

from tailfold.encoding.features import Features
from tailfold.encoding.spec import Spec
from tailfold.encoding.trunk import Trunk
from tailfold.encoding.windows import window_lengths
from tailfold.errors import TailfoldError
from tailfold.examples import Segments
from tailfold.files import code_digest, digest
from tailfold.progress import progress


class FeatureStore:
    """One SQLite file for each setting: a commit is atomic, and queued experiments can share it."""

    def __init__(self, folder: Path, spec: Spec) -> None:
        self.folder, self.spec = folder, spec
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
        # The tokenizer's own output is bulky, so it sees a part at a time.
        parts = (keys[start : start + 1024] for start in range(0, len(keys), 1024))
        tables = [table for part in parts for table in trunk.windower([missing[key] for key in part])]
        self._check_free_space(sum(map(len, tables)), len(tables))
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

    def _check_free_space(self, tokens: int, texts: int) -> None:
        values = tokens * len(self.spec.stored_token_layers) * self.spec.hidden_size + texts * self.spec.vector_size
        needed = 3 * 2 * values  # two bytes each: here, in the stage's output and in DVC's cache
        if (free := shutil.disk_usage(self.folder).free) < needed:
            raise TailfoldError(
                f"The features need about {needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB is free. "
                "Free some space, or set the feature set's token_layer to null."
            )

    def _select(self, query: str, texts: Sequence[Segments]) -> Iterator[tuple]:
        return (self.database.execute(query, (digest(text),)).fetchone() for text in texts)
