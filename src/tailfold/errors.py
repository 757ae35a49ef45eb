"""The one error that users see, and the wording that its messages share."""

import difflib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class TailfoldError(Exception):
    """A fault in the user's input or surroundings. The message says where it is and how to fix it."""


def choices(wrong: object, valid: Iterable[object]) -> str:
    """List the valid values, leading with the nearest one."""
    names = [str(name) for name in valid]
    nearest = difflib.get_close_matches(str(wrong), names, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Valid: {', '.join(names[:40])}{', ...' if len(names) > 40 else ''}."


def brief(value: object) -> str:
    """Quote a value in a message, however long it is."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


@contextmanager
def short_errors() -> Iterator[None]:
    """End a command with a message, not a traceback, when the fault is not in the code."""
    try:
        yield
    except TailfoldError as error:
        sys.exit(f"error: {error}")
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        sys.stdout = None
        sys.exit(141)
    except OSError as error:
        sys.exit(f"error: {error.filename}: {error.strerror}." if error.filename else f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
