"""The most that one input may hold. Past these, a slip is likelier than real data, and the work would not fit."""

from tailfold.reading.lines import Record

CHARACTERS, CLAUSES, LABELS = 1_000_000, 2_000, 5_000


def check_text(record: Record, segments: list[str]) -> None:
    if (characters := sum(map(len, segments))) > CHARACTERS:
        raise record.fault(f"the text has {characters:,} characters, and the limit is {CHARACTERS:,}. Split it.")
    if len(segments) > CLAUSES:
        raise record.fault(f"the document has {len(segments):,} clauses, and the limit is {CLAUSES:,}. Split it.")
