"""The most that one input may hold. Past these, a slip is likelier than real data, and the work would not fit."""

from pathlib import Path

from tailfold.data.records import Record, Source
from tailfold.errors import TailfoldError

CHARACTERS, CLAUSES, CANDIDATES = 1_000_000, 2_000, 250_000  # of a text or document
LINE_CHARACTERS, JSON_CHARACTERS = 20_000_000, 100_000_000  # each is parsed whole
LABELS, COLUMNS = 5_000, 20_000
# A labelled file's texts and labels are held in memory.
FILE_BYTES, FILE_ROWS, FILE_CHARACTERS = 2 * 10**9, 2_000_000, 10**9


def check_labelled_file(path: Source) -> None:
    if isinstance(path, Path) and path.is_file() and (size := path.stat().st_size) > FILE_BYTES:
        raise TailfoldError(
            f"{path.name} has {size:,} bytes, and the limit is {FILE_BYTES:,}. Take a sample of its rows."
        )


def check_held(record: Record, rows: int, characters: int = 0) -> None:
    """A compressed file may hold far more than its size shows."""
    if rows > FILE_ROWS or characters > FILE_CHARACTERS:
        limit = f"{FILE_ROWS:,} rows" if rows > FILE_ROWS else f"{FILE_CHARACTERS:,} characters of text"
        raise record.fault(f"a labelled file may have {limit}, and this has more. Take a sample of its rows.")


def check_candidates(record: Record, clauses: int, max_distance: int | None) -> None:
    reach = clauses if max_distance is None else min(2 * max_distance + 1, clauses)
    if clauses * reach > CANDIDATES:
        raise record.fault(
            f"the document has about {clauses * reach:,} candidate pairs, and the limit is {CANDIDATES:,}. "
            "Split it, or train with a lower max_distance."
        )


def check_text(record: Record, segments: list[str]) -> None:
    if (characters := sum(map(len, segments))) > CHARACTERS:
        raise record.fault(f"the text has {characters:,} characters, and the limit is {CHARACTERS:,}. Split it.")
    if len(segments) > CLAUSES:
        raise record.fault(f"the document has {len(segments):,} clauses, and the limit is {CLAUSES:,}. Split it.")
