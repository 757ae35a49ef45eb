"""TF-IDF of words, word pairs and character n-grams. Only their hashes are kept, never the text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from zlib import crc32

import numpy as np
from scipy.sparse import csr_array

# Each character of a script without spaces is a word, so that word pairs are its character bigrams.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_MARKS = "\u0e31\u0e34-\u0e3a\u0e47-\u0e4e\u0eb1\u0eb4-\u0ebc\u0ec8-\u0ecd\u102b-\u103e\u17b6-\u17d3\ufe0f"
_SYMBOLS = "\0-/:-@\\[-`{-\xbf\u060c\u061f\u0964\u0965\u2010-\u2bff\u3000-\u303f\ud800-\udfff\U0001f000-\U0001ffff"
# `\w` would break Indic and Arabic words at every vowel sign.
_WORD = re.compile(f"[^\\s{_SYMBOLS}{UNSPACED}]+|\\S[{_MARKS}]*")

_SIZES = (3, 4, 5)
_PAIR_WEIGHT = 0.5  # at full weight, rare pairs drown the words
_MAX_FEATURES = 1 << 17  # of each kind
_MAX_CHARACTERS = 5_000_000  # beyond this, character n-grams cost five times the words and add little
_CHUNK = 1_000_000  # characters
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_UNKNOWN = np.uint32(1 << 31)


class Texts(tuple[str, ...]):
    """Texts that are tokenized once, however many members read them."""

    @cached_property
    def chunks(self) -> list["Tokens"]:
        """Working on one at a time bounds the memory."""
        numbers = np.cumsum([len(text) + 64 for text in self]) // _CHUNK
        ends = [0, *(np.flatnonzero(np.diff(numbers)) + 1).tolist(), len(self)]
        return [Tokens.read(self[start:end]) for start, end in pairwise(ends)]


@dataclass
class Tfidf:
    """Columns are the words and pairs, then the character n-grams. Each kind is scaled to the same length."""

    words: np.ndarray  # sorted hashes
    characters: np.ndarray  # sorted hashes; empty when they are left out
    idf: np.ndarray  # (columns + 1,); the last is for n-grams outside the vocabulary

    @classmethod
    def fit(cls, texts: "Texts") -> "Tfidf":
        spelled = sum(map(len, texts)) <= _MAX_CHARACTERS
        words, characters = [np.zeros(0, np.uint32)], [np.zeros(0, np.uint32)]
        for tokens in texts.chunks:
            words.append(tally(*tokens.words_and_pairs)[1])
            if spelled:
                characters.append(tally(*tokens.spread(*character_ngrams(tokens.distinct, _SIZES)))[1])
        (word_keys, word_rows), (character_keys, character_rows) = _vocabulary(words), _vocabulary(characters)
        frequency = np.concatenate([word_rows, character_rows, [1]])
        idf = 1 + np.log((1 + len(texts)) / (1 + frequency))
        idf[np.flatnonzero(word_keys & 1)] *= _PAIR_WEIGHT
        return cls(word_keys, character_keys, idf.astype(np.float32))

    def transform(self, texts: "Texts") -> csr_array:
        parts = map(self._entries, texts.chunks)
        values, columns, counts = map(np.concatenate, zip(*parts, strict=True))
        starts = np.concatenate([[0], counts.cumsum()]).astype(np.int32 if len(values) < 2**31 else np.int64)
        return csr_array((values, columns, starts), shape=(len(texts), len(self.idf) - 1))

    def _entries(self, tokens: "Tokens") -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Values and columns in row order, and how many each row has."""
        rows, hashes = tokens.words_and_pairs
        # Each kind counts as a row of its own until it has been scaled.
        rows, codes = 2 * rows, look_up(self.words, hashes)
        if len(self.characters):
            owners, hashes = character_ngrams(tokens.distinct, _SIZES)
            more_rows, more = tokens.spread(owners, look_up(self.characters, hashes, len(self.words)))
            rows, codes = np.concatenate([rows, 2 * more_rows + 1]), np.concatenate([codes, more])
        rows, codes, counts = tally(rows, codes)
        values = (1 + np.log(counts, dtype=np.float32)) * self.idf.take(codes, mode="clip")
        # Unknown n-grams count towards the length. Otherwise new rows would score higher than held-out ones.
        known = codes < _UNKNOWN
        values[~known & (codes & 1 == 1)] *= _PAIR_WEIGHT
        lengths = np.sqrt(np.bincount(rows, values**2) * (2 if len(self.characters) else 1)).astype(np.float32)
        rows = rows[known]
        return (
            values[known] / lengths[rows],
            codes[known].view(np.int32),
            np.bincount(rows >> 1, minlength=tokens.count),
        )


