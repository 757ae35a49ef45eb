"""Scores that need no labelled row: how well a text matches each label's name or description."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from tailfold.members.ngrams import UNSPACED, Texts, Tokens, character_ngrams, look_up, split_words, tally

_SIZE = 4
_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_NUMBERED = re.compile(r"(label|class|category|cat|topic|tag|code|id|type|group|cluster|intent)\W*\d+", re.IGNORECASE)
_CHUNK = 8192  # rows


def spell_out(name: str) -> str:
    """A name as plain words, for an encoder to read: `card_arrival` and `cardArrival` give `card arrival`."""
    words = re.sub(r"[_\-/|]+", " ", _CAMEL.sub(" ", name)).split()
    return " ".join(words) if " " in name else " ".join(words).lower()


def is_meaningful(name: str) -> bool:
    """False for codes, such as `12`, `L17`, `CWE-79` and `label_3`."""
    plain = spell_out(name)
    if _NUMBERED.fullmatch(plain):
        return False
    shortest = 4 if any(map(str.isdigit, plain)) else 2
    words = split_words(re.sub(r"\d+", " ", plain))
    return bool(_UNSPACED.search(plain)) or any(len(word) >= shortest and word[0].isalpha() for word in words)


@dataclass
class NameOverlap:
    """The squared, IDF-weighted share of a name's n-grams that occur in the text."""

    keys: np.ndarray  # (n-grams,) sorted hashes
    starts: np.ndarray  # (n-grams + 1,) where each n-gram's entries begin
    labels: np.ndarray  # (entries,)
    weights: np.ndarray  # (entries,) summing to 1 for each meaningful name
    meaningful: np.ndarray  # (labels,)

    @classmethod
    def fit(cls, names: Sequence[str], texts: Texts) -> "NameOverlap":
        meaningful = np.array([is_meaningful(name) for name in names], bool)
        tokens = Tokens.read([spell_out(name) if kept else "" for name, kept in zip(names, meaningful, strict=True)])
        owners, hashes = character_ngrams(tokens.distinct, [_SIZE])
        labels, hashes, _ = tally(*_with_unspaced(tokens, *tokens.spread(owners, hashes)))
        keys, grams = np.unique(hashes, return_inverse=True)
        frequency = np.zeros(len(keys))
        for chunk in texts.chunks if len(keys) else []:
            frequency += np.bincount(_occurrences(keys, chunk).indices, minlength=len(keys))
        weights = np.log((2 + len(texts)) / (1 + frequency))[grams]
        weights /= np.bincount(labels, weights)[labels]
        matrix = csr_array((weights.astype(np.float32), (grams, labels)), shape=(len(keys), len(names)))
        return cls(keys, matrix.indptr, matrix.indices, matrix.data, meaningful)

    def predict(self, texts: Texts) -> np.ndarray:
        if not len(self.keys):
            return np.zeros((len(texts), len(self.meaningful)), np.float16)
        names = csr_array((self.weights, self.labels, self.starts), shape=(len(self.keys), len(self.meaningful)))
        shares = (_occurrences(self.keys, chunk) @ names for chunk in texts.chunks)
        return np.concatenate([share.power(2).toarray().astype(np.float16) for share in shares])


@dataclass
class NameCosine:
    """The cosine of a text's vector and a name's, each taken from the centre of its own kind."""

    centre: np.ndarray  # (hidden,) of the texts
    names: np.ndarray  # (labels, hidden) of unit length, or zero for a code

    @classmethod
    def fit(cls, names: Sequence[str], name_vectors: np.ndarray, text_vectors: np.ndarray) -> "NameCosine":
        """Both sets of vectors are the last layer's means. Those of codes are ignored."""
        meaningful = np.array([is_meaningful(name) for name in names], bool)
        centre = text_vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        own = name_vectors[meaningful].astype(np.float32)
        # The texts' centre counts as one more name, or a lone name would vanish.
        directions = np.zeros(name_vectors.shape, np.float32)
        directions[meaningful] = _unit(own - (own.sum(axis=0) + centre) / (len(own) + 1))
        return cls(centre, directions)

    def predict(self, text_vectors: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(text_vectors), len(self.names)), np.float16)
        for start in range(0, len(scores) if self.names.any() else 0, _CHUNK):
            rows = slice(start, start + _CHUNK)
            scores[rows] = _unit(text_vectors[rows] - self.centre) @ self.names.T
        return scores


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)


def _occurrences(keys: np.ndarray, tokens: Tokens) -> csr_array:
    """(texts, keys), with 1 where the text holds the n-gram."""
    owners, hashes = character_ngrams(tokens.distinct, [_SIZE])
    wanted = look_up(keys, hashes) < len(keys)
    rows, hashes = _with_unspaced(tokens, *tokens.spread(owners[wanted], hashes[wanted]))
    rows, columns, _ = tally(rows, look_up(keys, hashes))
    known = columns < len(keys)
    starts = rows[known].searchsorted(np.arange(tokens.count + 1))
    return csr_array((np.ones(starts[-1], np.float32), columns[known], starts), shape=(tokens.count, len(keys)))


def _with_unspaced(tokens: Tokens, rows: np.ndarray, hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Add the characters and character pairs of scripts without spaces, whose words are too short for an n-gram."""
    unspaced = np.array([bool(_UNSPACED.match(word)) for word in tokens.distinct], bool)[tokens.words]
    if not unspaced.any():
        return rows, hashes
    more_rows, more = replace(tokens, words=tokens.words[unspaced], rows=tokens.rows[unspaced]).words_and_pairs
    return np.concatenate([rows, more_rows]), np.concatenate([hashes, more])
