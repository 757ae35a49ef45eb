"""Tokenize texts into overlapping windows, so that nothing is cut off."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from tailfold.data.dataset import Segments
from tailfold.errors import TailfoldError

# The columns of a token table. A span is what gets one vector: a clause, or the whole text.
ID = 0
SPAN = 1  # -1 for a token that is only context in this window
LEADS = 2  # 1 for the tokens that `first` pooling reads
POSITION = 3  # within its window


class Windower:
    def __init__(self, tokenizer: Any, max_tokens: int, pools_segments: bool) -> None:
        self.tokenizer = tokenizer
        self.pools_segments = pools_segments
        probe = tokenizer("a", return_special_tokens_mask=True)
        if len(tokenizer) <= len(tokenizer.all_special_ids):
            raise TailfoldError(f"{tokenizer.name_or_path} has no vocabulary. Add its tokenizer files.")
        self.prefix = probe["input_ids"][: probe["special_tokens_mask"].index(0)]
        self.separator = tokenizer.eos_token_id if tokenizer.sep_token_id is None else tokenizer.sep_token_id
        self.room = max_tokens - len(self.prefix) - 1

    def __call__(self, texts: Sequence[Segments]) -> list[np.ndarray]:
        """A (tokens, 4) table for each text, its windows one after another."""
        # Clauses run on as prose, and some tokenizers mark a word that follows a space.
        space = " " if self.pools_segments else ""
        segments = [space * bool(index) + segment for text in texts for index, segment in enumerate(text)]
        # Splitting special tokens keeps a "[SEP]" in the user's text as plain text.
        ids = iter(self.tokenizer(segments, add_special_tokens=False, split_special_tokens=True)["input_ids"])
        return [self._table([next(ids) for _ in text]) for text in texts]

    def _table(self, segments: list[list[int]]) -> np.ndarray:
        if self.pools_segments:
            rows = [
                (token, n, at == 0)
                for n, ids in enumerate(segments)
                for at, token in enumerate(ids or [self.separator])
            ]
            opening, closing = [(token, -1, False) for token in self.prefix], (self.separator, -1, False)
        else:
            *rows, closing = [(token, 0, False) for ids in segments for token in (*ids, self.separator)]
            opening = [(token, 0, True) for token in self.prefix]
        body = np.array(rows, dtype=np.int32).reshape(-1, 3)
        windows = []
        for start, owned_from, owned_to in window_bounds(len(body), self.room):
            part = body[start : start + self.room].copy()
            part[: owned_from - start, SPAN] = part[owned_to - start :, SPAN] = -1
            ending = closing if owned_to == len(body) else (self.separator, -1, False)
            window = np.vstack([*opening, part, ending], dtype=np.int32)
            if not self.prefix and not self.pools_segments:
                window[owned_from - start, LEADS] = 1
            windows.append(np.column_stack([window, np.arange(len(window), dtype=np.int32)]))
        return np.concatenate(windows)


def window_bounds(length: int, room: int) -> list[tuple[int, int, int]]:
    """Each window's start, and the range of tokens that it owns: those for which it gives the most context."""
    starts = [*range(0, length - room, room * 3 // 4), max(length - room, 0)]
    cuts = [0, *((start + room + later) // 2 for start, later in pairwise(starts)), length]
    return list(zip(starts, cuts, cuts[1:], strict=False))


def window_lengths(table: np.ndarray) -> np.ndarray:
    return np.diff(np.flatnonzero(table[:, POSITION] == 0), append=len(table))