@dataclass
class Tokens:
    """Some texts' words, in order, each as a position in the list of distinct ones."""

    distinct: list[str]
    words: np.ndarray
    rows: np.ndarray
    count: int  # of the texts

    @classmethod
    def read(cls, texts: Sequence[str]) -> "Tokens":
        split = [split_words(text) for text in texts]
        flat = list(chain.from_iterable(split))
        positions = {word: position for position, word in enumerate(dict.fromkeys(flat))}
        words = np.fromiter(map(positions.__getitem__, flat), np.intp, len(flat))
        return cls(list(positions), words, np.arange(len(texts)).repeat([len(row) for row in split]), len(texts))

    @cached_property
    def words_and_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The row and hash of each occurrence. Only a pair's hash is odd."""
        hashes = np.array([crc32(word.encode(errors="replace")) for word in self.distinct], np.uint64)[self.words]
        inside = self.rows[1:] == self.rows[:-1]
        pairs = (hashes[:-1] << 32 | hashes[1:])[inside]
        return np.concatenate([self.rows, self.rows[1:][inside]]), np.concatenate([_mix(hashes), _mix(pairs) | 1])

    def spread(self, owners: np.ndarray, items: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Repeat the distinct words' items wherever those words occur. `owners` is sorted. Gives rows and items."""
        sizes = np.bincount(owners, minlength=len(self.distinct))
        counts = sizes[self.words]
        shifts = sizes.cumsum()[self.words] - counts.cumsum()
        return self.rows.repeat(counts), items[shifts.repeat(counts) + np.arange(counts.sum())]


def split_words(text: str) -> list[str]:
    return _WORD.findall(unicodedata.normalize("NFKC", text).casefold())


def character_ngrams(words: Sequence[str], sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The word and hash of each n-gram, in word order. Each word has a space on either side."""
    padded = "".join([f" {word} " for word in words]) + " " * max(sizes)
    points = np.frombuffer(padded.encode("utf-32-le", errors="replace"), np.uint32).astype(np.uint64)
    lengths = np.array([len(word) + 2 for word in words], np.intp)
    total = len(points) - max(sizes)
    rolling = [points[:total]]
    for offset in range(1, max(sizes)):
        rolling.append(rolling[-1] * _MULTIPLIER + points[offset : offset + total])
    room = lengths.cumsum().repeat(lengths) - np.arange(total)
    starts, kinds = np.nonzero(room[:, None] >= sizes)
    return np.arange(len(words)).repeat(lengths)[starts], _mix(np.array(rolling)[np.array(sizes)[kinds] - 1, starts])


def look_up(keys: np.ndarray, hashes: np.ndarray, first: int = 0) -> np.ndarray:
    """Each hash's column, counting from `first`. Unknown hashes stay distinct, above every column."""
    if not len(keys):
        return hashes | _UNKNOWN
    found = keys.searchsorted(hashes)
    return np.where(keys.take(found, mode="clip") == hashes, (found + first).astype(np.uint32), hashes | _UNKNOWN)


def tally(rows: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct (row, code) pairs in order, and their counts."""
    cells, counts = np.unique(rows << 32 | codes, return_counts=True)
    return cells >> 32, cells.astype(np.uint32), counts


def _mix(values: np.ndarray) -> np.ndarray:
    values = values * _MULTIPLIER
    return ((values ^ values >> 29) * _MULTIPLIER >> 33 << 1).astype(np.uint32)


def _vocabulary(hashes: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The commonest hashes, sorted, and the number of rows that hold each."""
    keys, rows = np.unique(np.concatenate(hashes), return_counts=True)
    kept = np.sort(np.argsort(-rows, kind="stable")[:_MAX_FEATURES])
    return keys[kept], rows[kept]
