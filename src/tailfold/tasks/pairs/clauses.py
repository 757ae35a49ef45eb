"""Split Chinese or English text into clauses, and put clauses into the one form that the encoder sees."""

import re

_HAN = re.compile(r"[\u3400-\u9fff\uf900-\ufaff]")
_WORD = re.compile(r"[A-Za-z]+")
_MARKS = ",;:.!?，；：。！？…"
_QUOTES = "\"'“”‘’「」『』"
_ABBREVIATIONS = "".join(rf"(?<!\b{word})" for word in ("Mr", "Mrs", "Ms", "Dr", "St", "Prof", "vs", "[A-HJ-Z]"))
_BOUNDARY = re.compile(
    rf"""(?:
        [，；。！？…] | (?<!\d)：
      | [,;:!?] (?=[\s"'”’)\u3400-\u9fff]|$)     # not inside 1,000 or 10:30 or an address
      | {_ABBREVIATIONS}(?<!\.[a-z]) \. (?=[\s"'”’)]|$)
    ) [{_MARKS}"'”’」』）)]* | \n""",
    re.VERBOSE,
)


def split_clauses(text: str) -> list[tuple[int, int]]:
    """Each clause's start and end, with its closing punctuation and without the spaces around it."""
    ends = [*(match.end() for match in _BOUNDARY.finditer(text)), len(text)]
    spans = []
    for start, end in zip([0, *ends], ends, strict=False):
        piece = text[start:end]
        if any(character.isalnum() for character in piece):
            spans.append((start + len(piece) - len(piece.lstrip()), start + len(piece.rstrip())))
    return spans


def normalize(clauses: list[str]) -> list[str]:
    """Make a corpus and raw text alike: no spaces between Chinese words, and the same closing marks.

    An encoder reads clauses that end in commas better than clauses joined by its separator token.
    """
    whole = " ".join(clauses)
    chinese = len(_HAN.findall(whole)) > len(_WORD.findall(whole))
    space, comma, stop = ("", "，", "。") if chinese else (" ", ",", ".")
    bare = [space.join(clause.replace("\0", "").split()).strip(f" {_MARKS}{_QUOTES}") for clause in clauses]
    return [clause + (comma if number < len(bare) else stop) for number, clause in enumerate(bare, 1)]
