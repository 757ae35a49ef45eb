"""Find the rows that must stay in one fold: those that share a group or a text, and lightly edited copies."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from tailfold.data.dataset import Example
from tailfold.data.records import loose

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~¡¿«»\u2010-\u2027\u3001-\u3011，！？：；（）]+")
_SHINGLE = 8  # characters
_BINS, _BAND = 48, 2  # of a MinHash sketch, and of each part of it that proposes pairs
_LEAST_SIMILARITY = 0.55  # a short text and its copy with a signature line share little more
_MOST_VARIANTS = 10  # a longer chain of similar texts is a template
_EMPTY = np.uint32(2**32 - 1)
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def text_keys(example: Example, views: Collection[str] | None = None) -> list[tuple[str, str]]:
    """Each view's text without differences of case, spacing or punctuation. Duplicates share a key."""
    texts = {view: " ".join(example.views[view]).casefold() for view in views or example.views}
    keys = {view: "".join((_PUNCTUATION.sub("", text).strip() or text).split()) for view, text in texts.items()}
    return [(view, key) for view, key in keys.items() if key]


def exact_keys(example: Example, views: Collection[str]) -> list[object]:
    return [*text_keys(example, views), *([loose(example.group)] if example.group else [])]


def find_groups(examples: Sequence[Example], views: Collection[str], near: bool = True) -> np.ndarray:
    """A number for each row. With `near`, rows whose texts are nearly the same share theirs too."""
    from scipy.cluster.hierarchy import DisjointSet

    groups, first_row = DisjointSet(range(len(examples))), dict[object, int]()
    texts = {view: [""] * len(examples) for view in views}
    for row, example in enumerate(examples):
        for key in exact_keys(example, views):
            if first_row.setdefault(key, row) != row:
                groups.merge(first_row[key], row)
            elif isinstance(key, tuple):
                texts[key[0]][row] = re.sub(r"\d+", "", key[1])
    # The closest pairs join first, and no group grows too large to deal into folds.
    largest, variants = max(len(examples) // 20, 4), np.ones(len(examples), int)
    pairs = [pair for own in texts.values() for pair in similar_pairs(own)] if near else []
    for similarity, a, b in sorted(pairs, reverse=True):
        joined = variants[groups[a]] + variants[groups[b]] - (similarity == 1)
        if joined <= _MOST_VARIANTS and groups.subset_size(a) + groups.subset_size(b) <= largest and groups.merge(a, b):
            variants[groups[a]] = joined
    numbers: dict[int, int] = {}
    return np.array([numbers.setdefault(groups[row], len(numbers)) for row in range(len(examples))], int)


def similar_pairs(texts: Sequence[str]) -> set[tuple[float, int, int]]:
    """The estimated Jaccard similarity and positions of texts that share most of their shingles, in linear time."""
    sketches, found = _sketches(texts), set[tuple[float, int, int]]()
    for start in range(0, _BINS, _BAND):
        band = np.ascontiguousarray(sketches[:, start : start + _BAND])
        rows = np.flatnonzero((band != _EMPTY).any(axis=1))
        keys = band.view(np.uint64)[rows, 0]
        order = keys.argsort(kind="stable")
        # Only neighbours in a bucket are compared, so a large bucket costs no more than its size.
        alike = np.flatnonzero(np.diff(keys[order]) == 0)
        a, b = rows[order[alike]], rows[order[alike + 1]]
        filled = (sketches[a] != _EMPTY) | (sketches[b] != _EMPTY)
        similarity = ((sketches[a] == sketches[b]) & filled).sum(axis=1) / filled.sum(axis=1)
        close = similarity >= _LEAST_SIMILARITY
        found.update(zip(similarity[close].tolist(), a[close].tolist(), b[close].tolist(), strict=True))
    return found


def _sketches(texts: Sequence[str]) -> np.ndarray:
    """One-permutation MinHash. Shingles that many texts have are boilerplate, and are left out."""
    counts, shift = np.zeros(1 << 22, np.int32), np.uint64(42)
    step = sum(map(len, texts)) // 10_000_000 + 1  # a sample shows what is common
    for _, hashes in _shingles(texts[::step]):
        np.add.at(counts, hashes >> shift, np.int32(1))
    sketches = np.full(len(texts) * _BINS, _EMPTY)
    for rows, hashes in _shingles(texts):
        kept = counts[hashes >> shift] <= max(len(texts) // step // 20, 10)
        values = (hashes[kept] >> np.uint64(16)).astype(np.uint32)
        np.minimum.at(sketches, rows[kept] * _BINS + values % _BINS, values)
    return sketches.reshape(-1, _BINS)


def _shingles(texts: Sequence[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The row and hash of each run of characters, a million or so at a time."""
    lengths = np.array([len(text) for text in texts], int)
    for rows in np.split(np.arange(len(texts)), np.flatnonzero(np.diff(lengths.cumsum() // 1_000_000)) + 1):
        joined = "".join([texts[row] for row in rows.tolist()]) + " " * _SHINGLE
        points, owners = np.frombuffer(joined.encode("utf-32-le", "replace"), np.uint32), rows.repeat(lengths[rows])
        hashes = np.zeros(len(owners), np.uint64)
        for offset in range(_SHINGLE):
            hashes = (hashes + points[offset : offset + len(owners)]) * _MULTIPLIER
        whole = np.flatnonzero(owners[_SHINGLE - 1 :] == owners[: max(len(owners) - _SHINGLE + 1, 0)])
        yield owners[whole], hashes[whole]
