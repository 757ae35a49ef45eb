"""Nested parameters and metrics as flat keys."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any


def flatten(nested: Mapping[str, Any], separator: str, rename: Callable[[str], str] = str) -> Iterator[tuple[str, Any]]:
    for key, value in nested.items():
        if isinstance(value, Mapping):
            yield from ((rename(key) + separator + inner, leaf) for inner, leaf in flatten(value, separator, rename))
        else:
            yield rename(key), value
