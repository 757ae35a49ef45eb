"""Encoded texts, kept between runs so that no text is encoded twice under the same settings."""

import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path

import numpy as np
import safetensors.numpy

from tailfold.compute.files import code_digest, digest
from tailfold.data.dataset import Segments
from tailfold.encoders.features import Features
from tailfold.encoders.spec import Spec
from tailfold.encoders.windows import window_lengths
from tailfold.errors import TailfoldError

# The modules that decide a feature's value.
VALUE_CODE = tuple(f"encoders/{name}.py" for name in ("layers", "ops", "packed", "trunk", "windows"))


def cache_key(spec: Spec, device: str) -> str:
    # A folder's revision is a digest of its files, so it may move.
    settings = spec.model_dump(exclude={"encoder"} if spec.folder else None)
    return digest(settings, device, version("transformers"), code_digest(*VALUE_CODE))


@contextmanager
def open_cache(folder: Path, key: str) -> Iterator["FeatureCache"]:
    """One SQLite file for each setting: a commit is atomic, and queued experiments can share it."""
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{key}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            yield FeatureCache(database)
    except sqlite3.OperationalError as error:
        raise TailfoldError(f"Cannot write {path}: {error}. Free some disk space, and run again.") from error
    except sqlite3.DatabaseError as error:
        path.unlink(missing_ok=True)
        raise TailfoldError(f"{path} was damaged ({error}), and has been removed. Run again.") from error


class FeatureCache:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("pragma page_size = 16384")
        database.execute(
            "create table if not exists texts (key text primary key, tokens int, windows int, crc int, features blob)"
        )

    def missing(self, texts: Sequence[Segments]) -> list[Segments]:
        held = self._keys()
        return list({key: text for text in texts if (key := digest(text)) not in held}.values())

    def add(self, texts: Sequence[Segments], tables: Sequence[np.ndarray], features: Features) -> None:
        with self.database:
            for row, (text, table) in enumerate(zip(texts, tables, strict=True)):
                blob = safetensors.numpy.save(features.take(np.array([row])).arrays())
                record = (digest(text), len(table), len(window_lengths(table)), zlib.crc32(blob), blob)
                self.database.execute("insert or ignore into texts values (?, ?, ?, ?, ?)", record)

    def read(self, texts: Sequence[Segments]) -> Iterator[Features]:
        for crc, blob in self._select("select crc, features from texts where key = ?", texts):
            # SQLite reads the lost end of a page as zeros.
            if zlib.crc32(blob) != crc:
                raise sqlite3.DatabaseError("a checksum differs")
            yield Features(**safetensors.numpy.load(blob))

    def describe(self, texts: Sequence[Segments]) -> dict[str, int]:
        counts = list(self._select("select tokens, windows from texts where key = ?", texts))
        return {
            "texts": len(texts),
            "tokens": sum(tokens for tokens, _ in counts),
            "texts_windowed": sum(windows > 1 for _, windows in counts),
        }

    def keep_only(self, texts: Collection[Segments]) -> None:
        if unused := self._keys() - set(map(digest, texts)):
            with self.database:
                self.database.executemany("delete from texts where key = ?", ((key,) for key in unused))
            self.database.execute("vacuum")

    def _keys(self) -> set[str]:
        return {key for (key,) in self.database.execute("select key from texts")}

    def _select(self, query: str, texts: Iterable[Segments]) -> Iterator[tuple]:
        for text in texts:
            if (row := self.database.execute(query, (digest(text),)).fetchone()) is None:
                raise sqlite3.DatabaseError("a text is missing")
            yield row
