"""Cached folders that carry their files' checksums, so that a damaged one never passes for a finished result."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tailfold.compute.files import atomic, read_json, sha256, write_json
from tailfold.errors import TailfoldError

_CHECKSUMS = "checksums.json"


@contextmanager
def checked_folder(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, which becomes `folder` only if the block finishes."""
    with atomic(folder) as scratch:
        scratch.mkdir()
        yield scratch
        write_json(scratch / _CHECKSUMS, _checksums(scratch))


def is_finished(folder: Path) -> bool:
    """A damaged folder is removed, so that its work is done again."""
    if not folder.exists():
        return False
    if _is_whole(folder):
        return True
    print(f"{folder} is damaged, and is made again.", file=sys.stderr)
    _discard(folder)
    return False


def require_whole(folder: Path) -> None:
    """For an earlier stage's output. Once it is gone, DVC runs that stage again."""
    if not _is_whole(folder):
        _discard(folder)
        raise TailfoldError(f"{folder} was damaged, and has been removed. Run again.")


def stored_checksum(path: Path) -> str:
    """The SHA-256 of a file in a folder that is known to be whole."""
    return read_json(path.with_name(_CHECKSUMS))[path.name]


def _checksums(folder: Path) -> dict[str, str]:
    return {path.name: sha256(path) for path in sorted(folder.iterdir()) if path.name != _CHECKSUMS}


def _is_whole(folder: Path) -> bool:
    try:
        return read_json(folder / _CHECKSUMS) == _checksums(folder)
    except (FileNotFoundError, ValueError):
        return False


def _discard(folder: Path) -> None:
    # These files may be links to DVC's cache, and DVC checks a cached file only if it is writable.
    for path in folder.glob("*"):
        path.chmod(0o644)
    shutil.rmtree(folder, ignore_errors=True)
