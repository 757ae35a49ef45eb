"""What the trunk hands to the heads, for any number of texts."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from tailfold.compute.cache import checked_folder
from tailfold.compute.files import read_json, write_json
from tailfold.data.ragged import Ragged
from tailfold.encoders.spec import Spec
from tailfold.encoders.windows import SPAN


@dataclass
class Features:
    sizes: np.ndarray  # (texts, 2): each text's spans, and its stored tokens
    vectors: np.ndarray  # (spans, pooled frozen layers x poolings x hidden), float16
    table: np.ndarray  # (tokens, 4), as in windows.py; empty unless something reads single tokens
    states: np.ndarray  # (tokens, stored token layers, hidden), float16

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def spans(self) -> Ragged:
        return Ragged(self.sizes[:, 0])

    @cached_property
    def tokens(self) -> Ragged:
        return Ragged(self.sizes[:, 1])

    def token_spans(self) -> np.ndarray:
        """Each token's span among all these texts' spans, or -1."""
        within = self.table[:, SPAN]
        return np.where(within < 0, -1, within + self.spans.starts.repeat(self.tokens.counts))

    def take(self, rows: np.ndarray) -> "Features":
        spans, tokens = self.spans.items(rows), self.tokens.items(rows)
        return Features(self.sizes[rows], self.vectors[spans], self.table[tokens], self.states[tokens])

    def arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


@dataclass
class Encoded:
    """One feature set over a dataset: its examples, the joined rows of its view, and then the task's label texts."""

    view: str
    spec: Spec
    folder: Path  # the features are mapped from files, since they may not fit in memory
    key: str  # changes whenever their values may
    table: str  # where in the cache their texts are kept
    counts: dict[str, int]


def concatenate(parts: Sequence[Features]) -> Features:
    arrays = [part.arrays() for part in parts]
    return Features(**{name: np.concatenate([part[name] for part in arrays]) for name in arrays[0]})


def write_features(folder: Path, parts: Iterable[Features]) -> None:
    """Stream to raw files, so that the whole set is never in memory."""
    layout: dict[str, tuple[str, tuple[int, ...]]] = {}
    with checked_folder(folder) as scratch, ExitStack() as stack:
        files = {f.name: stack.enter_context((scratch / f"{f.name}.raw").open("wb")) for f in fields(Features)}
        for part in parts:
            for name, array in part.arrays().items():
                files[name].write(array.tobytes())
                rows = layout[name][1][0] if name in layout else 0
                layout[name] = (array.dtype.name, (rows + len(array), *array.shape[1:]))
        write_json(scratch / "layout.json", layout)


def map_features(folder: Path) -> Features:
    arrays = {}
    for name, (dtype, shape) in read_json(folder / "layout.json").items():
        # An empty file cannot be mapped.
        array = np.memmap(folder / f"{name}.raw", dtype, "r", shape=shape) if all(shape) else np.zeros(shape, dtype)
        arrays[name] = np.asarray(array)
    return Features(**arrays)
